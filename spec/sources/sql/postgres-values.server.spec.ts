import { CamelCasePlugin, sql } from 'kysely';
import pg from 'pg';
import { readSql } from 'rx-sluice/sql';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { isMarkedAsJson } from '../../../lib/io/values/json-fields.js';
import { spellingOf } from '../../../lib/io/values/time.js';
import { startDatabase } from '../../support/databases.js';
import { declaredBy, execute, owned, rowsOf } from './support.js';
import { testAnyServer } from './value-cases.js';
import { copied, printed, read, text } from './value-support.js';

beforeAll(() => void vi.stubEnv('TZ', 'America/New_York'));
afterAll(() => void vi.unstubAllEnvs());

describe('postgres', () => {
  let database, odd;
  let copies = 0;
  const STYLES = `-c DateStyle=SQL,DMY -c IntervalStyle=sql_standard -c extra_float_digits=-3
    -c bytea_output=escape -c TimeZone=Asia/Kolkata`;
  beforeAll(async () => {
    database = await startDatabase('postgres');
    odd = database.connect({ options: STYLES, max: 1 });
    await execute(odd, "create type mood as enum ('a', 'b c'); create domain day as date");
  });
  afterAll(() => odd.destroy().then(database.stop));
  testAnyServer(() => database);

  test.each([
    ["date '2024-03-04'", '"2024-03-04"'],
    ["'2024-03-04'::day", '"2024-03-04"'],
    ["timestamp '2024-03-10 02:30:00.123456'", '"2024-03-10T02:30:00.123456"'],
    [
      "timestamptz '2024-03-04 23:30:00.000001Z'",
      '"2024-03-04T23:30:00.000001Z"',
      '"2024-03-04T23:30:00.000001+00:00"',
    ],
    [
      "timestamptz '0044-03-15 12:00Z BC'",
      '"-000043-03-15T12:00:00Z"',
      '"-000043-03-15T12:00:00+00:00"',
    ],
    ["date '0001-02-29 BC'", '"0000-02-29"'],
    ["date '5874897-12-31'", '"+5874897-12-31"'],
    ["timestamp '-infinity'", '"-infinity"'],
    ["time '24:00'", '"24:00:00"'],
    ["timetz '09:30:00.5+09'", '"09:30:00.5+09"'],
    ["interval 'P-1Y2DT-3.000001S'", '"-1 years +2 days -00:00:03.000001"'],
    ['0.1::float8 + 0.2', '0.30000000000000004'],
    ["'{1234567,NaN,-Infinity}'::real[]", '[1234567,"NaN","-Infinity"]'],
    ['9007199254740993', '"9007199254740993"', '9007199254740993'],
    [
      "'{0.10000000000000000001,1.50,2}'::numeric[]",
      '[0.10000000000000000001,1.50,2]',
      '["0.10000000000000000001","1.50","2"]',
    ],
    ["'\\x00ff5c'::bytea", text('\\x00ff5c')],
    ["array['\\x5c'::bytea]", text(['\\x5c'])],
    ["b'0101'", '"0101"'],
    ["point '(1.5,-2)'", '"(1.5,-2)"'],
    ["array[circle '<(1,2),3>']", text('{"<(1,2),3>"}'), '["<(1,2),3>"]'],
    [
      `'{"id":9007199254740993,"x":0.10000000000000000001}'::json`,
      '{"id":9007199254740993,"x":0.10000000000000000001}',
    ],
    [`array['{"a":"\\"}"}', '"b"', null]::jsonb[]`, '[{"a":"\\"}"},"b",null]'],
    ["array['null', '[1]', null]::jsonb[]", text('{"null",[1],NULL}')],
    ["'[0:1]={1,2}'::int[]", '"[0:1]={1,2}"'],
    [
      "'{{2024-03-04,NULL},{infinity,0001-01-01}}'::date[]",
      '[["2024-03-04",null],["infinity","0001-01-01"]]',
    ],
    ["'{}'::timestamp[]", '[]'],
    [`'{a,"b c"}'::mood[]`, text('{a,"b c"}')],
    ["daterange('2024-03-04', null)", '"[2024-03-04,)"'],
    [
      "tstzrange('0044-03-15 12:00Z BC', '2024-03-04 23:30Z')",
      text('["0044-03-15 12:00:00+00 BC","2024-03-04 23:30:00+00")'),
    ],
  ])('%s is exact in any session', async (value, client, plain = client) => {
    for (const db of [database.db, odd]) {
      expect(await printed(db, `select ${value} as v`)).toEqual([client, plain]);
    }
    const table = `copy${++copies}`;
    await execute(odd, `create table ${table} as select ${value} as v`);
    const textIn = (name) => execute(database.db, `select v::text from ${name}`);
    for (const form of ['client', 'plain']) {
      expect(await textIn(await copied(odd, table, form))).toEqual(await textIn(table));
    }
  });

  test('values are those of the client, where those are exact', async () => {
    const select = `select date '2024-03-04' a, timestamp '2024-03-04 09:30' b, now()::date::timestamptz c,
      interval '1 day' d, point '(1,2)' e, 1::int8 f, 1.50 g, '{1.5}'::numeric(4, 2)[] h,
      '{"a":[1]}'::jsonb i, '[0:1]={1,2}'::int[] j, 1.5::money k, 1 as twice, '{}'::json as twice`;
    expect(await read(database.db, select)).toStrictEqual(await execute(database.db, select));
  });

  test("a user's own parsers keep their say", async () => {
    const own = { 20: BigInt, 1082: (day) => `on ${day}`, 1231: String, 3802: String };
    const types = { getTypeParser: (id) => own[id] ?? pg.types.getTypeParser(id) };
    const select = `select 1::int8 a, date '2024-03-04' b, '{1.50}'::numeric[] c,
      '[9007199254740993]'::jsonb d, '"x"'::jsonb e`;
    expect(await read(owned(database.connect({ types })), select)).toStrictEqual([
      { a: 1n, b: 'on 2024-03-04', c: '{1.50}', d: '[9007199254740993]', e: '"x"' },
    ]);
  });

  test("a query keeps its meaning, and the user's transaction its settings", async () => {
    const select = `select '04/03/2024'::date as day, extract(hour from timestamptz '2024-01-01 00:00Z')::int as hour`;
    const settings = 'select name, setting from pg_settings order by name';
    const before = await execute(odd, settings);
    await odd.transaction().execute(async (trx) => {
      expect(await read(trx, select, {}, 'plain')).toEqual([{ day: '2024-03-04', hour: 5 }]);
      expect(await execute(trx, settings)).toEqual(before);
    });
    await read(odd, select);
    expect(await execute(odd, settings)).toEqual(before);
  });

  test('a spelling ends when its object is changed', async () => {
    const [{ v }] = await read(database.db, "select point '(1,2)' as v");
    expect(spellingOf(v)).toBe('(1,2)');
    v.x = 3;
    expect(spellingOf(v)).toBeUndefined();
  });

  test("a plugin's copies keep their marks, spellings and types", async () => {
    const db = database.db.withPlugin(new CamelCasePlugin());
    const query = sql`select 'null'::jsonb a_b, point '(1,2)' c_d, '{"e_f":1}'::json e_f`;
    const [row] = await rowsOf(readSql(db, query));
    expect([isMarkedAsJson(row, 'aB'), spellingOf(row.cD), row.eF]).toEqual([
      true,
      '(1,2)',
      { eF: 1 },
    ]);
    expect(await declaredBy(readSql(db, query), ['aB'])).toEqual([{ kind: 'json' }]);
  });
});
