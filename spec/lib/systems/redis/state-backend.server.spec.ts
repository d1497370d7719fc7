import { pull, run, shard } from 'rx-sluice';
import { redisState } from 'rx-sluice/redis';
import { expect, it, onTestFinished } from 'vitest';
import { RedisBackend } from '../../../../lib/systems/redis/state-backend.js';
import { counted, eventually, started } from '../../../support/exact.js';
import { useRedis } from '../../../support/redis.js';
import { itIsABackend } from '../../strategies/stores/backend-contract.js';

const rig = useRedis();

itIsABackend((name) => redisState(rig.client({ keyPrefix: 'app:' }), name));

const shelf = (kind, part = '') => ({ kind, name: 'n', table: undefined, part });
const [KEYS, ENTRIES, IDS] = [shelf('keys'), shelf('entries', 'e'), shelf('ids', 'i')];
const sweep = { before: 1, most: 10 };
const put = (key, text) => ({ key, expected: undefined, mayBeGone: false, row: { text, due: 5 } });
/** It writes to each kind of shelf. */
const commitOf = (token, key = 'k') => ({
  home: ENTRIES,
  token,
  ids: [{ shelf: IDS, ids: [key], expires: Date.now() + 1000, sweep }],
  shelves: [KEYS, ENTRIES].map((one) => ({ shelf: one, changes: [put(key, '1:[1]')], sweep })),
  writes: [],
});
const allKeys = async () => (await rig.redis.keys('*')).sort();
const TOTAL = 'sluice:state:n:"all"';

/** What the first release wrote for `PAIRS`, with a `keyPrefix`. */
const RELEASED = {
  'app:sluice:state:old%3A%20%C3%BC:"1"': '1:[["Map",1,2],"é\\u0000","\\ud800"]',
  'app:sluice:state:old%3A%20%C3%BC:"a"': '1:[1]',
  'app:sluice:state:old%3A%20%C3%BC:"ü \\"x\\":y"': '1:[null]',
  'app:sluice:state:old%3A%20%C3%BC:1':
    '1:[{"at":1,"seen":2},["Date","1970-01-01T00:00:00.000Z"],["Set",3],["BigInt","1"]]',
  'app:sluice:state:old%3A%20%C3%BC:2n': '1:[[-1,-6]]',
  'app:sluice:state:old%3A%20%C3%BC:null': '1:[""]',
  'app:sluice:state:old%3A%20%C3%BC:true': '1:[0]',
};
const PAIRS = [
  ['a', 1],
  [1, { at: new Date(0), seen: new Set([1n]) }],
  ['1', new Map([['é\u0000', '\ud800']])],
  [2n, [undefined, -0]],
  [null, ''],
  [true, 0],
  ['ü "x":y', null],
];

it('opens whole what the first release stored, and writes the same', async () => {
  for (const [key, text] of Object.entries(RELEASED)) await rig.redis.set(key, text, 'PX', 1e9);
  const state = redisState(rig.client({ keyPrefix: 'app:' }), 'old: ü', { ttlMs: 2e9 });
  const found = new Map();
  const look = async ([key], { state }) => void found.set(key, state.value);
  await run(pull(PAIRS).pipe(shard(([key]) => key, look, { state })));
  expect(found).toEqual(new Map(PAIRS));
  for (const [key, text] of Object.entries(RELEASED)) {
    expect(await rig.redis.get(key)).toBe(text);
    expect(await rig.redis.pttl(key)).toBeGreaterThan(1e9);
  }
});

it("keeps all its keys under the client's keyPrefix", async () => {
  const backend = new RedisBackend(rig.client({ keyPrefix: 'app:' }));
  await backend.commit(commitOf('a'));
  expect(await allKeys()).toEqual(
    ['commits:v1:n', 'entries:v1:n:e', 'entries:v1:n:e:due', 'ids:v1:n:i', 'state:n:k'].map(
      (key) => `app:sluice:${key}`,
    ),
  );
  for (const one of [KEYS, ENTRIES, IDS]) expect((await backend.load(one, ['k'])).size).toBe(1);
  expect([await backend.due(ENTRIES, 5, 9), await backend.count(ENTRIES)]).toEqual([
    [{ key: 'k', due: 5 }],
    1,
  ]);
});

it.each([
  'commits:v1:n',
  'state:n:k',
  'ids:v1:n:i',
  'entries:v1:n:e',
  'entries:v1:n:e:due',
  'entries:v1:n:e:expires',
])('fails, and writes nothing, if sluice:%s has another type', async (key) => {
  await rig.redis.rpush(`sluice:${key}`, 'theirs');
  await expect(new RedisBackend(rig.client()).commit(commitOf('a'))).rejects.toThrow(
    /'n'.*another type/,
  );
  expect(await allKeys()).toEqual([`sluice:${key}`]);
  expect(await rig.redis.lrange(`sluice:${key}`, 0, -1)).toEqual(['theirs']);
});

it('fails the run on a key of another type, whatever onError says', async () => {
  await rig.redis.rpush(TOTAL, 'theirs');
  const options = { state: redisState(rig.client(), 'n'), onError: 'skip' };
  await expect(
    run(
      pull([1]).pipe(
        shard(
          () => 'all',
          async () => 1,
          options,
        ),
      ),
    ),
  ).rejects.toThrow('another type');
});

it.each(['zadd', 'zrem', 'hset', 'set'])(
  'writes nothing for a user who may not run %s',
  async (command) => {
    await rig.redis.acl('SETUSER', 'few', 'reset', 'on', '>secret', '~*', '+@all', `-${command}`);
    const backend = new RedisBackend(rig.client({ username: 'few', password: 'secret' }));
    await expect(backend.commit(commitOf('a'))).rejects.toThrow();
    expect((await allKeys()).filter((key) => !key.endsWith(':probe'))).toEqual([]);
  },
);

it('writes nothing while Redis is full, and waits for room', async () => {
  onTestFinished(async () => {
    const redis = rig.client();
    await redis.config('SET', 'maxmemory', 0).finally(() => redis.disconnect());
  });
  await rig.redis.config('SET', 'maxmemory', 1);
  const backend = new RedisBackend(rig.client());
  expect(backend.isTransient(await backend.commit(commitOf('a')).catch((error) => error))).toBe(
    true,
  );
  const { done } = started(counted(pull([[1, 2, 3]]), redisState(rig.client(), 'n')));
  await eventually(() => rig.calls('eval')).toBeGreaterThan(3);
  expect(await allKeys()).toEqual([]);
  await rig.redis.config('SET', 'maxmemory', 0);
  await done;
  expect(await rig.redis.get(TOTAL)).toBe('1:[3]');
});

it('makes a commit once when its reply is lost', async () => {
  const proxy = await rig.proxy();
  const state = redisState(rig.client({ host: proxy.host, port: proxy.port }), 'n');
  const holdReplies = (n) => n === 3 && proxy.slow({ down: 1 });
  const { done } = started(counted(pull([[1, 2, 3]]), state, holdReplies));
  await eventually(() => rig.redis.get(TOTAL)).toBe('1:[3]');
  proxy.slow(Infinity);
  proxy.cut();
  expect((await done).commits).toMatchObject({ count: 1, rollbacks: 0 });
  expect([await rig.redis.get(TOTAL), await rig.calls('eval')]).toEqual(['1:[3]', 3]);
});

it('takes more ids than Lua has arguments, and keeps few tokens', async () => {
  const backend = new RedisBackend(rig.client());
  const ids = Array.from({ length: 20_001 }, (_, id) => String(id));
  const adding = (token, own, sweep?) => ({
    ...commitOf(token),
    shelves: [],
    ids: [{ shelf: IDS, ids: own, expires: 7, sweep }],
  });
  await backend.commit(adding('a', ids));
  await expect(
    backend.commit(adding('b', [...ids.map((id) => `${id}!`), '20000'])),
  ).rejects.toThrow('Another process');
  await backend.commit(adding('c', [], { before: 8, most: 20_000 }));
  expect(await rig.redis.zcard('sluice:ids:v1:n:i')).toBe(1);
  for (const id of ids.slice(0, 50)) await backend.commit(commitOf(id, `k${id}`));
  expect(await rig.redis.zcard('sluice:commits:v1:n')).toBe(17);
});
