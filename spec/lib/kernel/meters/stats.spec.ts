import { batch, broadcast, discard, generate, parallel, pull, rateLimit } from 'rx-sluice';
import { run, sequential, shard, sink, start } from 'rx-sluice';
import { delay, identity, lastValueFrom, pipe, range, toArray } from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, never, stageOf, throwing, upTo } from '../../../support/flow.js';
import { elapse, play, startFor } from '../../../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

const endless = generate((n) => n);
const step = (name, ms, concurrency = 1) => parallel((n) => after(ms, n), { name, concurrency });
const near = (value, within = 0.06) => expect.toSatisfy((got) => Math.abs(got - value) <= within);
const shares = (busy, blocked, starved) => ({
  busy: near(busy),
  blocked: near(blocked),
  starved: near(starved),
});

async function statsAfter(ms, pipeline) {
  const handle = await startFor(ms, pipeline);
  const stats = handle.stats();
  handle.abort();
  return stats;
}

describe('the shares of time', () => {
  it('show stages blocked before the slowest, and starved after it', async () => {
    const stats = await statsAfter(
      9000,
      endless.pipe(step('a', 10), step('b', 80, 2), step('c', 20)),
    );
    expect(stats.stages).toMatchObject([
      { kind: 'source', ...shares(0, 1, 0) },
      { ...shares(0.25, 0.75, 0), fill: near(0.8, 0.3) },
      { ...shares(1, 0, 0), rate: near(25, 1), fill: 1 },
      { ...shares(0.5, 0, 0.5), latencyMs: { mean: 20, p99: near(20, 0.4) } },
    ]);
  });

  it('go on counting while all is stuck, with no timer', async () => {
    const handle = await startFor(60_000, endless.pipe(sequential(never)));
    expect(vi.getTimerCount()).toBe(0);
    expect(handle.stats()).toMatchObject({
      oldestMs: 60_000,
      stages: [shares(0, 1, 0), { ...shares(1, 0, 0), rate: 0 }],
    });
  });

  it('are recent while it runs, and of the whole run once it has ended', async () => {
    const source = pull(async function* () {
      yield* upTo(100);
      await after(20_000);
    });
    const handle = await startFor(19_000, source.pipe(step('a', 100)));
    expect(stageOf(handle.stats(), 'a')).toMatchObject({ ...shares(0, 0, 1), rate: 0 });
    const stats = await elapse(handle.done);
    expect(stageOf(stats, 'a')).toMatchObject({
      busy: near(10_000 / stats.elapsedMs),
      rate: near(100_000 / stats.elapsedMs),
    });
    expect(handle.stats()).toBe(stats);
  });

  it.each([
    ['operator', rateLimit({ name: 'a', limit: 10, perMs: 500 })],
    ['option', parallel(identity, { name: 'a', rateLimit: { limit: 10, perMs: 500 } })],
  ])('show the wait for a rate limit %s', async (_, limited) => {
    const stats = await statsAfter(5000, endless.pipe(limited));
    expect(stageOf(stats, 'a')).toMatchObject({
      busy: near(1),
      limited: near(1),
      settings: { limit: 10 },
    });
  });

  it.each([false, true])('show slots idle behind a hot key, with pinned: %s', async (pinned) => {
    const hot = shard(
      (n) => (n % 2 ? n : 'whale'),
      (n) => after(10, n),
      { concurrency: 10, pinned },
    );
    const stats = await statsAfter(9000, endless.pipe(hot));
    expect(stageOf(stats, 'shard')).toMatchObject({
      keyBound: near(0.8),
      hotKey: { key: 'whale', share: near(1, 0.1) },
    });
  });

  it('show a handler that holds the event loop', async () => {
    const hog = sequential(() => vi.advanceTimersByTime(5), { name: 'hog' });
    const stats = await play(pull(upTo(200)).pipe(hog, discard()));
    expect(stageOf(stats, 'hog')).toMatchObject({ cpu: near(1, 0.15), busy: near(1, 0.15) });
  });
});

describe('after tune', () => {
  const pipeline = endless.pipe(step('a', 10, 8), step('b', 10, 2));

  it('the figures move from the old ones to the new within half a second', async () => {
    const handle = await startFor(3000, pipeline);
    handle.tune('b', { concurrency: 4 });
    for (const [ms, rate] of [
      [0, 200],
      [1, 200],
      [249, 300],
      [250, 400],
    ]) {
      await vi.advanceTimersByTimeAsync(ms);
      const figures = { rate: near(rate, 25), latencyMs: { mean: near(10) } };
      expect(handle.stats().stages.slice(1)).toMatchObject([figures, figures]);
    }
  });

  it('they keep up with a run that is tuned again and again', async () => {
    const handle = await startFor(3000, pipeline);
    for (let times = 0; times < 40; times++) {
      handle.tune('b', { concurrency: 4 });
      await vi.advanceTimersByTimeAsync(50);
    }
    expect(stageOf(handle.stats(), 'b').rate).toEqual(near(400, 10));
  });
});

describe("a run's latency", () => {
  const stages = [step('a', 30, 100), batch({ size: 100 }), sink(() => after(20))];

  it.each([
    ['a source without receipts', pull(upTo(100))],
    ['one with', pull(upTo(100), { ack: identity })],
    ['a stock source', range(100)],
  ])('runs from %s to the sink', async (_, source) => {
    expect(await play(source.pipe(...stages))).toMatchObject({
      latencyMs: { mean: 50, p99: near(50, 1) },
      oldestMs: 0,
    });
  });

  it('includes the time in a stock operator', async () => {
    const { latencyMs } = await play(pull(upTo(5)).pipe(delay(50), discard()));
    expect(latencyMs.p50).toEqual(near(50, 5));
  });

  it('is unknown past an operator that keeps its whole input, which is not refused for that', async () => {
    expect(await play(pull(upTo(5)).pipe(toArray(), discard()))).toMatchObject({
      state: 'done',
      latencyMs: undefined,
    });
  });

  it('knows the age of a stuck item that was not timed', async () => {
    const pipeline = pull(upTo(50_000)).pipe(parallel((n) => (n === 40_001 ? never() : n)));
    expect((await statsAfter(7000, pipeline)).oldestMs).toEqual(near(7000, 30));
  });
});

it('quantiles weigh a sample by the calls that it stands for', async () => {
  const stats = await play(
    pull(upTo(20_000)).pipe(parallel((n) => after(n % 97 < 10 ? 100 : 10), { concurrency: 200 })),
  );
  expect(stats.stages[1].latencyMs).toMatchObject({
    p50: near(10, 0.3),
    p99: near(100, 3),
    mean: near(19.3, 3),
  });
});

it('keeps the last 20 errors, with their stage', async () => {
  const failing = sequential((n) => throwing(new Error(`bad ${n}`))(), {
    name: 'vet',
    onError: 'skip',
  });
  const { errors } = await play(pull(upTo(25)).pipe(failing));
  expect([errors.length, errors[0]]).toEqual([
    20,
    { stage: 'vet', at: 0, message: 'bad 5', record: 'the record 5' },
  ]);
});

it('says what feeds each stage, through branches and inside handlers', async () => {
  const named = (name, handler = identity) => sequential(handler, { name });
  const branches = broadcast([pipe(named('a'), named('b')), identity]);
  const outer = named('outer', (n) => pull([n], { name: 'inner' }));
  const { stages } = await play(pull([1]).pipe(branches, outer, discard()));
  expect(stages.map(({ name, inputs, within, kind }) => [name, inputs, within, kind])).toEqual([
    ['pull', [], undefined, 'source'],
    ['broadcast', ['pull'], undefined, 'stage'],
    ['a', ['broadcast'], undefined, 'stage'],
    ['b', ['a'], undefined, 'stage'],
    ['inner', [], 'outer', 'source'],
    ['outer', ['b', 'broadcast'], undefined, 'stage'],
    ['discard', ['outer'], undefined, 'sink'],
  ]);
});

it("asks for a source's lag only while stats are read, once a second, and survives a failure", async () => {
  const lag = vi.fn().mockResolvedValueOnce(42).mockRejectedValue(new Error('down'));
  const handle = await startFor(5000, pull(upTo(100), { lag }).pipe(sequential(never)));
  const lags = [];
  for (const ms of [0, 0, 1000, 0, 0]) {
    lags.push(handle.stats().stages[0].lag);
    await vi.advanceTimersByTimeAsync(ms);
  }
  expect([lags, lag.mock.calls.length]).toEqual([[undefined, 42, 42, 42, undefined], 2]);
});

describe('stats$', () => {
  it('gives the stats at once, twice a second, and at the end', async () => {
    const handle = start(pull([1]).pipe(step('a', 1200)));
    const all = await elapse(lastValueFrom(handle.stats$.pipe(toArray())));
    expect(all.map(({ elapsedMs, state }) => `${elapsedMs} ${state}`)).toEqual([
      '0 running',
      '500 running',
      '1000 running',
      '1200 done',
    ]);
  });

  it('gives a late subscriber the final stats, also of a run that failed', async () => {
    const handle = start(pull([1]).pipe(sequential(throwing(new Error('bad')))));
    await elapse(handle.done).catch(identity);
    expect(await lastValueFrom(handle.stats$.pipe(toArray()))).toMatchObject([
      { state: 'failed', errors: [{ message: 'bad' }] },
    ]);
  });
});

it("measures the event loop's share on the real clock", async () => {
  vi.useRealTimers();
  const spin = () => {
    for (const until = performance.now() + 2; performance.now() < until;);
  };
  expect((await run(pull(upTo(50)).pipe(sequential(spin)))).eventLoop).toBeGreaterThan(0.5);
});
