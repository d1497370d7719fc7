import pg from 'pg';
import { run, sink } from 'rx-sluice';
import { dropPostgresSlot, readPostgresChanges } from 'rx-sluice/postgres';
import { sqlState } from 'rx-sluice/sql';
import { describe, expect, it, onTestFinished } from 'vitest';
import { embedded, eventually, started } from '../../support/exact.js';
import { deferred, never } from '../../support/flow.js';
import { startPostgres } from '../../support/servers/index.js';
import { brief, following } from './support.js';

export function slotCases(rig) {
  describe('the slot', () => {
    async function noteOf(t) {
      const [{ comment }] = await t.sql(`select obj_description(oid, 'pg_publication') as comment
      from pg_publication where pubname = '$t'`);
      return JSON.parse(comment.slice('rx-sluice '.length));
    }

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
      started(
        t.source({ retry: { delayMs: 600_000 } }).pipe(sink(() => (stall.resolve(), never()))),
      );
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
      const db = await embedded();
      const stored = (name = 'run') => ({ state: sqlState(db, name) });
      await t.sync();
      await t.sql('insert into $t values (2, 0)');
      await t.sync({}, stored());
      await expect(t.sync({}, stored('empty'))).rejects.toThrow('The store lacks changes');
      for (let runs = 0; runs < 2; runs++) {
        await t.sql('create table $t_other (); drop table $t_other');
        await t.sync({}, stored());
      }
      await t.sql('insert into $t values (3, 0)');
      await t.sync();
      await expect(t.sync({}, stored())).rejects.toThrow('The store lacks changes');
    });

    it('gives up no change of a store before its comment has that change', async () => {
      const t = await rig.table();
      await t.read();
      const { seen } = following(t.source(), { state: sqlState(await embedded(), 'run') });
      await t.sql('insert into $t values (1, 0)');
      await eventually(() => seen).toHaveLength(1);
      const lsn = seen[0].position.replace(/^(.{8})(.{8}).*/, '$1/$2');
      const passed = `select from pg_replication_slots where slot_name = '$t' and confirmed_flush_lsn > '${lsn}'`;
      await eventually(() => t.sql(passed)).toHaveLength(1);
      const { isStored, finished } = await noteOf(t);
      expect([isStored, finished >= seen[0].position]).toEqual([true, true]);
    });

    it('opens a comment of version 1', async () => {
      const t = await rig.table();
      await t.read();
      const old = { ...(await noteOf(t)), version: 1, isStored: undefined, layouts: undefined };
      await t.sql(`comment on publication $t is 'rx-sluice ${JSON.stringify(old)}';
      insert into $t values (1, 0)`);
      expect(brief(await t.read())).toEqual(['create 1']);
      expect((await noteOf(t)).version).toBe(2);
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
        `create publication $t; comment on publication $t is 'rx-sluice {"version":3,"tables":{}}'`,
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
}
