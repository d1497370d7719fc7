import fc from 'fast-check';
import { Cluster } from 'ioredis';
import { run, sink } from 'rx-sluice';
import { deadLetterStream, EntryError, readRedisStream } from 'rx-sluice/redis';
import { describe, expect, it, vi } from 'vitest';
import { deferred, sorted, throwing, upTo } from '../../support/flow.js';
import { numbers, until, useRedis } from '../../support/redis.js';

const rig = useRedis();

async function snapshot(options, client = rig.redis) {
  const batches = [];
  const source = readRedisStream(client, { ...numbers, flushMs: null, snapshot: true, ...options });
  await run(source.pipe(sink((batch) => batches.push(batch))));
  return batches;
}

describe('reading', () => {
  it('gives exact batches of every stream in order, its own pending entries first', async () => {
    const stream = fc.record({ length: fc.integer({ min: 1, max: 30 }), stranded: fc.nat(30) });
    const size = fc.integer({ min: 1, max: 12 });
    const streams = fc.array(stream, { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(streams, size, size, async (plan, batchSize, fetchSize) => {
      await rig.redis.flushall();
      const names = plan.map((_, at) => `s${at}`);
      for (const [at, { length, stranded }] of plan.entries()) {
        await rig.add(names[at], upTo(length));
        if (stranded > 0) await rig.strand(names[at], 'me', stranded);
      }
      const batches = await snapshot({ stream: names, batchSize, fetchSize, decode: undefined });
      for (const batch of batches.slice(0, -1)) expect(batch).toHaveLength(batchSize);
      for (const [at, stream] of names.entries()) {
        expect(batches.flat().filter((entry) => entry.stream === stream)).toEqual(
          upTo(plan[at].length).map((n) => ({ id: `1-${n}`, stream, fields: { n: String(n) } })),
        );
        expect(await rig.pending(stream)).toBe(0);
      }
    });
    await fc.assert(property, { numRuns: 25 });
  });

  it('acknowledges after the sink, with one XACK for each read', async () => {
    await rig.add('s', upTo(20));
    const written = deferred();
    const source = readRedisStream(rig.redis, { ...numbers, batchSize: 10 });
    const { handle } = rig.consume(source, () => written.promise);
    await until(async () => expect(await rig.pending('s')).toBe(20));
    expect(await rig.calls('xack')).toBe(0);
    written.resolve();
    await handle.drain();
    expect([await rig.pending('s'), await rig.calls('xack')]).toEqual([0, 2]);
  });

  it('ends a snapshot while a producer keeps ahead of it', async () => {
    await rig.add('s', upTo(30));
    let added = 30;
    const decode = async (entry) => (await rig.add('s', [added++, added++]), numbers.decode(entry));
    expect((await snapshot({ batchSize: 10, decode })).flat()).toEqual(upTo(30));
  });

  it('ends a snapshot of a stream that is not there', async () => {
    expect(await snapshot({})).toEqual([]);
  });

  it('leaves nothing pending and no duplicate, wherever a drain falls', async () => {
    const property = fc.asyncProperty(fc.nat(99), fc.nat(9), async (drainAt, size) => {
      await rig.redis.flushall();
      await rig.add('s', upTo(300));
      const source = readRedisStream(rig.redis, { ...numbers, batchSize: size + 1 });
      const { seen, handle } = rig.consume(source, (batch) => {
        if (batch.includes(drainAt)) void handle.drain();
      });
      await handle.done;
      expect(await rig.pending('s')).toBe(0);
      expect([...seen, ...(await snapshot({})).flat()]).toEqual(upTo(300));
    });
    await fc.assert(property, { numRuns: 15 });
  });

  it('shares a stream among unnamed consumers, which leave the group as they end', async () => {
    const source = readRedisStream(rig.redis, { ...numbers, consumer: undefined, batchSize: 5 });
    const readers = [rig.consume(source), rig.consume(source)];
    await until(async () => expect(await rig.redis.info('clients')).toMatch('blocked_clients:2'));
    await rig.add('s', upTo(200));
    const seen = () => readers.flatMap((reader) => reader.seen);
    await until(() => expect(seen()).toHaveLength(200));
    await Promise.all(readers.map(({ handle }) => handle.drain()));
    expect(sorted(seen())).toEqual(upTo(200));
    expect(await rig.redis.xinfo('CONSUMERS', 's', 'g')).toEqual([]);
  });
});

describe('entries', () => {
  it('keeps fields with any name, and any text', async () => {
    const pairs = [
      ['__proto__', 'a'],
      ['constructor', '\uFFFD é 😀'],
      ['', ''],
    ];
    await rig.redis.xadd('s', '*', ...pairs.flat());
    const [[{ fields }]] = await snapshot({ decode: undefined });
    expect(Object.entries(fields)).toEqual(pairs);
  });

  it.each([
    ['NOT_UTF8', ['n', Buffer.from([0xff])], "entry 1-0 of 's' has bytes that are not UTF-8"],
    ['REPEATED_FIELD', ['n', 1, 'n', 2], "entry 1-0 of 's' has the field 'n' more than once"],
  ])('fails with %s, and leaves the entry pending', async (code, pairs, message) => {
    await rig.redis.xadd('s', '1-0', ...pairs);
    const error = await snapshot({}).catch((e) => e);
    expect(error).toBeInstanceOf(EntryError);
    expect(error).toMatchObject({ code, message: expect.stringContaining(message) });
    expect(await rig.pending('s')).toBe(1);
  });

  it('gives onError every byte of an entry that is not UTF-8', async () => {
    await rig.redis.xadd('s', '*', 'n', Buffer.from([0, 0xff]), 'text', 'é');
    const letters = [];
    await snapshot({ onError: ({ value }) => letters.push(value.fields) });
    expect(letters).toEqual([{ n: '\\x00ff', text: 'é' }]);
  });

  it('names the entry that decode fails on, and leaves it pending', async () => {
    await rig.add('s', [0]);
    const done = snapshot({ decode: throwing(new Error('no good')) });
    await expect(done).rejects.toThrow("entry 1-0 of 's' cannot be decoded: no good");
    expect(await rig.pending('s')).toBe(1);
  });

  it('starts no dead letter after an abort', async () => {
    await rig.add('s', upTo(5));
    const onError = vi.fn(() => handle.abort());
    const options = { ...numbers, decode: throwing(new Error()), onError };
    const { handle } = rig.consume(readRedisStream(rig.redis, options));
    await expect(handle.done).rejects.toThrow('abort');
    expect([await rig.pending('s'), onError.mock.calls.length]).toEqual([5, 1]);
  });

  it('dead-letters what decode refuses, and acknowledges it', async () => {
    await rig.add('s', upTo(3));
    const decode = async ({ fields }) => (fields.n === '1' ? JSON.parse('{') : fields.n);
    const onError = deadLetterStream(rig.redis, 'dead');
    expect(await snapshot({ decode, onError })).toEqual([['0', '2']]);
    expect(await rig.pending('s')).toBe(0);
    expect((await snapshot({ stream: 'dead', decode: ({ fields }) => fields })).flat()).toEqual([
      {
        version: '1',
        failedAt: expect.stringMatching(/Z$/),
        stage: 'readRedisStream',
        attempts: '1',
        errorName: 'SyntaxError',
        errorMessage: expect.stringContaining('JSON'),
        value: '{"id":"1-1","stream":"s","fields":{"n":"1"}}',
      },
    ]);
  });

  it('acknowledges nothing if the dead letter cannot be stored', async () => {
    await rig.add('s', [0]);
    await rig.redis.set('dead', 'text');
    const onError = deadLetterStream(rig.redis, 'dead');
    await expect(snapshot({ decode: throwing(new Error()), onError })).rejects.toThrow('WRONGTYPE');
    expect(await rig.pending('s')).toBe(1);
  });
});

describe('clients', () => {
  it.each([
    { keyPrefix: 'äpp:' },
    { protocol: 2 },
    { protocol: 3, replyMapping: 'resp3' },
    { lazyConnect: false, enableOfflineQueue: false, enableAutoPipelining: true },
    { stringNumbers: true, commandTimeout: 1 },
  ])('reads through one made with %o', async (options) => {
    const key = `${options.keyPrefix ?? ''}s`;
    await rig.add(key, upTo(3));
    await rig.strand(key, 'me', 1);
    const batches = await snapshot({ decode: (e) => `${e.stream} ${e.id}` }, rig.client(options));
    expect(batches).toEqual([['s 1-0', 's 1-1', 's 1-2']]);
    expect(await rig.pending(key)).toBe(0);
  });

  it('reads the database that the client has selected, and never another', async () => {
    await rig.add('s', [0]);
    await rig.redis.select(3);
    await rig.add('s', [3]);
    expect(await snapshot({})).toEqual([[3]]);
    await expect(snapshot({}, rig.client({ db: 99 }))).rejects.toThrow('DB index is out of range');
  });

  it('names the stream and the cause when Redis refuses, without a retry', async () => {
    const stranger = rig.client({ username: 'nobody', password: 'hunter2' });
    await expect(snapshot({}, stranger)).rejects.toThrow(/cannot read 's' as group 'g': WRONGPASS/);
    await rig.redis.set('s', 'text');
    await expect(snapshot({ snapshot: false })).rejects.toThrow(/'s' as group 'g': WRONGTYPE/);
    expect(await rig.calls('xpending')).toBe(1);
  });

  it('refuses a Cluster, and a URL without showing it', () => {
    const { host, port } = rig.server;
    const cluster = new Cluster([{ host, port }], { lazyConnect: true });
    expect(() => readRedisStream(cluster, numbers)).toThrow('but got a Cluster');
    expect(() => readRedisStream('redis://:hunter2@db', numbers)).toThrow(
      /^(?!.*hunter2).*ioredis/,
    );
  });
});
