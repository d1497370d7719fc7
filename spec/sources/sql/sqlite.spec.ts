import { Kysely, sql, SqliteDialect } from 'kysely';
import Database from 'libsql';
import { run, sink } from 'rx-sluice';
import { openSqlite, readSql, toSql } from 'rx-sluice/sql';
import { take } from 'rxjs';
import { describe, expect, test, vi } from 'vitest';
import { testCommits } from './commit-cases.js';
import { testIncremental } from './incremental-cases.js';
import { testOneConnection, testReading } from './reading-cases.js';
import {
  declaredBy,
  execute,
  idsOf,
  memoryStore,
  numbered,
  owned,
  rowsOf,
  sqliteFile,
  tableOf,
} from './support.js';
import { upTo } from './support.js';

const inMemory = () => owned(openSqlite(':memory:'));

describe('a file', () => {
  testReading(sqliteFile);
  testCommits(sqliteFile);

  test('an incremental read prepares no more statements for more windows', async () => {
    const db = sqliteFile();
    const { table } = await numbered(db, 200);
    const prepare = vi.spyOn(Database.prototype, 'prepare');
    const query = db.selectFrom(table).selectAll();
    const source = readSql(db, query, { batchSize: 2, incremental: { column: 'id' } });
    expect(await rowsOf(source)).toHaveLength(200);
    expect(prepare.mock.calls.length).toBeLessThan(100);
  });

  test('an endless raw query is read on demand', async () => {
    const query = sql`with recursive up(id) as (select 1 union all select id + 1 from up) select * from up`;
    const rows = await rowsOf(readSql(sqliteFile(), query, { batchSize: 3 }).pipe(take(1)));
    expect(idsOf(rows)).toEqual([1, 2, 3]);
  });

  test('a read after an early exit sees what was written since', async () => {
    const db = sqliteFile();
    const { table, query } = await numbered(db, 500);
    await run(readSql(db, query, { fetchSize: 2, batchSize: 2 }).pipe(take(1)));
    await db.insertInto(table).values({ id: 501 }).execute();
    expect(await rowsOf(readSql(db, query))).toHaveLength(501);
  });

  test.each(['', 'returning id'])('a write that fails is not run again: %j', async (returning) => {
    const db = sqliteFile();
    const table = await tableOf(db, 'id integer check (id > 0)');
    const insert = `insert or fail into ${table} values (1), (0) ${returning}`;
    await expect(execute(db, insert)).rejects.toThrow('CHECK');
    expect(await execute(db, `select id from ${table}`)).toEqual([{ id: 1 }]);
  });

  test('a table is written to while it is read, and the read sees one snapshot', async () => {
    const db = sqliteFile();
    const { table } = await numbered(db, 500);
    const query = db.selectFrom(table).select(sql`id + 500`.as('id'));
    await run(readSql(db, query, { fetchSize: 20, batchSize: 50 }).pipe(toSql(db, table)));
    expect(idsOf(await db.selectFrom(table).selectAll().execute())).toEqual(upTo(1000));
  });
});

describe("Kysely's own dialect", () => {
  const database = () => new Database(':memory:');
  const open = () => owned(new Kysely({ dialect: new SqliteDialect({ database }) }));
  testReading(open);
  testOneConnection(open);
});

describe('incremental', () => {
  const kinds = {
    integer: ['-1', '9007199254740992', '9007199254740993', '9007199254740994'],
    real: ['0.3', '0.1 + 0.2', '1e300'],
    text: ["''", "'007'", "'7'", "'a' || char(0)", "'a' || char(0) || 'b'", "'é'':'"],
    blob: ["x''", "x'00'", "x'ff'", "x'ff00'"],
  };
  testIncremental(inMemory, kinds, 100);

  const saved = { version: 1, column: 'id', type: 'number', value: '1', ties: 1 };
  test.each([
    [JSON.stringify({ ...saved, column: 'at' }), "is for the column 'at', not 'id'"],
    [JSON.stringify({ version: 2 }), 'has version 2'],
    [JSON.stringify({ ...saved, value: '1 or 1' }), 'is damaged'],
    ['17', 'is damaged'],
    ['{', 'is damaged'],
  ])('the checkpoint %s is refused, and kept', async (text, reason) => {
    const db = inMemory();
    const incremental = { column: 'id', checkpoint: memoryStore(text) };
    const source = readSql(db, (await numbered(db, 3)).query, { incremental });
    await expect(rowsOf(source)).rejects.toThrow(`readSql: the checkpoint ${reason}`);
    expect(incremental.checkpoint.saved).toBe(text);
  });

  test('a store that cannot save fails the run', async () => {
    const db = inMemory();
    const checkpoint = { load() {}, save: () => Promise.reject(new Error('disk full')) };
    const { query } = await numbered(db, 3);
    const source = readSql(db, query, { incremental: { column: 'id', checkpoint } });
    await expect(run(source.pipe(sink(() => {})))).rejects.toThrow('disk full');
  });
});

test('what is no select, no database or no option is refused at once', () => {
  const db = inMemory();
  const query = db.selectFrom('t').selectAll();
  expect(() => readSql(db, 'select 1')).toThrow('readSql: query takes a Kysely select');
  expect(() => readSql(db, db.deleteFrom('t'))).toThrow('readSql: query takes a Kysely select');
  expect(() => readSql({}, query)).toThrow('readSql: db takes a Kysely instance');
  expect(() => readSql(db, query, { incremental: {} })).toThrow('incremental.column takes');
});

test('columns are declared by their affinity, and values come as they are stored', async () => {
  const db = sqliteFile();
  const row = { a: 'no number', b: 'x', c: 1.5, d: 2n ** 60n, e: Buffer.from([0]) };
  const table = await tableOf(db, 'a bigint, b varchar(3), c double, d numeric, e', [row]);
  const source = readSql(db, db.selectFrom(table).selectAll());
  expect(await rowsOf(source)).toEqual([row]);
  const kinds = (await declaredBy(source, Object.keys(row))).map((type) => type?.kind);
  expect(kinds).toEqual(['integer', 'text', 'float', undefined, undefined]);
});
