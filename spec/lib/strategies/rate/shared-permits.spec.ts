// How a shared rate limit comes back after Redis has failed. The real server has a spec of its own.
import { parallel, pull, rateLimit, start } from 'rx-sluice';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { elapse } from '../../../support/virtual-time.js';

/** A client that refuses every call, and once it is back says to wait or lends all that is asked. */
function flakyRedis() {
  const redis = {
    state: 'down' as 'down' | 'exhausted' | 'lending',
    async eval(_script, _keys, _key, _perMs, _limit, _least, most) {
      if (redis.state === 'down') throw new Error('connect ECONNREFUSED');
      return redis.state === 'exhausted' ? [100] : [0, 'loan', String(most)];
    },
  };
  return redis;
}

function watched(operator) {
  const events = [];
  const onEvent = ({ type }) => type !== 'retry' && events.push(type);
  return { events, ...start(pull([1, 2, 3]).pipe(operator), { onEvent }) };
}

beforeEach(() => void vi.useFakeTimers());

describe.each([
  ['operator', (limit) => rateLimit(limit)],
  ['option', (limit) => parallel((n) => n, { rateLimit: limit })],
])('as an %s', (_, stage) => {
  it('ends the outage of every run that heard of it, as soon as Redis answers', async () => {
    const redis = flakyRedis();
    const operator = stage({ limit: 100, perMs: 1000, redis });
    const runs = [watched(operator)];
    await vi.advanceTimersByTimeAsync(2500);
    // From now on the second run is the one that asked last.
    runs.push(watched(operator));
    await vi.advanceTimersByTimeAsync(8000);
    const states = () => runs.map(({ events, health }) => [health().ready, ...events]);
    expect(states()).toEqual(runs.map(() => [false, 'outage']));

    // No record can pass yet, so only the answer itself can end the outage.
    redis.state = 'exhausted';
    await vi.advanceTimersByTimeAsync(30_000);
    expect(states()).toEqual(runs.map(() => [true, 'outage', 'recovery']));

    redis.state = 'lending';
    const stats = await elapse(Promise.all(runs.map(({ done }) => done)));
    expect(stats.map(({ stages }) => stages[1].emitted)).toEqual([3, 3]);
  });
});
