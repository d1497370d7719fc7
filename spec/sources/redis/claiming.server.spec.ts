import { pull, run, shard } from 'rx-sluice';
import { deadLetterStream, readRedisStream, redisState } from 'rx-sluice/redis';
import { describe, expect, it, vi } from 'vitest';
import { deferred, never, sorted, upTo } from '../../support/flow.js';
import { numbers, until, useRedis } from '../../support/redis.js';

const rig = useRedis();
const consume = (options, write?) =>
  rig.consume(readRedisStream(rig.redis, { ...numbers, ...options }), write);

/** Makes pending entries look as if `consumer` had not touched them for an hour. */
const age = (consumer, entries) =>
  rig.redis.xclaim('s', 'g', consumer, 0, ...entries.map((n) => `1-${n}`), 'IDLE', 3_600_000);

describe('claiming', () => {
  it("reads its own entries and a dead consumer's in order, then new ones", async () => {
    await rig.add('s', upTo(12));
    await rig.strand('s', 'dead', 5);
    await rig.strand('s', 'me', 3);
    await age('dead', upTo(5));
    const { seen, handle } = consume({ snapshot: true, fetchSize: 2, claimAfterMs: 600_000 });
    await handle.done;
    expect([seen, await rig.pending('s')]).toEqual([upTo(12), 0]);
  });

  it('takes over from a consumer that dies while it runs', async () => {
    await rig.add('s', upTo(10));
    const first = consume({ consumer: 'first', claimAfterMs: 100 }, never);
    await first.sees(10);
    first.handle.abort();
    const second = consume({ claimAfterMs: 100 });
    await second.sees(10);
    await second.handle.drain();
    expect([second.seen, await rig.pending('s')]).toEqual([upTo(10), 0]);
  });

  it('takes no new entry once it is aborted', async () => {
    await rig.add('s', [0]);
    const { sees, handle } = consume({}, never);
    await sees(1);
    await until(async () => expect(await rig.redis.info('clients')).toMatch(/blocked_clients:1/));
    handle.abort();
    // Redis has seen the connection close by the time that it has answered these.
    await rig.redis.ping();
    await rig.redis.ping();
    await rig.add('s', [1, 2]);
    await handle.done.catch(() => undefined);
    expect(await rig.pending('s')).toBe(1);
  });

  it.each(['paused', 'draining'])('keeps all that it holds fresh while %s', async (state) => {
    await rig.add('s', upTo(100));
    const written = deferred();
    const slow = consume({ batchSize: 5, claimAfterMs: 100 }, () => written.promise);
    // Batches are in the sink, wait for it and are read ahead.
    await until(async () => expect(await rig.pending('s')).toBeGreaterThanOrEqual(20));
    if (state === 'draining') void slow.handle.drain();
    const touches = await rig.calls('xclaim');
    await until(async () => expect(await rig.calls('xclaim')).toBeGreaterThan(touches + 10));
    await age('me', upTo(await rig.pending('s')));
    const stale = () => rig.redis.xpending('s', 'g', 'IDLE', 600_000, '-', '+', 100);
    await until(async () => expect(await stale()).toEqual([]));

    const other = consume({ consumer: 'other', snapshot: true, claimAfterMs: 600_000 });
    await other.handle.done;
    written.resolve();
    await slow.handle.drain();
    expect(sorted([...slow.seen, ...other.seen])).toEqual(upTo(100));
  });

  it('fails if it may not keep its entries fresh', async () => {
    await rig.add('s', [0]);
    await rig.redis.acl('SETUSER', 'limited', 'on', '>pw', '~*', '+@all', '-xclaim');
    const client = rig.client({ username: 'limited', password: 'pw' });
    const source = readRedisStream(client, { ...numbers, claimAfterMs: 100 });
    const written = deferred();
    const { handle } = rig.consume(source, () => written.promise);
    await until(async () => expect(await rig.calls('xclaim')).toBeGreaterThan(1));
    written.resolve();
    await expect(handle.done).rejects.toThrow(/NOPERM.*xclaim/);
  });
});

describe.each(['me', 'dead'])('entries trimmed while pending for %s', (owner) => {
  async function trim() {
    await rig.add('s', upTo(6));
    await rig.strand('s', owner, 4);
    await age(owner, upTo(4));
    await rig.redis.xtrim('s', 'MAXLEN', 3);
  }

  it('are reported in one warning, counted and cleared', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockReturnValue();
    await trim();
    const { seen, handle } = consume({ snapshot: true });
    const { stages } = await handle.done;
    expect(warn.mock.calls).toEqual([
      [expect.stringMatching(/1-0 of 's' was trimmed.*3 in all/), 'SluiceWarning'],
    ]);
    expect([seen, stages[0].failed, await rig.pending('s')]).toEqual([[3, 4, 5], 3, 0]);
  });

  it('go to a dead-letter function', async () => {
    await trim();
    await consume({ snapshot: true, onError: deadLetterStream(rig.redis, 'dead') }).handle.done;
    const letters = (await rig.redis.xrange('dead', '-', '+')).map(([, pairs]) => pairs.join());
    expect(letters).toEqual(upTo(3).map((n) => expect.stringMatching(`TRIMMED.*"id":"1-${n}"`)));
    expect(await rig.pending('s')).toBe(0);
  });
});

it("leaves a live consumer's trimmed entries to it", async () => {
  await rig.add('s', upTo(2));
  await consume({ consumer: 'alive' }, never).sees(2);
  await rig.redis.xtrim('s', 'MAXLEN', 1);
  const { stages } = await consume({ snapshot: true, claimAfterMs: 600_000 }).handle.done;
  expect(stages[0].failed).toBe(0);
});

describe('entries trimmed before they were read', () => {
  const snapshot = async (options?) => {
    const { seen, handle } = consume({ snapshot: true, ...options });
    await handle.done;
    return seen;
  };
  const lost = (count, after) => `${count} entries of 's' after ${after} were trimmed`;
  const noteWarnings = () => vi.spyOn(process, 'emitWarning').mockReturnValue().mock.calls;

  it.each([2, 0])('fail every run until that is accepted, with %i left', async (left) => {
    await rig.add('s', upTo(9));
    await snapshot();
    await rig.add('s', [9, 10, 11, 12]);
    await rig.redis.xtrim('s', 'MAXLEN', left);
    await expect(snapshot()).rejects.toThrow(lost(4 - left, '1-8'));
    await expect(snapshot({ snapshot: false })).rejects.toThrow("set ifOutOfRange to 'earliest'");
    const warnings = noteWarnings();
    expect(await snapshot({ ifOutOfRange: 'earliest' })).toEqual(left ? [11, 12] : []);
    await rig.add('s', [13]);
    expect(await snapshot()).toEqual([13]);
    expect(warnings).toEqual([[expect.stringContaining(lost(4 - left, '1-8')), 'SluiceWarning']]);
  });

  it('fail a reader that was waiting for them', async () => {
    const { seen, handle } = consume({});
    await until(async () => expect(await rig.redis.info('clients')).toMatch('blocked_clients:1'));
    await rig.redis.multi(upTo(5).map((n) => ['xadd', 's', 'MAXLEN', 2, `1-${n}`, 'n', n])).exec();
    await expect(handle.done).rejects.toThrow(lost(3, '0-0'));
    expect([seen, await snapshot()]).toEqual([[], [3, 4]]);
  });

  it('fail a slow reader', async () => {
    await rig.add('s', upTo(200));
    const written = deferred();
    const { sees, handle } = consume({ batchSize: 2 }, () => written.promise);
    await sees(2);
    await rig.redis.xtrim('s', 'MAXLEN', 5);
    written.resolve();
    await expect(handle.done).rejects.toThrow('were trimmed before they were read');
  });

  it('are not those before a new group, those it has read, or those deleted by name', async () => {
    await rig.add('s', upTo(5));
    await rig.redis.xtrim('s', 'MAXLEN', 2);
    expect(await snapshot()).toEqual([3, 4]);
    await rig.add('s', [5, 6]);
    await rig.redis.xtrim('s', 'MAXLEN', 2);
    expect(await snapshot()).toEqual([5, 6]);
    await rig.add('s', [7, 8]);
    await rig.redis.xdel('s', '1-5', '1-6', '1-7');
    expect(await snapshot()).toEqual([8]);
    await rig.add('s', [9]);
    await rig.redis.xdel('s', '1-8');
    expect(await snapshot()).toEqual([9]);
  });

  it.each(['eval', 'xinfo', 'xread'])('cannot be noticed without %s, as it says', async (name) => {
    const warnings = noteWarnings();
    await rig.redis.acl('SETUSER', 'blind', 'reset', 'on', '>pw', '~*', '&*', '+@all', `-${name}`);
    const client = rig.client({ username: 'blind', password: 'pw' });
    const { sees } = rig.consume(readRedisStream(client, numbers));
    await until(async () => expect(await rig.redis.info('clients')).toMatch('blocked_clients:1'));
    await rig.add('s', [0]);
    await sees(1);
    expect(warnings).toEqual([[expect.stringContaining('cannot notice'), 'SluiceWarning']]);
  });

  it('are what a Redis that evicts keys is refused for, by a reader and by a store', async () => {
    const policy = (name) => rig.redis.config('SET', 'maxmemory-policy', name);
    const count = (options?) =>
      run(
        pull([0]).pipe(
          shard(String, (n, { state }) => void (state.value = n), {
            state: redisState(rig.redis, 'n', options),
          }),
        ),
      );
    await rig.redis.config('SET', 'maxmemory', '1gb');
    try {
      await policy('allkeys-lru');
      await expect(snapshot()).rejects.toThrow('is allkeys-lru. Set that to noeviction');
      await expect(count()).rejects.toThrow('is allkeys-lru. Set that to noeviction');
      await policy('volatile-lru');
      await Promise.all([snapshot(), count()]);
      await expect(count({ ttlMs: 60_000 })).rejects.toThrow('is volatile-lru');
    } finally {
      await Promise.all([policy('noeviction'), rig.redis.config('SET', 'maxmemory', 0)]);
    }
  });
});
