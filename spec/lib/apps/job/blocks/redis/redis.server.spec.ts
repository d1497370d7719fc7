import { inspect } from 'node:util';
import { expect, it } from 'vitest';
import { prepareJob, runJob } from '../../../../../support/jobs.js';
import { until, useRedis } from '../../../../../support/redis.js';
import { exactRecord, exactRecordAgain } from '../shared/helpers.js';

const rig = useRedis();
const GROUP = 'datayoga_job_test.dy';
const path = (expression) => ({ expression, language: 'jmespath' });
const use = (block, options) => ({ uses: `redis.${block}`, with: { connection: 'r', ...options } });
const settings = (input?, keys?) => ({
  input,
  connections: { r: { type: 'redis', host: rig.server.host, port: rig.server.port, ...keys } },
});
const through = (block, options, input) =>
  runJob({ steps: [use(block, options)] }, settings(input));
const input = use('read_stream', { stream_name: 's', snapshot: true });

async function strandSecondOfThree() {
  for (const n of [1, 2, 3]) await rig.redis.xadd('s', `1-${n}`, 'any', `{"n":${n}}`, 'more', 'x');
  await rig.redis.xgroup('CREATE', 's', GROUP, '1-1');
  await rig.redis.xreadgroup('GROUP', GROUP, 'dy_consumer_a', 'COUNT', 1, 'STREAMS', 's', '>');
}

it('resumes where DataYoga stopped, and rejects a bad entry alone', async () => {
  await strandSecondOfThree();
  await rig.redis.xadd('s', '*', 'any', '{');
  await rig.redis.xadd('s', '*', 'any', '{}', '0', '{}');
  const { written, counts } = await runJob({ input }, settings());
  expect(written).toEqual([{ n: 2 }, { n: 3 }]);
  expect(counts[0].rejected).toBe(2);
  expect((await rig.redis.xpending('s', GROUP))[0]).toBe(0);
});

it('previews what is unfinished, and claims and changes nothing', async () => {
  await strandSecondOfThree();
  const before = await rig.redis.xinfo('GROUPS', 's');
  const count = use('lookup', { cmd: 'INCR', args: ["'c'"], language: 'jmespath', field: 'c' });
  const { job } = await prepareJob({ input, steps: [count] }, settings());
  expect((await job.preview())[1].records).toEqual([{ n: 2 }, { n: 3 }]);
  expect(await rig.redis.xinfo('GROUPS', 's')).toEqual(before);
  expect(await rig.redis.keys('*')).toEqual(['s']);
});

it('refuses a snapshot of a missing stream', async () => {
  await expect(runJob({ input }, settings())).rejects.toThrow(/no stream .s./);
});

it('fails in one line, without the password, if the login is refused', async () => {
  const keys = { user: 'ada', password: 'hunter2' };
  const error = await runJob({ input }, settings([], keys)).catch((thrown) => thrown);
  expect(error.message).toMatch(/Cannot connect to 'r' at .*WRONGPASS.*$/);
  expect(inspect(error, { depth: 9 })).not.toContain('hunter2');
});

it.each([
  ['HSET', (redis) => redis.hgetall('7'), { k: '7' }],
  ['SADD', async (redis) => (await redis.smembers('7')).sort(), ['7', 'k']],
  ['RPUSH', (redis) => redis.lrange('7', 0, -1), ['k', '7']],
  ['LPUSH', (redis) => redis.lrange('7', 0, -1), ['7', 'k']],
  ['XADD', async (redis) => (await redis.xrange('7', '-', '+'))[0][1], ['k', '7']],
  ['SET', (redis) => redis.get('7'), '{"k":7,"none":null}'],
  ['ZADD', (redis) => redis.zscore('7', 'k'), '7'],
])('writes with %s', async (command, look, stored) => {
  await through('write', { command, key: path('k') }, [{ k: 7, none: null, __$$opcode: 'c' }]);
  expect(await look(rig.redis)).toEqual(stored);
});

it('rejects only the records that cannot be written', async () => {
  await rig.redis.set('taken', 'text');
  const records = [{ k: 'taken' }, { k: 'a', flag: true }, { other: 1 }, { k: 'b' }];
  const { written, logs } = await through('write', { key: path('k') }, records);
  expect(written).toEqual([{ k: 'b' }]);
  expect(logs.join('\n')).toMatch(/WRONGTYPE[^]*flag. is a boolean[^]*key is null/);
});

it('keeps each key in one partition, in order', async () => {
  const records = Array.from({ length: 40 }, (_, n) => ({ n, k: n % 8 }));
  await through('write_stream', { stream_name: 's', partitions: 2, key: path('k') }, records);
  const read = use('read_stream', { stream_name: ['s:0', 's:1'], snapshot: true, group: 'g' });
  const { written } = await runJob({ input: read }, settings());
  const byKey = (a, b) => a.k - b.k;
  expect(written.toSorted(byKey)).toEqual(records.toSorted(byKey));
});

it('looks up in order, passing over some records and rejecting others', async () => {
  await rig.redis.hset('h', 'a', '1');
  await rig.redis.set('text', 'x');
  const options = {
    cmd: 'HGETALL',
    args: ['k'],
    language: 'jmespath',
    field: 'x.y',
    when: path('k'),
  };
  const { written, counts } = await through('lookup', options, [
    { k: 'h' },
    {},
    { k: 'text' },
    { k: ['none'] },
  ]);
  expect(written).toEqual([{ k: 'h', x: { y: { a: '1' } } }, {}, { k: ['none'], x: { y: {} } }]);
  expect(counts[1].rejected).toBe(1);
});

it.each([
  ['INCR', ['big'], 2n ** 53n + 1n],
  ['DECR', ['big'], Number.MAX_SAFE_INTEGER],
  ['BITFIELD', ['bits', 'GET', 'i64', 0, 'GET', 'u8', 0], [0x6161616161616161n, 0x61]],
  ['MGET', ['big', 'none'], ['9007199254740992', null]],
  ['hgetall', ['hash'], { é: '1' }],
  ['HEXISTS', ['hash', 'é'], true],
  ['ZSCORE', ['scores', 'a'], 1.5],
  ['ZRANGE', ['scores', 0, -1, 'WITHSCORES'], ['a', '1.5', 'b', '2']],
  ['TYPE', ['big'], 'string'],
])('looks up %s, with integers exact and text as text', async (cmd, args, reply) => {
  await rig.redis.mset('big', '9007199254740992', 'bits', 'aaaaaaaa');
  await rig.redis.hset('hash', 'é', 1);
  await rig.redis.zadd('scores', 1.5, 'a', 2, 'b');
  const options = { cmd, args: ['args'], language: 'jmespath', field: 'reply' };
  expect((await through('lookup', options, [{ args }])).written).toEqual([{ args, reply }]);
});

it('keeps every value through a stream', async () => {
  await through('write_stream', { stream_name: 's' }, [exactRecord]);
  expect((await runJob({ input }, settings())).written).toEqual([exactRecordAgain]);
});

it('keeps every value through a hash', async () => {
  await through('write', { key: path("'h'") }, [exactRecord]);
  await rig.redis.hset('h', Buffer.from([0xff]), 'a');
  const options = { cmd: 'HGETALL', args: ["'h'"], language: 'jmespath', field: 'hash' };
  const [{ hash }] = (await through('lookup', options, [{}])).written;
  const numbers = { id: '9007199254740993', ratio: '0.10000000000000001' };
  expect(hash).toEqual({ ...exactRecordAgain, ...numbers, bytes: exactRecord.bytes, '\\xff': 'a' });
});

it('rides out an outage in a lookup', async () => {
  await rig.redis.set('k', 'v');
  const lookup = use('lookup', { cmd: 'INCR', args: ["'n'"], language: 'sql', field: 'n' });
  const { job, written } = await prepareJob({ steps: [lookup] }, settings([{}]));
  await rig.redis.config('SET', 'maxmemory', '1');
  const run = await job.start();
  await until(async () => expect(await rig.calls('incr')).toBeGreaterThan(0));
  await rig.redis.config('SET', 'maxmemory', '0');
  await run.done;
  expect(written).toEqual([{ n: 1 }]);
});

it("knows of a writer's outage in its threads", async () => {
  const write = { ...use('write', { command: 'SET', key: path('k') }), threads: 1 };
  const { job } = await prepareJob({ steps: [write] }, settings([{ k: 'a' }]));
  await rig.redis.config('SET', 'maxmemory', '1');
  const events = [];
  const run = await job.start({ onEvent: ({ type, stage }) => events.push(`${type} ${stage}`) });
  await until(() => expect(events).toContain('outage redis.write'));
  expect(run.health().ready).toBe(false);
  await rig.redis.config('SET', 'maxmemory', '0');
  await run.done;
  expect([events[0], events.at(-1)]).toEqual(['retry redis.write', 'recovery redis.write']);
});
