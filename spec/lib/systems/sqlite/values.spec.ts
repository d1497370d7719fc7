import fc from 'fast-check';
import { RowError } from 'rx-sluice/sql';
import { expect, test } from 'vitest';
import { load, open, query } from '../../../support/sqlite.js';

const UNTYPED = ['create table items (value)'];

test.each([
  [true, 'integer', 1],
  [false, 'integer', 0],
  [7, 'integer', 7],
  [7n, 'integer', 7],
  [0.5, 'real', 0.5],
  [1e300, 'real', 1e300],
  [-Infinity, 'real', -Infinity],
  [2n ** 53n + 1n, 'integer', 2n ** 53n + 1n],
  [-(2n ** 63n), 'integer', -(2n ** 63n)],
  [null, 'null', null],
  ['', 'text', ''],
  ['before\0after', 'text', 'before\0after'],
  ['§41', 'text', '§41'],
  ['\ufeffgröße 📦', 'text', '\ufeffgröße 📦'],
  [new Date(0), 'text', '1970-01-01T00:00:00.000Z'],
  [{ tags: ['a', 1] }, 'text', '{"tags":["a",1]}'],
  [{ id: 2n ** 60n }, 'text', '{"id":1152921504606846976}'],
  [[1, 2], 'text', '[1,2]'],
  [Uint8Array.of(9, 0, 255).subarray(1), 'blob', Buffer.of(0, 255)],
  [new ArrayBuffer(0), 'blob', Buffer.of()],
])('%o is stored as %s, in a row and as a parameter', async (given, type, value) => {
  const db = await open(':memory:', UNTYPED);
  await load(db, [[{ value: given }]]);
  await query(db, 'insert into items values (?)', given);
  const stored = await query(db, 'select typeof(value) as type, value from items');
  expect(stored).toEqual(Array(2).fill({ type, value }));
});

test.each([
  [NaN, 'no NaN'],
  [2n ** 63n, 'more than 64 bits'],
  ['\ud83d', 'half of a surrogate pair'],
  [new Date(NaN), 'the Date is invalid'],
  [new Map([[1, 2]]), 'an instance of Map'],
  [{ ratio: Infinity }, 'JSON has no Infinity'],
  [() => 1, 'holds a function'],
  [Symbol('s'), 'holds a symbol'],
])('%o is refused: %s', async (value, reason) => {
  const db = await open(':memory:', UNTYPED);
  const error = await load(db, [[{ value }]]).catch((error) => error);
  expect(error).toBeInstanceOf(RowError);
  expect(error.message).toMatch(new RegExp(`^Column 'value' of 'items' .*${reason}`));
  await expect(query(db, 'select ?, ?', 1, value)).rejects.toThrow(/^Parameter 2 cannot be stored/);
});

test('a whole number is an integer in arithmetic and as text', async () => {
  const db = await open(':memory:');
  const rows = await query(db, 'select ? / ? as half, cast(? as text) as text', 7, 2, 7);
  expect(rows).toEqual([{ half: 3, text: '7' }]);
});

test('a big insertId is exact', async () => {
  const db = await open(':memory:');
  const id = 2n ** 60n + 1n;
  expect((await db.insertInto('items').values({ id }).executeTakeFirst()).insertId).toBe(id);
});

test.each(['UTF-8', 'UTF-16le'])('any text comes back whole from %s', async (encoding) => {
  const db = await open(':memory:', []);
  await query(db, `pragma encoding = '${encoding}'`);
  const text = fc.string({ unit: fc.constantFrom(...'a0\0\n\x7f§é€📦') });
  await fc.assert(
    fc.asyncProperty(text, async (value) => {
      expect(await query(db, 'select ? as value', value)).toEqual([{ value }]);
    }),
  );
});

test('the texts of neighbouring cells and rows stay apart', async () => {
  const db = await open(':memory:', ['create table items (a, b)']);
  const cell = fc.constantFrom('', 'a', '\0', 'é', '41', 'x'.repeat(3000), 7, null);
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.record({ a: cell, b: cell }), { size: 'medium' }),
      async (rows) => {
        await query(db, 'delete from items');
        await load(db, [rows]);
        expect(await query(db, 'select * from items order by rowid')).toEqual(rows);
      },
    ),
    { numRuns: 20 },
  );
  const halves = "select cast(x'c3' as text) as a, cast(x'a9' as text) as b";
  await expect(query(db, halves)).rejects.toThrow("Column 'a' holds text that is not UTF-8");
});

test('text that is not UTF-8 fails its query, and not the process', async () => {
  const db = await open(':memory:');
  await expect(query(db, "select cast(x'e9' as text) as name")).rejects.toThrow(
    "Column 'name' holds text that is not UTF-8",
  );
});

test.each([
  'select value from mixed',
  'select (select value from items where one.rowid order by random()) as value from items one',
])('a value whose type changes each time is looked at once: %s', async (select) => {
  const view = "create view mixed as select iif(random() > 0, 'text', 7) as value from items";
  const db = await open(':memory:', [...UNTYPED, view]);
  await load(db, [Array.from({ length: 200 }, (_, at) => ({ value: at % 2 ? 'text' : 7 }))]);
  const values = (await query(db, select)).map(({ value }) => value);
  expect(new Set(values)).toEqual(new Set(['text', 7]));
});

test('a plain scan gives whole text, and fails on bytes that are none', async () => {
  const db = await open(':memory:', UNTYPED);
  const rows = [{ value: 'é\0b' }, { value: 7 }, { value: '' }, { value: '📦' }];
  await load(db, [rows]);
  expect(await query(db, 'select * from items')).toEqual(rows);
  await query(db, "insert into items values (cast(x'c3' as text)), (cast(x'a9' as text))");
  await expect(query(db, 'select * from items')).rejects.toThrow('text that is not UTF-8');
});

test('returning gives whole text, and fails on bytes that are none', async () => {
  const db = await open(':memory:', UNTYPED);
  const list = `*, items.value || ',' /* , */ as "a,b", max(?, 2) * 2 twice, * -- the end`;
  expect(await query(db, `insert into items values (?) returning ${list}`, 'é\0b', 3)).toEqual([
    { value: 'é\0b', 'a,b': 'é\0b,', twice: 6 },
  ]);
  const update = "update items set value = cast(x'e9' as text) returning value;";
  await expect(query(db, update)).rejects.toBeInstanceOf(RowError);
});
