import fc from 'fast-check';
import { PartialWriteError, pull, run, sink } from 'rx-sluice';
import { deadLetterStream, RedisConnectionError, toRedis, toRedisStream } from 'rx-sluice/redis';
import { describe, expect, it, vi } from 'vitest';
import { tracked, upTo } from '../../support/flow.js';
import { until, useRedis } from '../../support/redis.js';

const rig = useRedis({ durable: true });
const write = (batches, to) => run(pull(batches).pipe(to));
const push = (n) => ['RPUSH', 'list', n];
const list = async () => (await rig.redis.lrange('list', 0, -1)).map(Number);
const entriesOf = async (key) => (await rig.redis.xrange(key, '-', '+')).map(([, pairs]) => pairs);

describe('toRedis', () => {
  it.each([{}, { protocol: 2 }, { replyMapping: 'resp3' }])(
    'sends one command, several or none for a record, through a client with %o',
    async (options) => {
      const commands = [
        ['HSET', 'user', 'id', 2n ** 60n, 'bytes', Buffer.from('é')],
        [push(1), push(2.5)],
        [],
      ];
      const client = rig.client({ keyPrefix: 'app:', ...options });
      await write(
        [commands, []],
        toRedis(client, (command) => command),
      );
      expect(await rig.redis.hgetall('app:user')).toEqual({ id: String(2n ** 60n), bytes: 'é' });
      expect(await rig.redis.lrange('app:list', 0, -1)).toEqual(['1', '2.5']);
      expect(await rig.calls('exec')).toBe(1);
    },
  );

  const faults = {
    WRONGTYPE: () => ['INCR', 'hash'],
    'wrong number of arguments': (n) => [push(n), ['HSET', 'hash']],
    "argument 2 of SET, after 'key', takes": () => ['SET', 'key', undefined],
    'but got an object': () => ['SET', 'key', {}],
    'half of a surrogate pair': () => ['SET', 'key', '\ud800'],
    'acts on the connection': () => ['select', 1],
    'a command is an array': () => undefined,
    JSON: () => JSON.parse('{'),
  };

  it('writes each good record once and in order, and gives onError the others', async () => {
    const fault = fc.option(fc.constantFrom(...Object.keys(faults)), { freq: 2 });
    const property = fc.asyncProperty(fc.array(fault, { minLength: 1 }), async (plan) => {
      await rig.redis.multi().flushall().hset('hash', 'a', 1).exec();
      const [letters, passed] = [[], []];
      const onError = ({ value, error }) => letters.push([value, error.message]);
      const all = upTo(plan.length);
      await run(
        pull([all]).pipe(
          toRedis(rig.redis, (n) => (faults[plan[n]] ?? push)(n), { onError }),
          sink((batch) => passed.push(...batch)),
        ),
      );
      const good = all.filter((n) => !plan[n]);
      expect([await list(), passed]).toEqual([good, good]);
      expect(letters).toEqual(
        all.filter((n) => plan[n]).map((n) => [n, expect.stringContaining(plan[n])]),
      );
    });
    await fc.assert(property, { numRuns: 40 });
  });

  it('fails the run for a rejected record by default, and acknowledges nothing', async () => {
    await rig.redis.set('list', 'text');
    const { source, log } = tracked([[1]]);
    await expect(run(source.pipe(toRedis(rig.redis, push)))).rejects.toThrow(PartialWriteError);
    expect(log.acked).toEqual([]);
  });

  it.each([
    [['SETT', 'a', 1], /unknown command/],
    [['FCALL', 'gone', 0], /Function not found|unknown command/],
    [['EVALSHA', '0'.repeat(40), 0], /NOSCRIPT/],
    [['EVAL', 'not Lua', 0], /compiling/],
    [['EVAL', "redis.call('SETT', 'a', 1)", 0], /called from/],
    [['EVAL', "redis.call('SET', 'a', 1)", 0], /ACL failure|user executing/],
  ])('blames no record for %j, which would fail for any', async (command, cause) => {
    await rig.redis.acl('SETUSER', 'limited', 'on', '>pw', '~*', '+@all', '-set');
    const client = rig.client({ username: 'limited', password: 'pw' });
    const to = toRedis(client, () => command, { onError: 'skip' });
    await expect(write([[1, 2]], to)).rejects.toThrow(cause);
  });
});

const config = (name, value) => () => rig.redis.config('SET', name, value);

async function becomeReplica() {
  const nowhere = await rig.proxy();
  await nowhere.stop();
  await rig.redis.replicaof(nowhere.host, nowhere.port);
}

describe.each([
  ['OOM', config('maxmemory', 1), config('maxmemory', 0)],
  ['READONLY', becomeReplica, () => rig.redis.replicaof('NO', 'ONE')],
  ['NOREPLICAS', config('min-replicas-to-write', 1), config('min-replicas-to-write', 0)],
  ['ECONNREFUSED', () => rig.server.kill(), () => rig.server.start()],
])('an outage (%s)', (code, begin, end) => {
  it('is ridden out, with each record written once', async () => {
    await begin();
    const onError = vi.fn();
    const commandsFor = vi.fn(push);
    const retry = { attempts: 1000, delayMs: 5, maxDelayMs: 20 };
    const done = write([[0, 1], [2]], toRedis(rig.redis, commandsFor, { onError, retry }));
    const letter = { value: 1, error: new Error(), stage: 'stage', attempts: 1 };
    const stored = deadLetterStream(rig.redis, 'dead', { retry })(letter);
    await until(() => expect(commandsFor.mock.calls.length).toBeGreaterThan(4));
    await end();
    await Promise.all([done, stored]);
    expect([await list(), await rig.redis.xlen('dead')]).toEqual([[0, 1, 2], 1]);
    expect(onError).not.toHaveBeenCalled();
  });

  it('fails the run if it lasts, whatever onError says', async () => {
    await begin();
    const to = toRedis(rig.redis, push, { onError: 'skip', retry: { attempts: 2, delayMs: 1 } });
    await expect(write([[0, 1]], to).finally(end)).rejects.toThrow(code);
  });
});

it('stores a dead letter once, on a new connection, when the old one has gone silent', async () => {
  const proxy = await rig.proxy();
  const keep = deadLetterStream(rig.client({ port: proxy.port }), 'dead', { timeoutMs: 200 });
  const letter = { value: 1, error: new Error(), stage: 'stage', attempts: 1 };
  await keep(letter);
  proxy.freeze();
  await keep(letter);
  expect(await rig.redis.xlen('dead')).toBe(2);
});

it('rejects a record that would make Redis hang up', async () => {
  await rig.redis.config('SET', 'proto-max-bulk-len', 2 ** 20);
  const onError = vi.fn();
  const to = toRedis(rig.redis, (n) => push(n === 1 ? 'é'.repeat(600_000) : n), { onError });
  await write([[0, 1, 2]], to).finally(config('proto-max-bulk-len', 2 ** 29));
  expect(await list()).toEqual([0, 2]);
  expect(onError.mock.calls[0][0].error.message).toMatch('over the 1048576 bytes');
});

describe('a connection that goes silent', () => {
  async function writeThroughSilence(options) {
    const proxy = await rig.proxy();
    const commandsFor = vi.fn(push);
    commandsFor
      .mockImplementationOnce(push)
      .mockImplementationOnce((n) => (proxy.freeze(), push(n)));
    const client = rig.client({ port: proxy.port });
    return write([[0], [1]], toRedis(client, commandsFor, { timeoutMs: 500, ...options }));
  }

  it('is replaced', async () => {
    await writeThroughSilence({});
    expect(new Set(await list())).toEqual(new Set([0, 1]));
  });

  it('is an outage', async () => {
    const done = writeThroughSilence({ onError: 'skip', retry: { attempts: 1 } });
    await expect(done).rejects.toThrow(RedisConnectionError);
  });
});

describe('toRedisStream', () => {
  it('stores a record as JSON, or as the fields made of it', async () => {
    await write([[{ id: 1n }, [1, 2]]], toRedisStream(rig.redis, 'json'));
    expect(await entriesOf('json')).toEqual([
      ['data', '{"id":1}'],
      ['data', '[1,2]'],
    ]);
    const onError = vi.fn();
    const records = [JSON.parse('{"__proto__":"a","n":1}'), {}, 'text', { tags: ['a', 'b', 'c'] }];
    await write([records], toRedisStream(rig.redis, 's', { fields: (r) => r, onError }));
    expect(await entriesOf('s')).toEqual([['__proto__', 'a', 'n', '1']]);
    expect(onError.mock.calls.map(([{ value }]) => value)).toEqual(records.slice(1));
  });

  it('trims to about maxLength', async () => {
    await write([upTo(1000)], toRedisStream(rig.redis, 's', { maxLength: 150 }));
    expect(await rig.redis.xlen('s')).toBe(200);
  });

  it.each([1, 3])('keeps each key in one partition and in order, %i at once', async (lanes) => {
    const key = (n) => `key-${n % 20}`;
    const batches = upTo(10).map((at) => upTo(30).map((n) => 30 * at + n));
    await write(batches, toRedisStream(rig.redis, 's', { key, partitions: 4, concurrency: lanes }));
    const partitions = await Promise.all(upTo(4).map((at) => entriesOf(`s:${at}`)));
    const stored = partitions.map((entries) => entries.map(([, json]) => Number(json)));
    for (const partition of stored) {
      expect(partition).not.toEqual([]);
      for (const name of new Set(partition.map(key))) {
        const hasKey = (n) => key(n) === name;
        expect(partition.filter(hasKey)).toEqual(upTo(300).filter(hasKey));
      }
    }
    expect(stored.flat()).toHaveLength(300);
  });

  it.each([1, 3])('rejects only a record whose key is an object, %i at once', async (lanes) => {
    const options = { key: (r) => r, partitions: 1, concurrency: lanes, onError: 'skip' };
    await write([[1, {}]], toRedisStream(rig.redis, 's', options));
    expect(await entriesOf('s:0')).toEqual([['data', '1']]);
  });
});
