import { CamelCasePlugin, sql } from 'kysely';
import pg from 'pg';
import { run } from 'rx-sluice';
import { readSql, toSql } from 'rx-sluice/sql';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { originalJson } from '../../../lib/io/json/json-text.js';
import { fieldAsJson, toJson } from '../../../lib/io/json/to-json.js';
import { ExactNumber } from '../../../lib/base/exact-number.js';
import { isMarkedAsJson } from '../../../lib/io/values/json-fields.js';
import { spellingOf } from '../../../lib/io/values/time.js';
import { readSqlAs } from '../../../sources/sql.js';
import { startDatabase } from '../../support/databases.js';
import { declaredBy, execute, idsOf, memoryStore, owned, rowsOf, tableOf } from './support.js';

beforeAll(() => void vi.stubEnv('TZ', 'America/New_York'));
afterAll(() => void vi.unstubAllEnvs());

const read = (db, text, options = {}, form = 'client') =>
  rowsOf(readSqlAs(form, db, sql.raw(text), options));

/** The value of `select`, as JSON Lines has it: from the library, and from a job. */
async function printed(db, select) {
  const [[{ v: client }], [{ v: plain }]] = [
    await read(db, select),
    await read(db, select, {}, 'plain'),
  ];
  return [fieldAsJson(client, 'v'), fieldAsJson(plain, 'v')];
}

/** Copies a table to an empty twin, and gives the twin's name. */
async function copied(db, table, form) {
  const twin = `${table}_${form}`;
  await execute(db, `create table ${twin} (like ${table})`);
  await run(readSqlAs(form, db, db.selectFrom(table).selectAll(), {}).pipe(toSql(db, twin)));
  return twin;
}

const text = JSON.stringify;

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

function testAnyServer(started) {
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
