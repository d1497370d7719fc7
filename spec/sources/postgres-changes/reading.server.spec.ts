import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { sql } from 'kysely';
import pg from 'pg';
import { run, sink } from 'rx-sluice';
import { dropPostgresSlot, readPostgresChanges } from 'rx-sluice/postgres';
import { readSql, sqlState, toSql } from 'rx-sluice/sql';
import { describe, expect, it, onTestFinished } from 'vitest';
import { silentLog } from '../../../lib/base/log.js';
import { embedded, eventually, started } from '../../support/exact.js';
import { deferred, never } from '../../support/flow.js';
import { prepareJob, runJob } from '../../support/jobs.js';
import { startPostgres } from '../../support/servers/index.js';
import { brief, copyTo, LARGE, usePostgres } from './support.js';

const rig = usePostgres();

function following(source, options = {}) {
  const seen = [];
  return { seen, run: started(source.pipe(sink((batch) => void seen.push(...batch))), options) };
}

async function connected() {
  const client = new pg.Client(rig.config);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

describe('changes', () => {
  it('begin with the snapshot, and come once and in order', async () => {
    const t = await rig.table(undefined, 'insert into $t values (2, 0), (1, 0)');
    const first = await t.read();
    await t.sql(`insert into $t values (3, 0); update $t set n = 1 where id = 1;
      delete from $t where id = 2; update $t set id = 4 where id = 3`);
    await t.sql('begin; insert into $t values (9, 0); rollback');
    const changes = [...first, ...(await t.read())];
    expect(changes.map(({ op, table, row, before }) => [op, table, row, before])).toEqual([
      ['create', t.name, { id: 1, n: 0 }, undefined],
      ['create', t.name, { id: 2, n: 0 }, undefined],
      ['create', t.name, { id: 3, n: 0 }, undefined],
      ['update', t.name, { id: 1, n: 1 }, undefined],
      ['delete', t.name, { id: 2 }, { id: 2 }],
      ['delete', t.name, { id: 3 }, { id: 3 }],
      ['create', t.name, { id: 4, n: 0 }, undefined],
    ]);
    const positions = changes.map(({ position }) => position);
    expect([...new Set(positions)].toSorted()).toEqual(positions);
    expect(await t.read()).toEqual([]);
  });

  it("of a table that is no longer read are not taken for a detached partition's", async () => {
    const [t, parted] = [await rig.table(), 'orders_in_parts'];
    await rig.query(`create table ${parted} (id int primary key, n int) partition by hash (id);
      create table ${parted}_0 partition of ${parted} for values with (modulus 1, remainder 0)`);
    await t.read({ tables: [t.name, parted] });
    await t.sql(`insert into $t values (1, 0); insert into ${parted} values (2, 0)`);
    await t.sql(`alter publication ${t.name} drop table $t`);
    expect((await t.read({ tables: [parted] })).map(({ row }) => row.id)).toEqual([2]);
  });

  it('have the old row with REPLICA IDENTITY FULL, which is the key of a table with no other', async () => {
    const full = 'alter table $t replica identity full; insert into $t values (1, 0)';
    const [keyed, keyless] = [
      await rig.table(undefined, full),
      await rig.table('id int, n int', full),
    ];
    const changed = async (t) => {
      expect(await t.read({ snapshot: false })).toEqual([]);
      await t.sql('update $t set n = 1');
      return (await t.read()).map(({ op, row, before }) => [op, row.n, before?.n]);
    };
    expect(await changed(keyed)).toEqual([['update', 1, 0]]);
    expect(await changed(keyless)).toEqual([
      ['delete', 0, 0],
      ['create', 1, undefined],
    ]);
  });

  it('wait for a transaction that is open when the slot is made, beyond the timeout', async () => {
    const t = await rig.table();
    const writer = await connected();
    await writer.query(`begin; insert into ${t.name} values (1, 0)`);
    const { seen } = following(t.source({ timeoutMs: 1000 }));
    const waiting = `select from pg_stat_activity
      where backend_type = 'walsender' and now() - query_start > '1.6 s'`;
    await eventually(() => rig.query(waiting)).toHaveLength(1);
    await writer.query('commit');
    await eventually(() => brief(seen)).toEqual(['create 1']);
  });

  it('take names as they are spelled, and a table that is added later', async () => {
    const t = await rig.table(undefined, 'insert into $t values (1, 0)');
    const odd = `Odd's.a "b\\; --`;
    const id = `"Odd's"."a ""b\\; --"`;
    await rig.query(`create schema "Odd's"; create table ${id} (id text primary key, "__proto__" int);
      insert into ${id} values ('''\\', 1); create table heir () inherits (${t.name})`);
    await t.read();
    await t.sql('insert into $t values (2, 0); insert into heir values (3, 0)');
    const changes = await t.read({ tables: [t.name, odd] });
    expect(changes.map(({ table, row }) => [table, Object.entries(row).flat()])).toEqual([
      [t.name, ['id', 2, 'n', 0]],
      [odd, ['id', "'\\", '__proto__', 1]],
    ]);
    await expect(t.read()).rejects.toThrow(`ALTER PUBLICATION "${t.name}" DROP TABLE ${id};`);
  });

  it('go to onError with their place, if decode or a parser fails', async () => {
    const t = await rig.table(undefined, 'insert into $t values (1, 0), (2, 13), (3, 0)');
    const parse = (text) => (text === '13' ? JSON.parse('unlucky') : Number(text));
    const config = {
      ...rig.config,
      types: { getTypeParser: (id) => (id === 23 ? parse : String) },
    };
    await expect(t.read({}, config)).rejects.toThrow(/the create in t\d+ at \S+ cannot be parsed/);
    const letters = [];
    const decode = ({ row }) => (row.id === 3 ? JSON.parse('three') : row.id);
    const onError = ({ value }) => void letters.push(value.row);
    expect(await t.read({ decode, onError }, config)).toEqual([1]);
    expect(letters).toEqual([
      { id: '2', n: '13' },
      { id: 3, n: 0 },
    ]);
  });
});

describe('values', () => {
  const SAMPLES = [
    ['bigint', '9007199254740993'],
    ['numeric', '12345678901234567890.1230'],
    ['numeric[]', '{0.12345678901234567890,NULL}'],
    ['float8', '0.30000000000000004'],
    ['real', 'NaN'],
    ['boolean', 'f'],
    ['text', 'é 😀 \\ "'],
    ['bytea', '\\x00ff'],
    ['date', '0044-03-15 BC'],
    ['timestamp', '2024-03-04 09:30:00.123456'],
    ['timestamptz', '2024-03-04 09:30:00.000001+02'],
    ['timestamptz', 'infinity'],
    ['interval', '1 mon 00:00:00.000001'],
    ['tstzrange', '[2024-01-01 00:00+01,)'],
    ['json', '{"a":  12345678901234567890}'],
    ['jsonb', 'null'],
    ['jsonb', '"text"'],
    ['int[]', '[0:1]={1,2}'],
    ['point', '(1.5,2)'],
    ['mood', 'sad'],
    ['late', '2024-03-04 09:30:00.12+00'],
  ];

  it('are those of readSql, whatever the styles of the session, and make an exact copy', async () => {
    await rig.query(`create type mood as enum ('sad'); create domain moment as timestamptz(2);
      create domain late as moment`);
    const columns = SAMPLES.map(([type], at) => `c${at} ${type}`);
    const values = SAMPLES.map(([, text]) => `'${text}'`).join();
    const t = await rig.table(
      `id int primary key, ${columns}`,
      `insert into $t values (1, ${values})`,
    );
    const options =
      '-c DateStyle=German -c IntervalStyle=iso_8601 -c extra_float_digits=-3 ' +
      '-c bytea_output=escape -c TimeZone=Asia/Kathmandu -c statement_timeout=60000';
    const seen = [];
    const copy = () =>
      run(
        t.source({ follow: false }, { ...rig.config, options }).pipe(
          copyTo(rig.db, t.copy),
          sink((batch) => void seen.push(...batch.map(({ row }) => row))),
        ),
      );
    await copy();
    await t.sql(`insert into $t values (2, ${values}); insert into $t values (3)`);
    await copy();
    const read = [];
    const all = sql`select * from ${sql.id(t.name)} order by id`;
    await run(readSql(rig.db, all).pipe(sink((rows) => void read.push(...rows))));
    expect(seen).toStrictEqual(read);
    expect(await t.differences()).toEqual([]);
  });
});

describe('a large value that an update leaves alone', () => {
  const withLarge = () =>
    rig.table(
      'id int primary key, n int, body text not null',
      `insert into $t values (1, 0, ${LARGE}); insert into $t values (2, 0, ${LARGE})`,
    );

  it('is left out, unless it is logged or asked for', async () => {
    const t = await withLarge();
    const [{ row }] = await t.read();
    const updated = async (options = {}) => {
      await t.sql('update $t set n = 1 where id = 1');
      return (await t.read(options))[0].row;
    };
    expect(await updated()).toStrictEqual({ id: 1, n: 1 });
    expect(await updated({ wholeRows: true })).toEqual({ ...row, n: 1 });
    await t.sql('alter table $t replica identity full');
    expect(await updated()).toEqual({ ...row, n: 1 });
  });

  it('stays in the copy, and moves with its key, however often that changes', async () => {
    const t = await withLarge();
    await t.sync();
    await t.sql(`update $t set n = 1; update $t set id = 3 where id = 1; update $t set n = 2;
      update $t set id = 4 where id = 3; update $t set id = 1 where id = 2`);
    await t.sync();
    expect(await t.differences()).toEqual([]);
    await t.sql(
      'update $t set id = 5 where id = 4; update $t set n = 3; delete from $t where id = 5',
    );
    await t.sync({ batchSize: 1 });
    expect(await t.differences()).toEqual([]);
  });

  it.each(['body', 'id'])(
    'is found though the column %s has been renamed since',
    async (column) => {
      const t = await withLarge();
      const [{ row }] = await t.read();
      await t.sql(`update $t set id = 3 where id = 1; alter table $t rename ${column} to other`);
      expect((await t.read())[1].row).toEqual({ ...row, id: 3 });
    },
  );

  it('does not stop a copy that gets the update again, after the delete', async () => {
    const t = await withLarge();
    await t.sync();
    await t.sql(
      'update $t set n = 1; delete from $t where id = 1; delete from $t_copy where id = 1',
    );
    const own = { upsertOn: ['id'], operation: (c) => c.op, row: (c) => ({ ...c.row }) };
    await run(t.source({ follow: false }).pipe(toSql(rig.db, t.copy, own)));
    expect(await t.differences()).toEqual([]);
  });

  it('is read only once its commit can be seen', async () => {
    const t = await withLarge();
    await t.sync();
    const writer = await connected();
    const standbys = async (names) => {
      await rig.query(`alter system set synchronous_standby_names = '${names}'`);
      await rig.query('select pg_reload_conf()');
    };
    await rig.query('checkpoint');
    await standbys('absent');
    onTestFinished(() => standbys(''));
    await eventually(
      async () => (await writer.query('show synchronous_standby_names')).rows[0],
    ).toEqual({ synchronous_standby_names: 'absent' });
    // The checkpointer is the one that turns the waiting on.
    await rig.query('checkpoint');
    const moved = writer.query(`update ${t.name} set id = 3 where id = 1`);
    const options = '-c synchronous_commit=local';
    const { seen } = following(t.source({}, { ...rig.config, options }));
    const polling = `select from pg_stat_activity where query = 'select pg_current_snapshot()'`;
    await eventually(() => rig.query(polling)).toHaveLength(1);
    await standbys('');
    await moved;
    await eventually(() => seen[1]?.row.body?.length).toBe(6400);
  });
});

describe('TRUNCATE', () => {
  it('fails the run once all before it is finished, and goes on as onTruncate says', async () => {
    const t = await rig.table();
    await t.sync();
    await t.sql('insert into $t values (1, 0); truncate $t; insert into $t values (2, 0)');
    await expect(t.sync({ flushMs: null })).rejects.toThrow(/emptied by TRUNCATE.*onTruncate/);
    expect(await t.sql('select id from $t_copy')).toEqual([{ id: 1 }]);
    await t.sync({ onTruncate: (table) => rig.query(`delete from ${table}_copy`) });
    expect(await t.differences()).toEqual([]);
    await t.sql('truncate $t; insert into $t values (3, 0)');
    expect(brief(await t.read({ onTruncate: 'skip' }))).toEqual(['create 3']);
  });

  it('comes between two commits of a store', async () => {
    const t = await rig.table(undefined, 'insert into $t values (1, 0)');
    const state = sqlState(rig.db, t.name);
    await t.sync({}, { state });
    await t.sql('insert into $t values (2, 0); truncate $t; insert into $t values (3, 0)');
    await t.sync({ onTruncate: () => t.sql('delete from $t_copy') }, { state });
    expect(await t.differences()).toEqual([]);
  });
});

describe('a table that changes', () => {
  it('gives each change with the columns of its time, and says so', async () => {
    const t = await rig.table();
    const warnings = [];
    const { seen } = following(t.source(), {
      log: { ...silentLog, warn: (text) => warnings.push(text) },
    });
    await t.sql('insert into $t values (1, 0)');
    await eventually(() => seen).toHaveLength(1);
    await t.sql(`alter table $t drop n, add note text; insert into $t values (2, 'a');
      alter table $t alter note type int using 0; insert into $t values (3, 7)`);
    await eventually(() => seen.map(({ row }) => row)).toEqual([
      { id: 1, n: 0 },
      { id: 2, note: 'a' },
      { id: 3, note: 7 },
    ]);
    expect(warnings).toContainEqual(expect.stringContaining('now have the columns id, note'));
    expect(warnings).toContainEqual(expect.stringContaining('has a new type for note'));
  });

  it('fails the run if it is dropped and made again', async () => {
    const t = await rig.table();
    await t.read();
    const { run } = following(t.source({ timeoutMs: 1000 }));
    await eventually(async () => (await t.slot()).active).toBe(true);
    await t.sql('drop table $t; create table $t (id int primary key)');
    await expect(run.done).rejects.toThrow(/was dropped.*To start over/);
    await expect(t.read()).rejects.toThrow(/was dropped.*To start over/);
  });

  it('leaves a generated column to the copy', async () => {
    const t = await rig.table(
      'id int primary key, twice int generated always as (2 * id) stored',
      'insert into $t values (1)',
    );
    await t.sync();
    await t.sql('insert into $t values (2)');
    await t.sync();
    expect(await t.differences()).toEqual([]);
  });
});

describe('a partitioned table', () => {
  async function partitioned() {
    const t = await rig.table();
    await t.sql(`drop table $t; create table $t (id int primary key, n int) partition by range (id);
      create table $t_low partition of $t for values from (0) to (10);
      create table $t_high (n int, id int not null);
      alter table $t attach partition $t_high for values from (10) to (20);
      insert into $t values (1, 5), (11, 6)`);
    await t.sync();
    return t;
  }

  it('is one table, with rows that move and partitions that come later', async () => {
    const t = await partitioned();
    const run = started(t.source().pipe(copyTo(rig.db, t.copy)));
    await t.sql('update $t set id = 12 where id = 1');
    await eventually(t.differences).toEqual([]);
    await t.sql('create table $t_rest partition of $t default; insert into $t values (30, 7)');
    await eventually(t.differences).toEqual([]);
    await run.drain();
    await t.sql('insert into $t values (31, 8); drop table $t_rest');
    expect(
      (await t.read({ onPartitionChange: 'skip' })).map(({ table, row }) => [table, row]),
    ).toEqual([[t.name, { id: 31, n: 8 }]]);
  });

  const MAKE = 'create table $t_new (like $t)';
  const FILL = 'insert into $t_new values (25, 0)';
  const ATTACH = 'alter table $t attach partition $t_new for values from (20) to (30)';

  it.each([
    [['alter table $t detach partition $t_high'], /detached or dropped/],
    [['drop table $t_high'], /detached or dropped/],
    [[MAKE, FILL, ATTACH], /_new was attached to \S+ with rows/],
    [[`${MAKE}; ${FILL}; ${ATTACH}`], /_new was attached to \S+ with rows/],
  ])('fails once earlier changes are finished, after %j', async (statements, says) => {
    const t = await partitioned();
    await t.sql('update $t set n = 7');
    for (const statement of statements) await t.sql(statement);
    for (let runs = 0; runs < 2; runs++)
      await expect(t.sync({ flushMs: null })).rejects.toThrow(says);
    expect(await t.sql('select n from $t_copy')).toEqual([{ n: 7 }, { n: 7 }]);
    expect(await t.read({ onPartitionChange: 'skip' })).toEqual([]);
    expect(await t.read()).toEqual([]);
  });

  it.each([[[MAKE, ATTACH, FILL]], [[`${MAKE}; ${ATTACH}; ${FILL}`]]])(
    'reads a partition that was empty when it was attached: %j',
    async (statements) => {
      const t = await partitioned();
      for (const statement of statements) await t.sql(statement);
      await t.sync();
      expect(await t.differences()).toEqual([]);
    },
  );

  it('notices a partition that goes while it runs', async () => {
    const t = await partitioned();
    const { run, seen } = following(t.source({ timeoutMs: 1000 }));
    await t.sql('update $t set n = 7');
    await eventually(() => seen).toHaveLength(2);
    await t.sql('alter table $t detach partition $t_high');
    await expect(run.done).rejects.toThrow("set onPartitionChange to 'skip'");
  });

  it('tells a TRUNCATE of all from one of a partition', async () => {
    const t = await partitioned();
    const emptied = [];
    await t.sql('truncate $t; truncate $t_low');
    await expect(t.read({ onTruncate: (table) => emptied.push(table) })).rejects.toThrow(
      `The partition public.${t.name}_low of public.${t.name} was emptied`,
    );
    expect(emptied).toEqual([t.name]);
  });
});

describe('the slot', () => {
  it('advances while only other tables change, with no commit of the store', async () => {
    const t = await rig.table(undefined, 'insert into $t values (1, 0)');
    const { seen } = following(t.source(), { state: sqlState(await embedded(), 'idle') });
    await eventually(() => seen).toHaveLength(1);
    await t.sql('insert into $t_copy select generate_series(1, 1000)');
    const [{ lsn }] = await rig.query('select pg_current_wal_flush_lsn() as lsn');
    const passed = `select from pg_replication_slots where slot_name = '$t' and confirmed_flush_lsn >= '${lsn}'`;
    await eventually(() => t.sql(passed)).toHaveLength(1);
  });

  it('is kept, and its lag told, while the pipeline stalls in a large transaction', async () => {
    const t = await rig.table('id int primary key, note text');
    await t.read();
    await t.sql(`insert into $t select generate_series(1, 30000), repeat('x', 1000)`);
    const [stall, gate] = [deferred(), deferred()];
    let count = 0;
    const write = (batch) => (stall.resolve(), (count += batch.length), gate.promise);
    const run = started(t.source({ batchSize: 100, timeoutMs: 8000 }).pipe(sink(write)));
    await stall.promise;
    const sender = `select pid, reply_time::text from pg_stat_replication join pg_stat_activity using (pid)
      where wait_event = 'WalSenderWriteData' and pid = ${(await t.slot()).active_pid}`;
    const replies = new Set();
    await eventually(async () => {
      for (const { reply_time } of await rig.query(sender)) replies.add(reply_time);
      return replies.size;
    }).toBeGreaterThan(1);
    const lag = () => run.stats().stages[0].lag;
    await eventually(lag).toBeGreaterThan(15_000);
    expect(lag()).toBeLessThan(60_000);
    gate.resolve();
    await eventually(() => count).toBe(30_000);
    await eventually(lag).toBe(0);
  });

  it('is let go of with any of its connections, so that a stalled run holds up no shutdown', async () => {
    const t = await rig.table();
    await t.read();
    await t.sql('insert into $t values (1, 0)');
    const stall = deferred();
    started(t.source({ retry: { delayMs: 600_000 } }).pipe(sink(() => (stall.resolve(), never()))));
    await stall.promise;
    await rig.query(`select pg_terminate_backend(pid) from pg_locks where locktype = 'advisory'`);
    await eventually(async () => (await t.slot()).active).toBe(false);
  });

  it('has one reader, and the next takes over', async () => {
    const t = await rig.table(undefined, 'insert into $t values (1, 0)');
    const first = following(t.source());
    await eventually(() => first.seen).toHaveLength(1);
    await expect(t.read({ retry: { attempts: 1 } })).rejects.toThrow('in use by another reader');
    const second = following(t.source({ retry: { delayMs: 10, maxDelayMs: 50 } }));
    await first.run.drain();
    await t.sql('insert into $t values (2, 0)');
    await eventually(() => brief(second.seen)).toEqual(['create 2']);
  });

  it('is dropped with its publication, and then begins anew, but not under an old store', async () => {
    const t = await rig.table(undefined, 'insert into $t values (1, 0)');
    const state = sqlState(rig.db, t.name);
    await t.sync({}, { state });
    expect(await dropPostgresSlot(rig.config, t.name)).toBe(true);
    expect(await dropPostgresSlot(rig.config, t.name)).toBe(false);
    await expect(t.sync({}, { state })).rejects.toThrow('give the slot a new name');
    expect(await t.made()).toEqual([]);
    expect(brief(await t.read())).toEqual(['create 1']);
  });

  it('is refused to a store that lacks changes, but not to one that it has passed while idle', async () => {
    const t = await rig.table(undefined, 'insert into $t values (1, 0)');
    const [backup, state] = [sqlState(rig.db, `${t.name}_backup`), sqlState(rig.db, t.name)];
    await t.sync({}, { state: backup });
    await t.sql('insert into $t values (2, 0)');
    for (let runs = 0; runs < 3; runs++) {
      await t.sync({}, { state });
      await t.sql('create table $t_other (); drop table $t_other');
    }
    await expect(t.sync({}, { state: backup })).rejects.toThrow('The store lacks changes');
  });

  it('is taken over by a reader that began to wait before the last commits of their store', async () => {
    const t = await rig.table(undefined, 'insert into $t values (1, 0)');
    const stored = () => ({ state: sqlState(rig.db, t.name) });
    await t.sync({}, stored());
    const first = following(t.source(), stored());
    await eventually(async () => (await t.slot()).active).toBe(true);
    const waiting = deferred();
    const retry = { delayMs: 10, maxDelayMs: 50, when: () => (waiting.resolve(), true) };
    const second = following(t.source({ retry }), stored());
    await waiting.promise;
    await t.sql('insert into $t values (2, 0)');
    await eventually(() => first.seen).toHaveLength(1);
    await first.run.drain();
    await t.sql('insert into $t values (3, 0)');
    await eventually(() => brief(second.seen)).toEqual(['create 3']);
    await second.run.drain();
  });

  const cureOf = async (reading, says) => {
    const { message } = await reading.then(
      () => ({ message: 'no error' }),
      (error) => error,
    );
    expect(message).toMatch(says);
    return /run: (.*)/i.exec(message)[1];
  };

  it('is not made again once it is lost, and the error has the cure', async () => {
    const t = await rig.table(undefined, 'insert into $t values (1, 0)');
    await t.read();
    await t.sql(`select pg_drop_replication_slot('$t')`);
    await rig.query(await cureOf(t.read(), 'is gone'));
    expect(brief(await t.read())).toEqual(['create 1']);
  });

  it.each([
    ['no key', 'alter table $t drop constraint $t_pkey', /REPLICA IDENTITY FULL/],
    ['an identity of nothing', 'alter table $t replica identity nothing', /no replica identity/],
    ['no log', 'alter table $t set unlogged', /SET LOGGED/],
  ])('is not made for a table with %s, until the cure is run', async (_, fault, says) => {
    const t = await rig.table(undefined, `insert into $t values (1, 0); ${fault}`);
    const cure = await cureOf(t.read(), says);
    expect(await t.made()).toEqual([]);
    await rig.query(cure);
    expect(brief(await t.read())).toEqual(['create 1']);
  });

  it('names each right that a user lacks', async () => {
    const t = await rig.table(
      undefined,
      'insert into $t values (1, 0); create role reader login; alter table $t enable row level security',
    );
    const read = () => t.read({}, { ...rig.config, user: 'reader' });
    for (const says of [/GRANT SELECT/, /BYPASSRLS/, /REPLICATION/, /CREATE PUBLICATION/]) {
      const cure = await cureOf(read(), says);
      expect(await t.made()).toEqual([]);
      await rig.query(cure);
    }
    expect(brief(await read())).toEqual(['create 1']);
  });

  it.each([
    ['drop table $t', /There is no table/],
    ['drop table $t; create view $t as select 1', /is not a table/],
    ['alter table $t drop constraint $t_pkey, add primary key (id) deferrable', /is deferrable/],
    [`select pg_create_logical_replication_slot('$t', 'pgoutput')`, /made by something else/],
    [`create publication $t for table $t with (publish = 'insert')`, /options or a comment/],
    [
      `create publication $t; comment on publication $t is 'rx-sluice {"version":2}'`,
      /later release/,
    ],
  ])('is refused after: %s', async (fault, says) => {
    const t = await rig.table();
    await t.sql(fault);
    const before = await t.made();
    await expect(t.read()).rejects.toThrow(says);
    expect(await t.made()).toEqual(before);
  });

  it('is not made without wal_level=logical, and is not read once the server has given it up', async () => {
    const server = await startPostgres({ settings: { max_slot_wal_keep_size: 0 } });
    onTestFinished(server.stop);
    async function query(text) {
      const client = new pg.Client(server.config);
      await client.connect();
      return client.query(text).finally(() => client.end());
    }
    const read = () =>
      run(readPostgresChanges(server.config, { slot: 's', tables: ['t'], follow: false }));
    await query('create table t (id int primary key)');
    const { message } = await read().catch((error) => error);
    expect((await query('select from pg_publication')).rows).toEqual([]);
    await query(/ALTER SYSTEM SET wal_level = logical;/.exec(message)[0]);
    await server.restart();
    await read();
    for (const id of [1, 2]) await query(`insert into t values (${id}); select pg_switch_wal()`);
    await query('checkpoint');
    await query(await cureOf(read(), 'has given up the slot s'));
    await read();
  });
});

describe('a job', () => {
  const connections = () => ({ db: { type: 'postgresql', ...rig.config } });
  const inputOf = (t) => ({
    uses: 'postgres.read_changes',
    with: { connection: 'db', ...t.options, follow: false },
  });

  it.each([[undefined], [['n', 'at', 'body']]])(
    'keeps a copy, with the mapping %j',
    async (mapping) => {
      const t = await rig.table(
        'id bigint primary key, n numeric, at timestamptz, body text not null',
        `insert into $t select id, 0.10, now(), ${LARGE} from generate_series(1, 3) as id`,
      );
      const write = {
        connection: 'db',
        table: t.copy,
        keys: ['id'],
        opcode_field: '__$$opcode',
        mapping,
      };
      const job = { input: inputOf(t), steps: [{ uses: 'relational.write', with: write }] };
      const { written } = await runJob(job, { connections: connections() });
      expect(written[0]).toMatchObject({ id: 1, n: '0.10', __$$opcode: 'c', __$$table: t.name });
      await t.sql(`update $t set n = 2; delete from $t where id = 1;
      update $t set id = 9007199254740993 where id = 2`);
      const second = await runJob(job, { connections: connections() });
      expect(second.written.map((record) => record.__$$opcode).join('')).toBe('uuuddc');
      expect(await t.differences()).toEqual([]);
    },
  );

  it('makes no slot for a preview', async () => {
    const t = await rig.table(undefined, 'insert into $t values (1, 0)');
    const { job } = await prepareJob({ input: inputOf(t) }, { connections: connections() });
    expect(JSON.stringify(await job.preview())).toContain('"id":1,"n":0');
    expect(await t.made()).toEqual([]);
  });
});

it('runs the example', async () => {
  await rig.query(`create table orders (id int primary key, total numeric); insert into orders values (1, 5);
    create table orders_copy (like orders including all)`);
  const { host, port, user, database } = rig.config;
  const url = `postgres://${user}@${host}:${port}/${database}`;
  const start = (name) => {
    const child = spawn(
      process.execPath,
      ['--import', 'tsx', `docs/examples/postgres-changes/${name}.ts`],
      {
        env: { ...process.env, DATABASE_URL: url, COPY_URL: url },
        stdio: ['ignore', 'ignore', 'inherit'],
      },
    );
    onTestFinished(() => void child.kill('SIGKILL'));
    return { child, exited: once(child, 'exit') };
  };
  const { child, exited } = start('replica');
  const copied = expect.poll(() => rig.query('table orders_copy'), { timeout: 200_000 });
  await copied.toEqual([{ id: 1, total: '5' }]);
  await rig.query('truncate orders');
  await eventually(() => rig.query('table orders_copy')).toEqual([]);
  child.kill('SIGTERM');
  expect(await exited).toEqual([0, null]);
  expect(await start('drop').exited).toEqual([0, null]);
  expect(await rig.query(`select from pg_publication where pubname = 'orders_copy'`)).toEqual([]);
});
