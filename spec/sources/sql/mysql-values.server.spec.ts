import { readSql } from 'rx-sluice/sql';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { toJson } from '../../../lib/io/json/to-json.js';
import { spellingOf } from '../../../lib/io/values/time.js';
import { startDatabase } from '../../support/databases.js';
import { execute, idsOf, memoryStore, owned, rowsOf, tableOf } from './support.js';
import { testAnyServer } from './value-cases.js';
import { copied, printed, read, text } from './value-support.js';

beforeAll(() => void vi.stubEnv('TZ', 'America/New_York'));
afterAll(() => void vi.unstubAllEnvs());

describe.each(['mysql', 'mariadb'])('%s', (system) => {
  let database;
  /** A pool of one, whose session has this zone. */
  async function inZone(zone, options = {}) {
    const db = owned(database.connect({ connectionLimit: 1, ...options }));
    await execute(db, `set time_zone = '${zone}', sql_mode = 'ALLOW_INVALID_DATES'`);
    return db;
  }
  async function filled(columns, rows) {
    const db = await inZone('+00:00');
    const table = await tableOf(db, columns);
    await execute(db, `insert into ${table} values (${rows.join('), (')})`);
    return table;
  }
  beforeAll(async () => {
    // The server's SYSTEM zone is London's: an hour ahead until 2024-10-27 01:00.
    vi.stubEnv('TZ', 'GMT0BST,M3.5.0/1,M10.5.0');
    database = await startDatabase(system);
    vi.stubEnv('TZ', 'America/New_York');
  });
  afterAll(() => database.stop());
  testAnyServer(() => database);

  const POINT = text('\\x110f00000101000000000000000000f03f0000000000000040');
  test.each([
    ['bigint', '9007199254740993', '"9007199254740993"', '9007199254740993'],
    ['bigint unsigned', '18446744073709551615', '"18446744073709551615"', '18446744073709551615'],
    ['bigint', '-9007199254740991', '-9007199254740991'],
    ['float', '1234567', '1234567'],
    ['float', '0.1', '0.1'],
    ['float', '3.4028234663852886e38', '3.4028234663852886e+38'],
    ['float', 'null', 'null'],
    ['double', '0.30000000000000004', '0.30000000000000004'],
    ['decimal(30, 20)', '0.1', '"0.10000000000000000000"'],
    ['year', '2155', '2155'],
    ["set('a', 'b')", "'b,a'", '"a,b"'],
    ['bit(9)', "b'100000001'", text('\\x0101')],
    ['time(1)', "'-838:59:58.5'", '"-838:59:58.5"'],
    ['date', "'0001-01-01'", '"0001-01-01"'],
    ['date', "'0000-00-00'", '"0000-00-00"'],
    ['date', "'2024-02-31'", '"2024-02-31"'],
    ['datetime', "'2024-00-00'", '"2024-00-00 00:00:00"', '"2024-00-00T00:00:00"'],
    ['datetime(6)', "'2024-03-10 02:30:00.123456'", '"2024-03-10T02:30:00.123456"'],
    [
      'timestamp(6) null',
      "'2024-10-27 00:30:00.000001'",
      '"2024-10-27T00:30:00.000001Z"',
      '"2024-10-27T00:30:00.000001+00:00"',
    ],
    [
      'timestamp null',
      "'2024-10-27 01:30'",
      '"2024-10-27T01:30:00Z"',
      '"2024-10-27T01:30:00+00:00"',
    ],
    ['timestamp null', '0', '"0000-00-00 00:00:00"', '"0000-00-00T00:00:00"'],
    ['json', `'["é",9007199254740993]'`, '["é",9007199254740993]'],
    ['point', "st_geomfromtext('point(1 2)', 3857)", POINT],
  ])('%s %s is exact in any zone', async (type, value, client, plain = client) => {
    const table = await filled(`v ${type}`, [value]);
    const db = await inZone('+00:00');
    for (const zone of ['+00:00', '-03:30', 'SYSTEM']) {
      await execute(db, `set time_zone = '${zone}'`);
      expect(await printed(db, `select * from ${table}`)).toEqual([client, plain]);
    }
    for (const form of ['client', 'plain']) {
      const twin = await copied(db, table, form);
      expect(await printed(db, `select * from ${twin}`)).toEqual([client, plain]);
    }
  });

  test.each([
    {},
    { timezone: '+09:00', decimalNumbers: true },
    { timezone: 'Z', supportBigNumbers: true, bigNumberStrings: true },
    { dateStrings: ['DATE'], jsonStrings: true },
    { typeCast: (cell, next) => (/FLOAT|DATE$/.test(cell.type) ? `(${cell.string()})` : next()) },
    { typeCast: false },
  ])('values are those of a client with %o, where those are exact', async (options) => {
    const table = await filled(
      'a date, b datetime(3), c bigint, d decimal(3, 2), e float, f json, g linestring',
      [
        `'2024-03-04', '2024-03-04 09:30:01.5', 1, 1.5, 0.1, '[1]', st_geomfromtext('linestring(0 0, 1 1)')`,
      ],
    );
    const db = await inZone('+00:00', options);
    const select = `select *, 1 as twice, 2 as twice, 1 + 1 from ${table}`;
    expect(await read(db, select)).toEqual(await execute(db, select));
  });

  test("a timestamp is the client's Date, and as text it has its zone", async () => {
    const select = `select * from ${await filled('v timestamp null', ["'2024-07-01 00:30'"])}`;
    const db = await inZone('+09:00');
    expect(await read(db, select)).toEqual(await execute(db, select));
    expect(await read(await inZone('SYSTEM', { dateStrings: true }), select)).toEqual([
      { v: '2024-07-01 01:30:00+01:00' },
    ]);
  });

  test.each([
    ['select * from $ order by id desc', [3, 2, 1]],
    ['select * from $ order by id desc limit 2', [3, 2]],
    ['select * from $ order by id desc for update', [3, 2, 1]],
    ['select * from $ order by id desc -- a comment', [3, 2, 1]],
    ['(select * from $ order by id desc limit 2)', [3, 2]],
    ['(select * from $ order by id desc limit 2) order by id', [2, 3]],
    [
      'with u as (select * from $) select * from u union select * from u order by id desc',
      [3, 2, 1],
    ],
    ['select * from (select id, at as other from $) u order by id desc', [3, 2, 1]],
    ['select id, at from $ group by id, at order by 1 desc', [3, 2, 1]],
    [
      `select id, f, -id as x, concat(id, '${'a'.repeat(70)}'), '' from $ having x < -1 order by x`,
      [3, 2],
    ],
    ['select id, f, f from $ t order by t.id desc', [3, 2, 1]],
    ["select * from $ where hour(at) = 10 and '?' = '?'", [2]],
  ])('%s keeps its meaning', async (select, ids) => {
    const rows = [1, 2, 3].map((id) => `${id}, 0.5, '2024-07-01 ${7 + id}:00'`);
    const table = await filled('id int primary key, f float, at timestamp null', rows);
    expect(idsOf(await read(await inZone('SYSTEM'), select.replace('$', table)))).toEqual(ids);
  });

  test('a time that comes twice is exact out of a subquery, or is refused', async () => {
    const times = ['2024-10-27T00:30:00Z', '2024-10-27T01:30:00Z', '2024-10-27T02:00:00Z'];
    const table = await filled(
      'id int, at timestamp null',
      times.map((time, id) => `${id}, '${time.slice(0, -1)}'`),
    );
    const db = await inZone('SYSTEM');
    for (const [id, time] of times.entries()) {
      const reading = read(
        db,
        `select at from (select * from ${table} limit 9) u where id = ${id}`,
      );
      if (system === 'mysql' && id < 2)
        await expect(reading).rejects.toThrow(/'at' has a time that comes twice/);
      else expect(spellingOf((await reading)[0].at)).toBe(time);
    }
  });

  test('an incremental read by a date gives the timestamps beside it exactly', async () => {
    const table = await filled('day date, at timestamp null', [
      "'2024-10-26', '2024-10-27 00:30'",
      "'2024-10-27', '2024-10-27 01:30'",
    ]);
    const rows = await read(await inZone('SYSTEM'), `select * from ${table}`, {
      incremental: { column: 'day' },
    });
    expect(rows.map(({ at }) => spellingOf(at))).toEqual([
      '2024-10-27T00:30:00Z',
      '2024-10-27T01:30:00Z',
    ]);
  });

  test('an incremental read passes the hour that comes twice, row by row', async () => {
    const db = await inZone('SYSTEM');
    const table = await tableOf(db, 'id int, at timestamp(1) null, key (at)');
    const writer = await inZone('+00:00');
    const options = { fetchSize: 2, incremental: { column: 'at', checkpoint: memoryStore() } };
    const times = ['00:10', '00:50:00.5', '01:00', '01:10', '01:50', '02:00'];
    for (const [id, at] of ['0000-00-00', ...times.map((time) => `2024-10-27 ${time}`)].entries()) {
      await execute(writer, `insert into ${table} values (${id}, '${at}')`);
      expect(idsOf(await read(db, `select * from ${table}`, options))).toEqual([id]);
    }
    const all = (await read(writer, `select * from ${table} order by id`)).map(toJson);
    const query = db.selectFrom(`${table} as t`).selectAll().where('id', '<>', -1);
    for (const column of ['at', 'id']) {
      const anew = { fetchSize: 2, incremental: { column } };
      expect((await rowsOf(readSql(db, query, anew))).map(toJson)).toEqual(all);
      const distinct = await rowsOf(readSql(db, query.distinct(), anew));
      expect(distinct.map(toJson).sort()).toEqual(all);
    }
  });

  test("a checkpoint with a time in the session's zone still holds", async () => {
    const table = await filled('id int, at timestamp null', [
      "1, '2024-07-01 00:30'",
      "2, '2024-07-01 00:31'",
    ]);
    const saved = { version: 1, column: 'at', type: 'text', value: '2024-07-01 09:30:00', ties: 1 };
    const options = { incremental: { column: 'at', checkpoint: memoryStore(text(saved)) } };
    expect(idsOf(await read(await inZone('+09:00'), `select * from ${table}`, options))).toEqual([
      2,
    ]);
  });

  test.each(['date', 'datetime', 'timestamp'])('a zero %s is read incrementally', async (type) => {
    const table = await filled(`id int, at ${type} not null, key (at)`, [
      '1, 0',
      '2, 0',
      "3, '2024-03-04'",
    ]);
    const options = { fetchSize: 1, incremental: { column: 'at', checkpoint: memoryStore() } };
    expect(idsOf(await read(database.db, `select * from ${table}`, options))).toEqual([1, 2, 3]);
    expect(await read(database.db, `select * from ${table}`, options)).toEqual([]);
  });

  test('an enum is refused as the rising column', async () => {
    const table = await filled("at enum('b', 'a')", ["'a'"]);
    const options = { incremental: { column: 'at' } };
    await expect(read(database.db, `select * from ${table}`, options)).rejects.toThrow(
      /'at' is an enum/,
    );
  });
});
