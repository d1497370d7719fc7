import { CamelCasePlugin } from 'kysely';
import { pull, run, start } from 'rx-sluice';
import { checkpointTable, deadLetterTable, toSql } from 'rx-sluice/sql';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startProxy } from '../../support/servers/proxy.js';
import { idsIn, items, load, onInsert, query } from '../../support/sqlite.js';
import { drop, put, VERSIONED } from './tables.js';

const COLUMNS = "id integer primary key, name varchar(4) not null default '', n int check (n >= 0)";

/** The last statement of a transaction of plain inserts. */
const IS_LAST = /^insert into "|^replace into/;
export const lostReply = () =>
  Object.assign(new Error('The reply is lost.'), { code: 'ECONNRESET' });

export function connect(database, ...options) {
  const db = database.connect(...options);
  onTestFinished(() => db.destroy());
  return db;
}

export function describeWriting(database) {
  describe('writing', () => {
    test('a batch over the parameter cap is split, and is still one transaction', async () => {
      await database.create('id integer primary key, n integer');
      const rows = items(33_000).map(({ id }) => ({ id, n: id }));
      const sizes = [];
      const watched = onInsert(database.db, (size) => sizes.push(size));
      await expect(load(watched, [[...rows, rows[0]]])).rejects.toThrow(/duplicate/i);
      expect(Math.max(...sizes)).toBeLessThan(2 ** 15);
      expect(await idsIn(database.db)).toEqual([]);
      await load(database.db, [rows]);
      expect(await idsIn(database.db)).toEqual(rows.map(({ id }) => id));
    });

    test.each([{}, { upsertOn: ['id'] }])(
      'a batch is made ready once, while the one before it is written: %j',
      async (options) => {
        await database.create(COLUMNS);
        const rows = items(900).map(({ id }) => ({ id, name: id === 700 ? 'too long' : '', n: 1 }));
        const seen = [];
        const row = (record) => (seen.push(record.id), record);
        async function log({ query: { sql } }) {
          // The first batch does not commit until the second has been read.
          if (/^insert into .items/.test(sql)) await expect.poll(() => seen).toContain(599);
        }
        const batches = [0, 300, 600].map((from) => rows.slice(from, from + 300));
        const letters = await database.load(
          batches,
          { ...options, row },
          connect(database, {}, { log }),
        );
        expect(seen.slice(0, 600)).toEqual(items(600).map(({ id }) => id));
        expect(seen.filter((id) => id < 600)).toHaveLength(600);
        expect(letters).toMatchObject([{ value: rows[700] }]);
        expect(await database.stored()).toEqual(rows.toSpliced(700, 1));
      },
    );

    test('repeated keys are collapsed, and written in key order', async () => {
      await database.create(COLUMNS);
      const queries = [];
      const db = connect(database, {}, { log: ({ query }) => queries.push(query) });
      const rows = items(999).map(({ id }) => ({ id: 2 - (id % 3), n: id }));
      await load(db, [rows], { upsertOn: ['id'] });
      const inserts = queries.filter(({ sql }) => sql.startsWith('insert'));
      expect(inserts.map(({ parameters }) => parameters)).toEqual([[0, 998, 1, 997, 2, 996]]);
    });

    test.each([
      { id: 0, name: '', n: 1 },
      { id: 999, name: null, n: 1 },
      { id: 999, name: 'too long', n: 1 },
      { id: 999, name: '\ud800', n: 1 },
      { id: 999, name: new Map(), n: 1 },
      { id: 999, name: '', n: -1 },
      { id: 999, name: '', n: 'many' },
      { id: 999, name: '', n: NaN },
      { id: 999, name: '', n: 2 ** 40 },
    ])('%j is dead-lettered alone', async (bad) => {
      await database.create(COLUMNS);
      const rows = items(100).map(({ id }) => ({ id, name: '', n: 1 }));
      expect(await database.load([[...rows, bad]])).toMatchObject([{ value: bad }]);
      expect(await database.stored()).toEqual(rows);
    });

    test("a row that fails a view's check is dead-lettered alone", async () => {
      await database.query('create table seen (id integer primary key)');
      await database.query(
        'create view positive as select * from seen where id > 0 with check option',
      );
      await load(database.db, [items(3)], { onError: 'skip' }, 'positive');
      expect(await idsIn(database.db, 'seen')).toEqual([1, 2]);
    });

    test('a write waits for a delete of its key that has not yet committed', async () => {
      await database.create('id integer primary key, v integer');
      await database.load([[drop({ id: 0, v: 0 })]], VERSIONED);
      const waits = {
        postgres: 'select 1 from pg_locks where not granted',
        mysql:
          "show global status where variable_name = 'Innodb_row_lock_current_waits' and value > 0",
      }[database.dialect];
      let late;
      const log = async ({ query: { sql } }) => {
        if (late || !/^delete from .items. /.test(sql)) return;
        late = load(database.db, [[put({ id: 1, v: 1 })]], VERSIONED);
        await vi.waitUntil(async () => (await database.query(waits)).length, { timeout: 200_000 });
      };
      await load(connect(database, {}, { log }), [[drop({ id: 1, v: 2 })]], VERSIONED);
      expect(await late).toBeDefined();
      expect(await database.stored()).toEqual([]);
    });

    test('withSchema and CamelCasePlugin apply, and odd names stay text', async () => {
      await database.query('create schema shop');
      const db = database.db.withSchema('shop').withPlugin(new CamelCasePlugin());
      const odd = 'a "b" `c`? $1';
      const table = db.schema.createTable('orderLines').addColumn('v', 'integer');
      await table
        .addColumn('lineId', 'integer', (id) => id.primaryKey())
        .addColumn(odd, 'text')
        .execute();
      const events = items(100).map(({ id }) => put({ lineId: id, v: 1, [odd]: odd }));
      const options = { ...VERSIONED, upsertOn: ['lineId'] };
      await load(db, [events, [drop(events[0].row)], events], options, 'orderLines');
      const stored = await database.query('select * from shop.order_lines order by line_id');
      expect(stored).toHaveLength(99);
      expect(stored[0]).toEqual({ line_id: 1, v: 1, [odd]: odd });
      expect(await database.query('select * from shop.order_lines_tombstones')).toHaveLength(1);
    });
  });
}

export function describeOutages(database) {
  /** Loads rows, with `trouble` between the first insert and its commit. Gives the retries. */
  async function loadThrough(db, trouble, options) {
    await database.create(COLUMNS);
    const troubled = onInsert(db, vi.fn().mockImplementationOnce(trouble));
    const { stages } = await load(troubled, [items(3)], { onError: 'skip', ...options });
    expect(await idsIn(connect(database))).toEqual([0, 1, 2]);
    return stages.at(-1).retried;
  }

  async function behindProxy() {
    const proxy = await startProxy(database.server);
    onTestFinished(proxy.stop);
    return { proxy, db: connect(database, { port: proxy.port }) };
  }

  describe('an outage', () => {
    test('a cut connection is retried', async () => {
      const { proxy, db } = await behindProxy();
      expect(await loadThrough(db, proxy.cut)).toBeGreaterThan(0);
    });

    test('a commit whose reply is lost is not made twice', async () => {
      await database.create('id integer');
      let [hasWritten, losses] = [false, 0];
      function log({ query: { sql } }) {
        if (sql !== 'commit' || !hasWritten) return void (hasWritten ||= IS_LAST.test(sql));
        hasWritten = false;
        if (++losses <= 3) throw lostReply();
      }
      await load(connect(database, {}, { log }), [[{ id: 0 }], [{ id: 1 }], [{ id: 2 }]]);
      expect([await idsIn(database.db), losses]).toEqual([[0, 1, 2], 3]);
    });

    test('a commit that never reached the server is made again', async () => {
      await database.create('id integer');
      const proxy = await startProxy(database.server);
      onTestFinished(proxy.stop);
      let writes = 0;
      const log = ({ query: { sql } }) =>
        IS_LAST.test(sql) && ++writes === 2 ? proxy.cut() : undefined;
      await load(connect(database, { port: proxy.port }, { log }), [[{ id: 0 }], [{ id: 1 }]]);
      expect(await idsIn(database.db)).toEqual([0, 1]);
      expect(writes).toBe(3);
    });

    test('a commit of unknown fate fails the run, and is not repeated on a guess', async () => {
      await database.create('id integer');
      let hasWritten = false;
      function log({ query: { sql } }) {
        hasWritten ||= IS_LAST.test(sql);
        if (!hasWritten || !/^commit|as status/.test(sql)) return;
        throw lostReply();
      }
      const loading = load(connect(database, {}, { log }), [items(1)], { retry: { attempts: 2 } });
      await expect(loading).rejects.toThrow('cannot say if it went through');
      expect(await idsIn(database.db)).toEqual([0]);
    });

    test('nor is a dead letter', async () => {
      let hasWritten = false;
      function log({ query: { sql } }) {
        hasWritten ||= IS_LAST.test(sql);
        if (hasWritten && /^commit|as status/.test(sql)) throw lostReply();
      }
      const retry = { attempts: 2 };
      const keep = deadLetterTable(connect(database, {}, { log }), 'unsure_letters', { retry });
      const letter = { value: 1, error: new Error('bad'), stage: 's', attempts: 1 };
      await expect(keep(letter)).rejects.toThrow('cannot say if it went through');
      expect(await query(database.db, 'select stage from unsure_letters')).toHaveLength(1);
    });

    test('a silent connection is given up after timeoutMs', async () => {
      await database.create(COLUMNS);
      const { proxy, db } = await behindProxy();
      await load(db, [items(1)]);
      proxy.freeze();
      await load(db, [items(2)], { upsertOn: ['id'], timeoutMs: 500 });
      expect(await idsIn(db)).toEqual([0, 1]);
    });

    test('so is a silent connection of deadLetterTable', async () => {
      const { proxy, db } = await behindProxy();
      const keep = deadLetterTable(db, 'late_letters', { timeoutMs: 1000 });
      await keep({ value: 1, error: new Error('bad'), stage: 's', attempts: 1 });
      proxy.freeze();
      await keep({ value: 2, error: new Error('bad'), stage: 's', attempts: 1 });
      const letters = await db.selectFrom('late_letters').select('value').execute();
      expect(letters).toContainEqual({ value: '2' });
    });

    test('a connection that takes no more writes is replaced, as after a failover', async () => {
      await database.create(COLUMNS);
      const db = connect(database, { max: 1, connectionLimit: 1 });
      const demotion = {
        postgres: 'set default_transaction_read_only = on',
        mysql: 'set session transaction read only',
      }[database.dialect];
      await query(db, demotion);
      await load(db, [items(1)], { retry: { attempts: 2 } });
      expect(await idsIn(db)).toEqual([0]);

      const checkpoint = checkpointTable(db, 'failover');
      await checkpoint.load();
      await query(db, demotion);
      await expect(checkpoint.save('1')).rejects.toThrow(/read.only/i);
      await checkpoint.save('2');
    });

    test("a statement that the server's own timeout ends is retried", async () => {
      await database.create(COLUMNS);
      const db = connect(database, { max: 1, connectionLimit: 1 });
      const impatience = {
        postgres: 'set statement_timeout = 500',
        mysql: 'set innodb_lock_wait_timeout = 1',
        mariadb: 'set max_statement_time = 0.5',
      }[database.system];
      await query(db, impatience);
      const other = await database.db.startTransaction().execute();
      await query(other, 'insert into items (id) values (0)');
      const loading = start(pull([items(1)]).pipe(toSql(db, 'items')));
      const isRetried = () => loading.stats().stages.at(-1).retried > 0;
      await Promise.race([loading.done, vi.waitUntil(isRetried, 200_000)]).finally(() =>
        other.rollback().execute(),
      );
      await loading.done;
      expect(await idsIn(db)).toEqual([0]);
    });

    test('a deadlock is retried', async () => {
      await database.create(COLUMNS);
      const other = await database.db.startTransaction().execute();
      // MariaDB sacrifices the smaller transaction, and PostgreSQL the one that notices.
      if (database.system === 'postgres') await query(other, "set local deadlock_timeout = '1h'");
      await other.insertInto('items').values(items(50).slice(1)).execute();
      let crossing;
      const cross = vi.fn().mockImplementationOnce(() => {
        const insert = query(other, 'insert into items (id) values (0)');
        crossing = insert.then(() => other.commit().execute());
      });
      const rows = [
        { id: 0, n: 7 },
        { id: 1, name: 'b' },
      ];
      const { stages } = await load(onInsert(database.db, cross), [rows], { upsertOn: ['id'] });
      await crossing;
      expect(stages.at(-1).retried).toBeGreaterThan(0);
      expect((await database.stored()).slice(0, 2)).toMatchObject(rows);
    });

    test.each([
      ['a missing table', 'gone', { id: 1 }, {}],
      ['a missing column', 'items', { id: 1, gone: 1 }, {}],
      ['a key without an index', 'items', { id: 1, n: 1 }, { upsertOn: ['n'] }],
    ])('%s fails the run, whatever onError says', async (_, table, row, options) => {
      await database.create(COLUMNS);
      const loading = load(database.db, [[row]], { ...options, onError: 'skip' }, table);
      await expect(loading).rejects.toThrow(/gone|unique/);
    });

    test('a tombstone table that refuses claims fails the run, and blames no row', async () => {
      await database.create('id integer primary key, v integer');
      await database.query(`create table items_tombstones (id integer primary key,
        v integer not null, sluice_format integer, sluice_deleted_at text)`);
      const loading = database.load([[put({ id: 1, v: 1 })]], VERSIONED);
      await expect(loading).rejects.toThrow('must allow null');
    });

    test('a restart is retried', async () => {
      expect(await loadThrough(connect(database), database.server.restart)).toBeGreaterThan(0);
    });

    test('one that lasts fails the run, and a dead letter waits for its end', async () => {
      const db = connect(database);
      await database.server.kill();
      const [ack, onError] = [vi.fn(), vi.fn()];
      const write = toSql(db, 'items', { onError, retry: { attempts: 3, delayMs: 1 } });
      await expect(run(pull([items(4)], { ack }).pipe(write))).rejects.toThrow('ECONNREFUSED');
      expect([ack.mock.calls, onError.mock.calls]).toEqual([[], []]);
      const letter = { value: 1, error: 'no', stage: 'parse', attempts: 1 };
      await Promise.all([deadLetterTable(db, 'late')(letter), database.server.start()]);
      expect(await query(db, 'select value from late')).toEqual([{ value: '1' }]);
    });
  });
}
