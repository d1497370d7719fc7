import { inspect } from 'node:util';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { isMarkedAsJson } from '../../../../../../lib/io/values/json-fields.js';
import { SERVER_SYSTEMS } from '../../../../../support/databases.js';
import { useRedis } from '../../../../../support/redis.js';
import { startProxy } from '../../../../../support/servers/proxy.js';
import { historyCases } from './history-cases.js';
import { readingCases } from './reading-cases.js';
import { useDatabase } from './support.js';
import { writingCases } from './writing-cases.js';

const broker = useRedis();

describe.each(SERVER_SYSTEMS)('on %s', (system) => {
  const rig = useDatabase(system);
  const changed = (keys) => ({ connections: { db: { ...rig.connection, ...keys } } });
  writingCases(rig);
  historyCases(rig);
  readingCases(rig);

  it('reads and writes in a schema, with times as ISO text', async () => {
    await rig.sql('create schema other');
    await rig.sql('create table other.$t (day date, moment timestamp(6) null)');
    const input = [{ day: '2024-02-29', moment: '2024-02-29T01:02:03.456789' }];
    await rig.write({ schema: 'other', load_strategy: 'REPLACE' }, input);
    const moment = input[0].moment + (system === 'postgres' ? '' : '+00:00');
    expect(await rig.read({ schema: 'other', incremental: { column: 'moment' } })).toEqual([
      { ...input[0], moment },
    ]);
    expect(await rig.read({ schema: 'other', incremental: { column: 'moment' } })).toEqual([]);
  });

  it("looks up by an instant, and gives exact values, whatever the server's settings", async () => {
    const isPostgres = system === 'postgres';
    const [instant, timestamp] = isPostgres
      ? ['timestamptz', 'timestamp']
      : ['timestamp', 'datetime'];
    await rig.sql(`create table $t (at ${instant} null, utc ${timestamp}, f float4, doc json)`);
    await rig.sql(
      `insert into $t values ('2024-03-04 09:30', '2024-03-04 09:30', 1234567, 'null')`,
    );
    const options = '-c DateStyle=SQL,DMY -c extra_float_digits=0 -c TimeZone=Asia/Tokyo';
    if (!isPostgres) {
      await rig.sql("set global time_zone = '+09:00'");
      onTestFinished(() => rig.sql('set global time_zone = default'));
    }
    const more = changed(isPostgres ? { connect_args: { options } } : {});
    const row = {
      at: '2024-03-04T09:30:00+00:00',
      utc: '2024-03-04T09:30:00',
      f: 1234567,
      doc: null,
    };
    for (const condition of [
      'lookup.at = incoming.t',
      'incoming.t = lookup.at',
      'utc in (incoming.t)',
    ]) {
      const steps = [rig.use('lookup', { condition, fields: Object.keys(row) })];
      const [found] = (await rig.run({ steps }, { ...more, input: [{ t: row.at }] })).written;
      expect([{ ...found }, isMarkedAsJson(found, 'doc')]).toMatchObject([row, true]);
    }
  });

  it.each(['APPEND', 'REPLACE'])(
    'stores any value in a json column, by %s',
    async (load_strategy) => {
      const text = system === 'postgres' ? 'text' : 'longtext';
      await rig.sql(`create table $t (id integer primary key, was json, note ${text})`);
      await rig.sql('alter table $t rename column was to doc');
      const docs = ['plain', '007', [], 12, true, { a: 1 }, null];
      const input = docs.map((doc, id) => ({ id, doc, note: 'plain' }));
      await rig.write({ load_strategy }, [...input, { id: 9, doc: '{"a":1}' }]);
      expect(await rig.read()).toMatchObject([...input, { doc: { a: 1 } }]);
    },
  );

  if (system === 'postgres') {
    it("reads an array's elements as it reads single values", async () => {
      await rig.sql(`create table $t (ids bigint[], sums numeric[], days date[],
        moments timestamp[], docs jsonb[], place point)`);
      const row = {
        ids: [
          [1, 2n ** 60n + 1n],
          [null, 0],
        ],
        sums: ['0.10000000000000000001'],
        days: ['2024-02-29'],
        moments: ['2024-02-29T01:02:03.456789'],
        docs: [{ a: '"' }],
        place: '(1,2)',
      };
      await rig.write({}, [row]);
      expect(await rig.read()).toEqual([row]);
    });
  }

  it('fails in one line, without the password, if it is refused or finds no server', async () => {
    const gone = await startProxy(rig.server);
    await gone.stop();
    const tls = system === 'postgres' ? { sslmode: 'verify-full' } : { ssl_verify_cert: true };
    for (const keys of [{ database: 'nope' }, { port: gone.port }, { connect_args: tls }]) {
      const more = changed({ ...keys, password: 'hunter2' });
      const error = await rig.run({ input: rig.use('read') }, more).catch((thrown) => thrown);
      expect(error.message).toMatch(/^relational.read: Cannot connect to 'db' at [\d.:]+: .+$/);
      expect(inspect(error, { depth: 9 })).not.toContain('hunter2');
    }
  });

  it('refuses an argument that it does not know', async () => {
    const more = changed({ query_args: { ssl: 'on' } });
    await expect(rig.prepare({ input: rig.use('read') }, more)).rejects.toThrow(
      /ssl .* not one of/,
    );
  });

  it('upserts a stream through a lost connection, and closes on a silent server', async () => {
    await rig.sql('create table $t (id integer primary key, n integer check (n > 0))');
    await rig.sql('create table $t_names as select 1 as id, 7 as rank_');
    const proxy = await startProxy(rig.server);
    onTestFinished(proxy.stop);
    const { host, port } = broker.server;
    const add = (record) => broker.redis.xadd('events', '*', 'message', JSON.stringify(record));
    await add({ id: 1, n: 1 });
    const lookup = { table: `${rig.table}_names`, condition: 'lookup.id = incoming.id' };
    const { job, written } = await rig.prepare(
      {
        input: {
          uses: 'redis.read_stream',
          with: { connection: 'r', stream_name: 'events', flush_ms: 5 },
        },
        steps: [
          rig.use('lookup', lookup),
          rig.use(
            'write',
            { load_strategy: 'UPSERT', keys: ['id'] },
            { buffer: { size: 500, flush_ms: 20 } },
          ),
        ],
        dead_letter: { uses: 'redis.write_stream', with: { connection: 'r', stream_name: 'dead' } },
      },
      {
        connections: {
          ...changed({ port: proxy.port }).connections,
          r: { type: 'redis', host, port },
        },
      },
    );
    const run = await job.start();
    await vi.waitFor(() => expect(written).toEqual([{ id: 1, n: 1, rank_: 7 }]), 200_000);
    proxy.cut();
    for (const record of [{ id: 2, n: -1 }, 'no object', { id: 1, n: 5 }]) await add(record);
    await vi.waitFor(() => expect(written).toHaveLength(2), 200_000);
    proxy.freeze();
    await run.drain();
    expect(await rig.rows('id, n')).toEqual([[1, 5]]);
    expect(await broker.redis.xlen('dead')).toBe(2);
    expect((await broker.redis.xpending('events', 'datayoga_job_test.dy'))[0]).toBe(0);
  });
});
