import { Kysely, SqliteDialect } from 'kysely';
import Database from 'libsql';
import { AbortError, batch, pull, run, start } from 'rx-sluice';
import { toSql } from 'rx-sluice/sql';
import { describe, expect, test, vi } from 'vitest';
import { idsIn, ITEMS, items, load, onInsert, open, query } from '../../support/sqlite.js';
import { tempDatabase } from '../../support/sqlite.js';

const STRICT = [
  `create table items (
    id integer primary key, name text not null default '', n integer check (n >= 0),
    parent integer references items deferrable initially deferred,
    doc text, kind any as (doc ->> 'kind') stored
  ) strict`,
  `create trigger veto before insert on items when new.name = 'veto'
    begin select raise(rollback, 'vetoed'); end`,
];

describe('a bad row', () => {
  test.each([
    [{ id: 0 }, 'UNIQUE constraint failed: items.id'],
    [{ id: 9, name: null }, 'NOT NULL constraint failed: items.name'],
    [{ id: 9, n: -1 }, 'CHECK constraint failed'],
    [{ id: 9, parent: 99 }, 'FOREIGN KEY constraint failed'],
    [{ id: 9, n: 'many' }, 'cannot store TEXT value in INTEGER column items.n'],
    [{ id: 'nine' }, 'datatype mismatch'],
    [{ id: 9, doc: '{' }, 'malformed JSON'],
    [{ id: 9, name: 'veto' }, 'vetoed'],
    [{ id: 9, n: NaN }, "Column 'n' of 'items' cannot be stored: SQLite has no NaN."],
    [{ id: 9, n: 1, N: 2 }, "both 'n' and 'N'"],
    [{ id: 9, 'n\0': 1 }, 'a NUL in the name of a column'],
    [{}, 'has no columns'],
    [null, 'must be an object, not null'],
  ])('%j is dead-lettered alone: %s', async (bad, message) => {
    const db = await open(':memory:', STRICT);
    const letters = [];
    const onError = ({ value, error, stage }) => letters.push([stage, value, error.message]);
    await load(db, [items(5).toSpliced(3, 0, bad)], { onError });
    expect(letters).toEqual([['toSql', bad, expect.stringContaining(message)]]);
    expect(await idsIn(db)).toEqual([0, 1, 2, 3, 4]);
  });

  test('by default fails the run, with none of its batch stored or acknowledged', async () => {
    const db = await open(':memory:');
    const ack = vi.fn();
    const batches = [[{ id: -1 }], [...items(2000), { id: 0 }]];
    await expect(run(pull(batches, { ack }).pipe(toSql(db, 'items')))).rejects.toThrow('UNIQUE');
    expect(await idsIn(db)).toEqual([-1]);
    expect(ack.mock.calls.map(([acked]) => acked)).toEqual([batches[0]]);
  });
});

describe('an outage', () => {
  const lock = async (_, path) => query(await open(path, []), 'begin immediate');
  const statement = (text) => (db) => query(db, text);

  test.each([
    ['no such table', statement('drop table items')],
    ['no column named name', statement('alter table items drop column name')],
    ['disk is full', statement('pragma max_page_count = 2')],
    ['readonly', statement('pragma query_only = on')],
    ['locked', lock],
    ['destroyed', (db) => db.destroy()],
    [
      'does not match any PRIMARY KEY',
      async (db) => {
        await query(db, 'drop table items');
        await query(db, 'create table items (id, name)');
      },
    ],
  ])('"%s" fails the run, whatever onError says', async (message, breakDown) => {
    const path = tempDatabase();
    const db = await open(path, [ITEMS], { busyTimeoutMs: 10 });
    await breakDown(db, path);
    const [ack, onError] = [vi.fn(), vi.fn()];
    const rows = items(4).map(({ id }) => ({ id, name: 'x'.repeat(10_000) }));
    const write = toSql(db, 'items', { onError, upsertOn: ['id'], retry: { attempts: 2 } });
    await expect(run(pull([rows], { ack }).pipe(write))).rejects.toThrow(message);
    expect(onError).not.toHaveBeenCalled();
    expect(ack).not.toHaveBeenCalled();
  });

  test('is outlasted by retry', async () => {
    const path = tempDatabase();
    const db = await open(path, [ITEMS], { busyTimeoutMs: 0 });
    const holder = await (await open(path, [])).startTransaction().execute();
    const when = vi.fn(() => true).mockImplementationOnce(() => !!holder.commit().execute());
    await load(db, [items(3)], { retry: { delayMs: 1, when } });
    expect(when.mock.calls[0][0].code).toBe('SQLITE_BUSY');
    expect(await idsIn(db)).toEqual([0, 1, 2]);
  });
});

test.each([
  ['between its statements', 1024],
  ['before its commit', 1],
])('an abort %s rolls the batch back (rule 7)', async (_, count) => {
  const db = await open(tempDatabase());
  const ack = vi.fn();
  const abort = vi.fn(() => handle.abort());
  const handle = start(pull([items(count)], { ack }).pipe(toSql(onInsert(db, abort), 'items')));
  await expect(handle.done).rejects.toBeInstanceOf(AbortError);
  expect(await idsIn(db)).toEqual([]);
  expect(abort).toHaveBeenCalledOnce();
  expect(ack).not.toHaveBeenCalled();
});

describe("on kysely's own driver, which has one connection", () => {
  async function filled() {
    const database = new Database(':memory:');
    database.exec(`${ITEMS}; create table copies (id)`);
    const db = new Kysely({ dialect: new SqliteDialect({ database }) });
    await load(db, [items(500)]);
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'] });
    const stream = db.selectFrom('items').select('id').stream();
    await stream.next();
    const handle = start(pull(stream).pipe(batch({ size: 2 }), toSql(db, 'copies')));
    await vi.waitUntil(() => handle.stats().stages.at(-1).active === 1, 50_000);
    return { db, handle };
  }

  test('a write that a stream locks out is refused, and is not made later', async () => {
    const { db, handle } = await filled();
    const failure = expect(handle.done).rejects.toThrow('No database connection came free in 30 s');
    await Promise.all([failure, vi.advanceTimersByTimeAsync(30_000)]);
    expect(await idsIn(db, 'copies')).toEqual([]);
  });

  test('a statement that is never answered is given up after ten minutes', async () => {
    const db = new Kysely({ dialect: new SqliteDialect({ database: new Database(':memory:') }) });
    await query(db, ITEMS);
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'] });
    const silence = vi.fn(() => new Promise(() => undefined));
    await db
      .getExecutor()
      .provideConnection(async (connection) => (connection.executeQuery = silence));
    const handle = start(pull([items(1)]).pipe(toSql(db, 'items', { retry: { attempts: 1 } })));
    await vi.waitUntil(() => silence.mock.calls.length > 0, 50_000);
    const failure = expect(handle.done).rejects.toThrow('no answer in 600000 ms');
    await Promise.all([failure, vi.advanceTimersByTimeAsync(601_000)]);
  });

  test('an abort of that write leaves no timer', async () => {
    const { db, handle } = await filled();
    handle.abort();
    await expect(handle.done).rejects.toThrow('aborted');
    await vi.advanceTimersByTimeAsync(0);
    expect(vi.getTimerCount()).toBe(0);
    expect(await idsIn(db, 'copies')).toEqual([]);
  });
});
