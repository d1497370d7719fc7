import { readSql } from 'rx-sluice/sql';
import { expect, test } from 'vitest';
import { originalJson } from '../../../lib/io/json/json-text.js';
import { toJson } from '../../../lib/io/json/to-json.js';
import { ExactNumber } from '../../../lib/base/exact-number.js';
import { isMarkedAsJson } from '../../../lib/io/values/json-fields.js';
import { declaredBy, idsOf, memoryStore, tableOf } from './support.js';
import { read, text } from './value-support.js';

const MICROS = ['2024-03-04 10:00:00.123456', '2024-03-04 10:00:00.123457'];

/** A type, two values, and the checkpoint that the first release saved after the first of them. */
const OLD_CHECKPOINTS = {
  postgres: [
    ['decimal(5, 2)', ['1.5', '1.6'], 'text', '1.50'],
    ['timestamp', MICROS, 'text', '2024-03-04T10:00:00.123456'],
    ['timestamptz', MICROS.map((time) => `${time}Z`), 'text', '2024-03-04T10:00:00.123456+00:00'],
    ['bytea', ['a', 'b'], 'text', '\\x61'],
  ],
  mysql: [
    ['decimal(5, 2)', ['1.5', '1.6'], 'number', '1.50'],
    ['datetime(6)', MICROS, 'text', MICROS[0]],
    ['timestamp(6)', MICROS, 'text', MICROS[0]],
    ['varbinary(3)', ['a', 'b'], 'hex', '61'],
  ],
};

export function testAnyServer(started) {
  test('a checkpoint of the first release still holds', async () => {
    const { db, dialect } = started();
    for (const [columnType, values, type, value] of OLD_CHECKPOINTS[dialect]) {
      const table = await tableOf(
        db,
        `id int, x ${columnType}`,
        values.map((x, id) => ({ id, x })),
      );
      const checkpoint = memoryStore(text({ version: 1, column: 'x', type, value, ties: 1 }));
      const rows = await read(db, `select * from ${table}`, {
        incremental: { column: 'x', checkpoint },
      });
      expect(idsOf(rows), columnType).toEqual([1]);
    }
  });

  test('JSON strings and nulls are marked, and long numbers kept', async () => {
    const { db } = started();
    const docs = ['"123"', null, 'null', '[]', '[9007199254740993]', '""', '{"b": 1.0, "1": 2}'];
    const table = await tableOf(
      db,
      'id int, doc json',
      docs.map((doc, id) => ({ id, doc })),
    );
    const rows = await read(db, `select * from ${table} order by id`, { fetchSize: 2 });
    expect(idsOf(rows.filter((row) => isMarkedAsJson(row, 'doc')))).toEqual([0, 2, 5]);
    expect(rows[4].doc).toStrictEqual([new ExactNumber('9007199254740993')]);
    const { doc } = rows[6];
    expect(originalJson(doc, toJson(doc))).toContain('"b": 1.0');
    doc.b = 2;
    expect(originalJson(doc, toJson(doc))).toBe('{"1":2,"b":2}');
  });

  test('the types of the columns are declared', async () => {
    const { db, dialect } = started();
    const [timestamp, instant] =
      dialect === 'mysql' ? ['datetime', 'timestamp'] : ['timestamp', 'timestamptz'];
    const columns = `a smallint, b decimal(7, 2), c float4, d date, e ${timestamp}(3), f ${instant}(6) null, g text`;
    const table = await tableOf(db, columns, [{ a: null }]);
    expect(await declaredBy(readSql(db, db.selectFrom(table).selectAll()), [...'abcdefg'])).toEqual(
      [
        { kind: 'integer', bits: 16 },
        { kind: 'decimal', precision: 7, scale: 2 },
        { kind: 'float', bits: 32 },
        { kind: 'date' },
        { kind: 'timestamp', digits: 3 },
        { kind: 'instant', digits: 6 },
        { kind: 'text' },
      ],
    );
  });
}
