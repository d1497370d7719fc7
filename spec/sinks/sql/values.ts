import { pull, run } from 'rx-sluice';
import { readJsonLines } from 'rx-sluice/files';
import { toSql } from 'rx-sluice/sql';
import { tap } from 'rxjs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ExactNumber } from '../../../lib/base/exact-number.js';
import { markAsJson } from '../../../lib/io/values/json-fields.js';
import { spelled } from '../../../lib/io/values/time.js';
import { items, load, query } from '../../support/sqlite.js';
import { drop, put, VERSIONED } from './tables.js';

const BAD = Symbol('a bad record');
const read = (text) => spelled(new Date(text), text);
const LONG = '0.1234567890123456789012';

/** A column's type, and then values, each with the text of what is stored. */
// prettier-ignore
const EVERYWHERE = [
  ['bigint', ['', null], ['12.00', '12'], [' 1e3 ', '1000'], [true, '1'], ['9007199254740993.0', '9007199254740993']],
  ['double precision', ['0.10000000000000001', '0.1'], [2n ** 53n + 1n, BAD], [LONG, BAD], [new ExactNumber(LONG), BAD], ['1e999', BAD]],
  ['text', ['', ''], [0.1 + 0.2, '0.30000000000000004'], [new ExactNumber(LONG), LONG], [[1, 'a'], '[1,"a"]'],
    [read('2024-03-10T02:30:00.123456'), '2024-03-10T02:30:00.123456'], [{ n: 2n ** 64n }, '{"n":18446744073709551616}']],
];

// prettier-ignore
const ON_SERVERS = [
  ['integer', [1.5, BAD], ['1.5', BAD], ['many', BAD], [2 ** 40, BAD], [new Date(0), BAD], [Buffer.from('1234'), BAD]],
  ['decimal(5, 2)', [0.1 + 0.2, '0.30'], [10 / 3, '3.33'], ['1.500', '1.50'], ['1e-2', '0.01'], [1.005, BAD], ['0.30000000000000004', BAD], [1000, BAD]],
  ['decimal(2, 2)', ['0.25', '0.25'], [1, BAD]],
  ['float4', [0.1, '0.1'], [0.1 + 0.2, '0.3'], [16_777_217, BAD], ['3.14159265', BAD]],
  ['varchar(3)', ['a  ', 'a  '], ['ab  ', BAD], ['abcd', BAD], ['📦📦📦', '📦📦📦']],
  ['date', ['', null], ['2024/3/4', '2024-03-04'], [20240304, '2024-03-04'], ['2024-03-04T00:00:00Z', '2024-03-04'], [read('2024-03-04'), '2024-03-04'],
    [new Date(2024, 2, 4, 12), '2024-03-04'], ['2024-03-04 10:00', BAD], ['03/04/2024', BAD], ['2024-02-30', BAD]],
  ['time(3)', ['9:30', /^09:30:00/], ['09:30:00.1234', BAD], ['2024-03-04T09:30:00', BAD]],
  ['json', [[], '[]'], ['[1]', '[1]'], ['12', '12'], ['plain', '"plain"'], ['', null], [[2n ** 60n + 1n], '[1152921504606846977]'], ['{"a":', BAD], [{ n: NaN }, BAD]],
];

// prettier-ignore
const ON_MYSQL = [
  ...ON_SERVERS,
  ['boolean', ['true', '1'], ['F', '0'], ['', null], ['maybe', BAD]],
  ['double', [NaN, BAD], ['Infinity', BAD]],
  ['datetime', ['2025-06-02T09:40:00+02:00', '2025-06-02 07:40:00'], [new Date(2024, 2, 4, 12, 0, 0, 1), '2024-03-04 12:00:00'], ['2025-06-02T07:40:00.5Z', BAD]],
  ['timestamp(6) null', ['2025-06-02T07:40:00.123456Z', '2025-06-02 16:40:00.123456'], ['2025-06-02 07:40:00', /^2025-06-02 16:40/], ['1960-01-01', BAD], ['2200-01-01', BAD], ['2025-02-30 07:40:00', BAD]],
  ['time', ['-838:59:59', '-838:59:59']],
  ['year', ['2024', '2024'], ['0000', /^0+$/], [24, BAD]],
  ["enum('2', 'it''s', '5')", [2, '2'], ["it's", "it's"], ['', null], [3, BAD], ["IT'S", BAD]],
  ["set('a', 'b')", [['b', 'a'], 'a,b'], ['', ''], [1, BAD], ['a,c', BAD]],
  ['char(3)', ['a  ', 'a'], ['a ', BAD]],
  ['tinytext', ['a'.repeat(255) + ' ', BAD]],
  ['blob', ['\\x00ff10', '00FF10'], ['é', 'C3A9'], ['\\x', ''], ['', null]],
  ['binary(2)', ['\\x0001', '0001'], ['\\x01', BAD]],
  ['bit(4)', ['0101', '5'], [5, '5'], [Buffer.of(5), '5'], ['\\x05', '5'], [true, '1'], ['7', BAD], [16, BAD]],
  ['geometry', [spelled({ x: 0, y: 0 }, `\\x000000000101${'0'.repeat(38)}`), `000000000101${'0'.repeat(38)}`], [{ x: 0, y: 0 }, BAD], [Buffer.alloc(12, 9), BAD]],
];

// prettier-ignore
const OWN = {
  sqlite: [
    ['boolean', ['true', '1'], ['f', '0'], ['', null]],
    ['numeric', ['007', '7'], ['1.50', '1.5'], [LONG, BAD], ['18446744073709551617', BAD]],
    ['real', ['-Infinity', '-Inf'], ['NaN', BAD]],
    ['string', ['7', '7'], ['', ''], ['007', BAD]],
    ['blob', ['\\x00ff10', '00FF10'], ['', null]],
  ],
  mysql: [...ON_MYSQL, ['json', [[new ExactNumber(LONG)], BAD], [[LONG], `["${LONG}"]`]], ['date', ['0000-00-00', BAD]]],
  mariadb: [...ON_MYSQL, ['json', [[new ExactNumber(LONG)], `[${LONG}]`]], ['uuid', ['', null]],
    ['datetime', ['0000-00-00T00:00:00', '0000-00-00 00:00:00'], ['2024-00-10', '2024-00-10 00:00:00']]],
  postgres: [
    ...ON_SERVERS,
    ['boolean', [1, 'true'], ['f', 'false'], [Buffer.of(1), 'true'], ['', null], [2, BAD]],
    ['float8', [-0, '-0'], ['NaN', 'NaN'], [-Infinity, '-Infinity']],
    ['timestamp(0)', ['2025-06-02T09:40:00+02:00', '2025-06-02 07:40:00'], ['-000043-03-15', '0044-03-15 00:00:00 BC'], ['infinity', 'infinity'],
      [new Date(2024, 2, 4, 12, 0, 0, 1), '2024-03-04 12:00:00'], [read('2025-06-02T07:40:00.5Z'), BAD], ['0000-00-00T00:00:00', BAD]],
    ['timestamptz', ['2025-06-02 07:40:00.123456', '2025-06-02 16:40:00.123456+09'], ['June 2, 2025 7:40 AM', '2025-06-02 16:40:00+09'],
      ['2025-06-02 09:40 Europe/Berlin', '2025-06-02 16:40:00+09'], ['+012345-01-01T00:00:00Z', '12345-01-01 09:00:00+09'], ['2025-06-02T07:40:00.1234567Z', BAD]],
    ['timetz', ['09:30', '09:30:00+00'], ['09:30:00-05', '09:30:00-05']],
    ['interval', [spelled({ days: 1 }, '1 day 00:00:00.000001'), '1 day 00:00:00.000001'], ['P1Y', '1 year'], ['00:00:00.0000001', BAD], ['soon', BAD],
      ['1.5 years', '1 year 6 mons'], ['1.55 years', BAD], [1.5, '00:00:01.5'], ['0.0000001', BAD]],
    ['money', ['$1,234.50', '$1,234.50'], ['1.500', '$1.50'], ['$1.005', BAD], ['1,5', BAD]],
    ['oid', ['4294967295', '4294967295'], [-1, BAD]],
    ['interval day', ['2 days', '2 days'], ['2 days 1 hour', BAD]],
    ['tstzrange', ['[2025-06-02 07:40,)', '["2025-06-02 16:40:00+09",)'], ['empty', 'empty']],
    ['daterange', ['[2024-03-04,2024-03-05)', '[2024-03-04,2024-03-05)'], ['[2024-03-04 10:00,)', BAD]],
    ['bytea', ['\\x00ff10', '\\x00ff10'], ['a\\b', '\\x615c62'], ['', null]],
    ['bit(4)', ['0101', '0101'], [Buffer.of(5), '0101'], [Buffer.of(16), BAD], ['1', BAD]],
    ['uuid', ['', null], ['nope', BAD]],
    ['name', ['n'.repeat(64), BAD]],
    ['tsvector', ['', '']],
    ['circle', [{ x: 1, y: 2, radius: 3 }, '<(1,2),3>']],
    ['mood', ['calm', 'calm'], ['', null], ['wild', BAD]],
    ['price', ['1.5', '1.50'], ['1.005', BAD], [-1, BAD]],
    ['price[]', [[[1], [null]], '{{1.00},{NULL}}'], ['[1, "2"]', '{1.00,2.00}'], ['[0:1]={1, NULL}', '[0:1]={1.00,NULL}'], ['{1.005}', BAD], [[1.005], BAD], ['', null]],
    ['text[]', ['{"a\\"b", c d ,"NULL",""}', '{"a\\"b","c d","NULL",""}'], ['["a"]', '{a}'], [[], '{}']],
    ['jsonb[]', [[{ a: 1 }, '[1]'], '{"{\\"a\\": 1}",[1]}'], ['["1"]', '{"\\"1\\""}']],
    ['bytea[]', [[Buffer.of(1), '\\x02'], '{"\\\\x01","\\\\x02"}']],
    ['timestamptz[]', [[read('2025-06-02T07:40:00.123456Z')], '{"2025-06-02 16:40:00.123456+09"}']],
    ['box[]', [['(1,1),(0,0)', '(2,2),(0,0)'], '{(1,1),(0,0);(2,2),(0,0)}']],
  ],
};

const IDS = {
  sqlite: 'integer primary key',
  postgres: 'integer generated always as identity primary key',
  mysql: 'integer auto_increment primary key',
};

export function describeValues(database) {
  const { system } = database;

  /** One connection, whose session is nine hours from UTC. */
  async function farAway() {
    if (system === 'sqlite') return database.db;
    const db = database.connect({ max: 1, connectionLimit: 1 });
    onTestFinished(() => db.destroy());
    const settings = "set timezone = 'Asia/Tokyo'; set datestyle = 'ISO, DMY'";
    await query(db, system === 'postgres' ? settings : "set time_zone = '+09:00'");
    return db;
  }

  async function textsIn(db, type) {
    const asText = `cast(x as ${database.dialect === 'mysql' ? 'char' : 'text'})`;
    const isBytes = system !== 'postgres' && /blob|binary|bit|geometry/.test(type);
    const stored = isBytes ? 'case when x is not null then hex(x) end' : asText;
    const rows = await query(db, `select ${stored} as shown from items order by id`);
    return rows.map(({ shown }) => shown);
  }

  describe('a value is converted for its column', () => {
    test.each([...EVERYWHERE, ...OWN[system]])('%s: %#', async (type, ...cases) => {
      if (type === 'mood') await database.query("create type mood as enum ('calm')");
      if (type === 'price')
        await database.query('create domain price numeric(5, 2) check (value > 0)');
      await database.create(`id integer, x ${type}`);
      const db = await farAway();
      const letters = await database.load([cases.map(([x], id) => ({ id, x }))], {}, db);
      const bad = cases.flatMap(([, stored], id) => (stored === BAD ? [id] : []));
      expect(letters.map(({ value, error }) => [value.id, error.message])).toEqual(
        bad.map((id) => [id, expect.stringMatching(/\bx\b/)]),
      );
      const good = cases.filter(([, stored]) => stored !== BAD);
      const wanted = good.map(([, text]) =>
        text instanceof RegExp ? expect.stringMatching(text) : text,
      );
      expect(await textsIn(db, type)).toEqual(wanted);

      // A large batch takes another way.
      await database.query('delete from items');
      const many = items(100 * good.length).map(({ id }) => ({ id, x: good[id % good.length][0] }));
      await load(db, [many]);
      expect(await textsIn(db, type)).toEqual(Array(100).fill(wanted).flat());
    });

    test('a string of JSON Lines stays a string, in a json column too', async () => {
      await database.create('id integer, doc json, note text');
      const texts = ['123', '', '[draft]', '[1]'];
      const lines = texts.map((doc, id) => `${JSON.stringify({ id, doc, note: doc })}\n`);
      await run(readJsonLines(lines).pipe(toSql(database.db, 'items')));
      const doc =
        database.system === 'postgres'
          ? 'doc::text'
          : database.system === 'sqlite'
            ? 'doc'
            : 'cast(doc as char)';
      const rows = await database.query(`select ${doc} as doc, note from items order by id`);
      expect(rows.map(({ doc }) => doc)).toEqual(['"123"', '""', '"[draft]"', '[1]']);
      expect(rows.map(({ note }) => note)).toEqual(texts);
    });

    test('a JSON string or null stays one', async () => {
      await database.create('id integer, x json');
      const rows = ['123', null, ''].map((x, id) => ({ id, x }));
      for (const row of rows) markAsJson(row, 'x');
      await load(database.db, [rows]);
      expect(await textsIn(database.db, 'json')).toEqual(['"123"', 'null', '""']);
    });

    test('by the type that it has at the time', async () => {
      await database.create('id integer, x integer');
      async function* batches(onWritten) {
        yield [{ id: 1, x: '007' }];
        await onWritten;
        await database.create('id integer, x text');
        yield [{ id: 2, x: '007' }];
      }
      let written;
      const first = new Promise((resolve) => (written = resolve));
      await run(pull(batches(first)).pipe(toSql(database.db, 'items'), tap(written)));
      expect(await database.stored()).toEqual([{ id: 2, x: '007' }]);
    });

    test('so is a key, a version and a delete', async () => {
      const time = { sqlite: 'text', postgres: 'timestamptz', mysql: 'timestamp(6) null' };
      await database.create(`id integer primary key, v ${time[database.dialect]}, n integer`);
      const at = (fraction) => `2025-06-02T07:40:00${fraction}Z`;
      const events = [
        put({ id: '1.0', v: at('.15'), n: 1 }),
        put({ id: 1, v: at('.1'), n: 2 }),
        drop({ id: '2', v: at('.000001') }),
        put({ id: 2, v: at(''), n: 3 }),
        put({ id: '', v: at(''), n: 4 }),
      ];
      const letters = await database.load([events], VERSIONED, await farAway());
      expect(letters).toMatchObject([{ value: events[4] }]);
      expect(await database.stored()).toMatchObject([{ id: 1, n: 1 }]);
    });
  });

  test('rows with their ids and generated columns go in, and the next id follows them', async () => {
    const twice = 'twice integer generated always as (n * 2) stored';
    await database.create(`id ${IDS[database.dialect]}, n integer, ${twice}`);
    const rows = items(150).map(({ id }) => ({ id, n: id, twice: id * 2 }));
    await load(database.db, [rows.slice(2), rows.slice(0, 2)]);
    await load(database.db, [rows.slice(0, 5)], { upsertOn: ['id'] });
    await database.query('insert into items (n) values (150)');
    expect(await database.stored()).toEqual([...rows, { id: 150, n: 150, twice: 300 }]);
  });

  test("a check sees an upsert's stored row, and not the defaults", async () => {
    await database.create(
      'id integer primary key, cap integer default 0, qty integer, check (qty <= cap)',
    );
    await database.query('insert into items values (1, 10, 1), (2, 10, 1)');
    await load(
      database.db,
      [
        [
          { id: 1, qty: 9 },
          { id: 3, qty: 0 },
        ],
      ],
      { upsertOn: ['id'] },
    );
    const rows = [
      { id: 1, qty: 11 },
      { id: 2, qty: 5 },
      { id: 4, qty: 1 },
    ];
    const letters = await database.load([rows], { upsertOn: ['id'] });
    expect(letters.map(({ value }) => value)).toEqual([rows[0], rows[2]]);
    expect((await database.stored()).map(Object.values)).toEqual([
      [1, 10, 9],
      [2, 10, 5],
      [3, 0, 0],
    ]);
  });

  if (system === 'postgres') {
    test.each(['serial', "integer default nextval('ids')"])(
      'the next id of a %s follows those loaded',
      async (type) => {
        await database.query('create sequence if not exists ids');
        await database.create(`id ${type} primary key, n integer`);
        await load(database.db, [[{ id: '7', n: 1 }]]);
        await database.query('insert into items (n) values (2)');
        expect(await database.stored()).toEqual([
          { id: 7, n: 1 },
          { id: 8, n: 2 },
        ]);
      },
    );

    test('a long name finds its column, which takes no second one', async () => {
      const name = 'é'.repeat(31);
      await database.create(`id integer, "${name}é" integer`);
      const rows = [
        { id: 1, [`${name}é`]: 1 },
        { id: 2, [`${name}è`]: 2 },
      ];
      const letters = await database.load([rows]);
      expect(letters).toMatchObject([
        { value: rows[1], error: { message: expect.stringMatching(/one column/) } },
      ]);
      expect(await database.stored()).toEqual([{ id: 1, [name]: 1 }]);
    });
  }

  test('an upsert needs the columns that are not null only for a new row', async () => {
    await database.create('id integer primary key, name text not null, qty integer, v integer');
    const rows = [
      { id: 1, name: 'a', qty: 1, v: 1 },
      { id: 1, qty: 9, v: 3 },
      { id: 1, qty: 8, v: 2 },
      { id: 2, qty: 7, v: 1 },
    ];
    const letters = await database.load([rows], { upsertOn: ['id'], versionColumn: 'v' });
    expect(letters.map(({ value, error }) => [value, error.message])).toEqual([
      [rows[3], expect.stringMatching(/\bname\b/)],
    ]);
    expect(await database.stored()).toEqual([{ id: 1, name: 'a', qty: 9, v: 3 }]);
  });
}
