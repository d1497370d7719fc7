import Redis from 'ioredis';
import { sink, start } from 'rx-sluice';
import { afterAll, afterEach, beforeAll, beforeEach, expect, vi } from 'vitest';
import { startRedis } from './servers/index.js';
import { startProxy } from './servers/proxy.js';

export const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

/** One server for a file's tests, emptied before each. `redis` is a client for looking at it. */
export function useRedis(settings?) {
  const cleanUps = [];
  const rig = {
    server: undefined,
    redis: undefined,
    client(options = {}) {
      const { host, port } = rig.server;
      const patient = { retryStrategy: () => 20, maxRetriesPerRequest: null };
      const client = new Redis({ host, port, lazyConnect: true, ...patient, ...options });
      cleanUps.push(() => client.disconnect());
      return client.on('error', () => undefined);
    },
    async proxy() {
      const proxy = await startProxy(rig.server);
      cleanUps.push(proxy.stop);
      return proxy;
    },
    /** Adds an entry `{ n }` with the id `1-n` for each number. */
    add: (stream, numbers) =>
      rig.redis.pipeline(numbers.map((n) => ['xadd', stream, `1-${n}`, 'n', n])).exec(),
    /** Leaves entries pending in group `g`, as a consumer does that dies. */
    async strand(stream, consumer, count) {
      if ((await rig.redis.xinfo('GROUPS', stream)).length === 0) {
        await rig.redis.xgroup('CREATE', stream, 'g', 0);
      }
      await rig.redis.xreadgroup('GROUP', 'g', consumer, 'COUNT', count, 'STREAMS', stream, '>');
    },
    pending: async (stream) => (await rig.redis.xpending(stream, 'g'))[0],
    /** Runs a source into a sink that notes each record in `seen`, and then awaits `write`. */
    consume(source, write = () => undefined) {
      const seen = [];
      const handle = start(source.pipe(sink((batch) => (seen.push(...batch), write(batch)))));
      handle.done.catch(() => undefined);
      cleanUps.push(() => handle.abort());
      const sees = (count) => until(() => expect(seen.length).toBeGreaterThanOrEqual(count));
      return { seen, sees, handle };
    },
    /** How often the server has run a command, or refused it, in this test. */
    async calls(command) {
      const stats = await rig.redis.info('commandstats');
      const line = new RegExp(`cmdstat_${command}:calls=(\\d+).*rejected_calls=(\\d+)`).exec(stats);
      return line ? Number(line[1]) + Number(line[2]) : 0;
    },
  };
  beforeAll(async () => (rig.server = await startRedis(settings)));
  afterAll(() => rig.server.stop());
  beforeEach(async () => {
    rig.redis = rig.client();
    await rig.redis.flushall();
    await rig.redis.config('RESETSTAT');
  });
  afterEach(async () => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  });
  return rig;
}

/** Options that read the stream `s` as the numbers that `add` put there. */
export const numbers = {
  stream: 's',
  group: 'g',
  consumer: 'me',
  flushMs: 5,
  decode: ({ fields }) => Number(fields.n),
};
