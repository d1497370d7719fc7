import { fork } from 'node:child_process';
import { once } from 'node:events';
import Redis from 'ioredis';
import { LimiterError, parallel, pull, rateLimit, run, start } from 'rx-sluice';
import { tap } from 'rxjs';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { Ledger } from '../../../../lib/strategies/rate/ledger.js';
import { deferred, fullestWindow, never, upTo } from '../../../support/flow.js';
import { startRedis } from '../../../support/servers/index.js';
import { play } from '../../../support/virtual-time.js';

let server;
beforeAll(async () => void (server = await startRedis()));
afterAll(() => server.stop());

function connect(options = {}) {
  const redis = new Redis({ host: server.host, port: server.port, ...options }).on(
    'error',
    () => undefined,
  );
  onTestFinished(() => redis.disconnect());
  return redis;
}

/** Each call stands for a process: it has an operator and a connection of its own. */
async function timesOf(values, limit) {
  const times = [];
  const stamp = tap(() => times.push(performance.now()));
  await run(pull(values).pipe(rateLimit({ ...limit, redis: connect() }), stamp));
  return times;
}

describe('a rate limit on Redis', () => {
  it.each([
    { limit: 7, perMs: 100 },
    { limit: 300, perMs: 200 },
  ])('holds $limit in every window, among three holders', async (limit) => {
    const all = await Promise.all(upTo(3).map(() => timesOf(upTo(2 * limit.limit), limit)));
    expect(all.flat()).toHaveLength(6 * limit.limit);
    expect(fullestWindow(all.flat(), limit.perMs)).toBeLessThanOrEqual(limit.limit);
  });

  it('charges costs, fractions too', async () => {
    const costs = [0.5, 2.5, 3, 0.1, 0.2, 2.7, 1, 1];
    const times = await timesOf(costs, { limit: 3, perMs: 80, cost: Number });
    const tenths = times.flatMap((time, at) => Array(Math.round(10 * costs[at])).fill(time));
    expect(fullestWindow(tenths, 80)).toBeLessThanOrEqual(30);
  });

  it('gives every holder what a call did not use, and charges them what it used beyond', async () => {
    const redis = connect();
    const tokens = { limit: 100, perMs: 3_600_000, id: 'used', redis };
    const rateLimit = [
      { limit: 9, perMs: 3_600_000, redis },
      { ...tokens, cost: () => 60, actualCost: (used) => used },
    ];
    const counted = async () =>
      (await redis.hvals('sluice:rate:v1:used')).reduce((sum, one) => sum + Number(one), 0);
    await run(pull([10, 10, 10]).pipe(parallel((used) => used, { rateLimit })));
    await vi.waitFor(async () => expect(await counted()).toBe(30), 200_000);
    await run(pull([500]).pipe(parallel((used) => used, { rateLimit })));
    await vi.waitFor(async () => expect(await counted()).toBe(530), 200_000);
  });

  it('counts the used permits and the open loans of the release f364b75', async () => {
    const [redis, ends] = [connect(), Date.now() + 3_600_000];
    await redis.hset('sluice:rate:v1:first', ends, '2', `${ends}:k3j2h1`, '1.5');
    const ledger = new Ledger(redis, 'first', { limit: 5, perMs: 3_600_000 });
    expect(await ledger.borrow(1, 5)).toMatchObject({ permits: 1.5 });
  });

  it('keeps apart ids and keys', async () => {
    const hourly = { limit: 1, perMs: 3_600_000 };
    await timesOf([1], { ...hourly, id: 'one' });
    await timesOf([1, 2], { ...hourly, id: 'two', key: Number });
    expect((await connect().keys('sluice:rate:v1:[ot]*')).sort()).toEqual([
      'sluice:rate:v1:one',
      'sluice:rate:v1:two:1',
      'sluice:rate:v1:two:2',
    ]);
  });

  it.each([
    ['operator', (limit) => rateLimit(limit)],
    ['option', (limit) => parallel((n) => n, { rateLimit: limit })],
  ])('gives back what the %s has not used by the time that its run ends', async (id, stage) => {
    const limit = { limit: 1000, perMs: 3_600_000, id };
    const redis = connect();
    await run(pull([1]).pipe(stage({ ...limit, redis })));
    await redis.quit();
    const counted = await connect().hvals(`sluice:rate:v1:${id}`);
    expect(counted).toEqual(['1']);
  });

  it('gets back the permits of a holder that is killed', async () => {
    const holder = fork(new URL('dying-holder.js', import.meta.url), [server.host, server.port]);
    expect(await once(holder, 'exit')).toEqual([null, 'SIGKILL']);
    expect(await connect().hvals('sluice:rate:v1:dying')).toEqual(['1']);
    expect(await timesOf([1], { limit: 1, perMs: 500, id: 'dying' })).toHaveLength(1);
  });

  it('goes on after a restart that loses its keys', async () => {
    const underWay = deferred();
    const limit = { limit: 5, perMs: 100, redis: connect(), id: 'restart' };
    const handle = start(pull(upTo(30)).pipe(parallel(underWay.resolve, { rateLimit: limit })));
    await underWay.promise;
    await server.restart();
    expect((await handle.done).stages[1].emitted).toBe(30);
  });

  it('goes on with a connection of its own when the client has gone silent', async () => {
    const redis = connect();
    const asked = deferred();
    vi.spyOn(redis, 'eval').mockImplementation(() => (asked.resolve(), never()));
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const done = run(pull([1]).pipe(rateLimit({ limit: 5, perMs: 100, redis })));
    await asked.promise;
    vi.advanceTimersByTime(10_000);
    vi.useRealTimers();
    expect((await done).stages[1].emitted).toBe(1);
  });

  it('fails the run when Redis stays away, and skips no record', async () => {
    const redis = connect();
    await redis.quit();
    vi.useFakeTimers();
    const handler = vi.fn();
    const options = { rateLimit: { limit: 5, perMs: 100, redis }, onError: 'skip' };
    await expect(play(pull([1]).pipe(parallel(handler, options)))).rejects.toThrow(LimiterError);
    expect(handler).not.toHaveBeenCalled();
  });

  it.each(['-eval', '-hgetall'])('fails at its first attempt for a user with %s', async (rule) => {
    await connect().acl('SETUSER', 'limited', 'reset', 'on', '>secret', '~*', '+@all', rule);
    const redis = connect({ username: 'limited', password: 'secret' });
    const asked = vi.spyOn(redis, 'eval');
    const limited = pull([1]).pipe(rateLimit({ limit: 5, perMs: 100, redis }));
    await expect(run(limited)).rejects.toThrow(LimiterError);
    expect(asked).toHaveBeenCalledOnce();
  });

  it('does not quote a URL that is given in place of a client', () => {
    expect(() => rateLimit({ limit: 1, perMs: 1, redis: 'redis://:secret@host' })).toThrow(
      'rateLimit: redis takes an ioredis client, but got a string.',
    );
  });
});
