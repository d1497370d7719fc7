// What only one of the brokers has, and the programs of docs/workflows/machines.md.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { natsBroker } from 'rx-sluice/nats';
import { redisBroker } from 'rx-sluice/redis';
import { createWorkflowService, createWorkflowWorker } from 'rx-sluice/workflow';
import { describe, expect, it, onTestFinished } from 'vitest';
import { connectTo } from '../../../../support/nats.js';
import { useRedis } from '../../../../support/redis.js';
import { startPostgres } from '../../../../support/servers/index.js';
import { HOST, startServer } from '../../../../support/servers/server.js';
import { consume, order, report, until } from './rig.js';
import { attemptReport, runOrder } from './samples.js';

const node = (args, env = {}) =>
  promisify(execFile)(process.execPath, args, { env: { ...process.env, ...env } });

async function natsWith(settings) {
  const server = await startServer('nats-server', {
    prepare: (dir) => writeFileSync(join(dir, 'nats.conf'), settings),
    args: (_, port) => ['-a', HOST, '-p', port, '-c', 'nats.conf'],
    ready: /Server is ready/,
  });
  onTestFinished(server.stop);
  const connection = await connectTo(server);
  onTestFinished(() => connection.close());
  return connection;
}

describe('on NATS', () => {
  it("a small max_payload lets a join's input through, and fails a job with a larger result", async () => {
    const broker = natsBroker(await natsWith('max_payload: 10000\njetstream { store_dir: "." }'));
    const actors = {
      async spread(size, { emit }) {
        for (let n = 0; n < 20; n++) await emit('text', 'x'.repeat(5000));
        return 'x'.repeat(size);
      },
      measure: ({ spread }) => spread.join('').length,
    };
    const service = await createWorkflowService({ database: ':memory:', broker });
    const worker = await createWorkflowWorker({ broker, actors });
    onTestFinished(() => Promise.all([worker.close(), service.close()]));
    await service.register({
      name: 'wide',
      vertices: { spread: { actor: 'spread' }, measure: { actor: 'measure' } },
      triggers: [{ from: 'spread', on: 'text', to: 'measure', join: 'spread' }],
    });
    const finish = async (size) => service.wait((await service.start('wide', size)).id);
    expect((await finish(20_000)).error).toMatch(
      /The result needs a message of 20,\d+ bytes, but the NATS server \(max_payload\) takes 10,000/,
    );
    expect(await service.results((await finish(1)).id, 'measure')).toEqual([100_000]);
  });

  it('a server without JetStream is named as the cause', async () => {
    const broker = natsBroker(await natsWith(''), { retry: { attempts: 2, delayMs: 1 } });
    await expect(broker.ordersFor('w')).rejects.toThrow(/cannot make an inbox .* not enabled/);
  });
});

describe('on Redis', () => {
  const rig = useRedis();

  it('keys have the prefix of the client, inboxes expire, and dead readers are removed', async () => {
    const broker = redisBroker(rig.client({ keyPrefix: 'app:' }), { name: 'n' });
    const key = (end) => `app:sluice:workflow:n:${end}`;
    await Promise.all([broker.ordersFor('silent'), order(broker, 'unknown', runOrder('1'))]);
    await report(broker, [attemptReport('1')]);
    for (const worker of ['silent', 'unknown']) {
      expect(await rig.redis.ttl(key(`orders:${worker}`))).toBeGreaterThan(3000);
    }
    await rig.redis.xgroup('CREATE', key('reports'), 'sluice', 0);
    await rig.redis.xgroup('CREATECONSUMER', key('reports'), 'sluice', 'dead');
    await consume(broker.reports()).sees(1);
    const readers = () => rig.redis.xinfo('CONSUMERS', key('reports'), 'sluice');
    await until(async () => expect((await readers()).flat()).not.toContain('dead'));
  });

  it('the examples run a workflow together, and exit', async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.stop);
    const env = {
      BROKER_URL: `redis://${HOST}:${rig.server.port}`,
      DATABASE_URL: `postgres://test@${HOST}:${postgres.port}/postgres`,
    };
    const [worker, service] = ['worker', 'service'].map((name) =>
      node(['--import', 'tsx', `docs/examples/machines/${name}.ts`], env),
    );
    onTestFinished(() => [worker, service].forEach(({ child }) => child.kill('SIGKILL')));
    expect(await service).toEqual({ stdout: "[ 'MIND THE WEIR' ]\n", stderr: '' });
    worker.child.kill('SIGTERM');
    expect(await worker).toEqual({ stdout: '', stderr: '' });
  });
});

it('refuses what is no client, and shows no password', () => {
  expect(() => natsBroker('nats://a:secret@host')).toThrow(/a NATS connection.* got a string\.$/);
  expect(() => redisBroker('redis://a:secret@host')).toThrow(/ioredis client.* got a string\.$/);
});

it('rx-sluice/nats and rx-sluice/redis load no driver, no kysely and no engine', async () => {
  const hooks = `import { writeSync } from 'node:fs';
    export const load = (url, context, next) => (writeSync(1, url + ' '), next(url, context));`;
  const program = `import { register } from 'node:module';
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hooks)}`)});
    await import('rx-sluice/nats');
    await import('rx-sluice/redis');`;
  const loaded = (await node(['--input-type=module', '--eval', program])).stdout.split(' ');
  expect(loaded.join()).toContain('workflow/brokers/broker.js');
  const heavy = /kysely|libsql|zod|ioredis|@nats-io|workflow\/(engine|store|worker)/;
  expect(loaded.filter((url) => heavy.test(url))).toEqual([]);
});
