import { adaptive, batch, distribute, generate, parallel, pull, queue, rateLimit } from 'rx-sluice';
import { sequential, shard, sink, start, unbatch } from 'rx-sluice';
import { identity, interval, map, range } from 'rxjs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { connectorSink } from '../../../../lib/io/connector/sink.js';
import { useBlockingClock } from '../../../support/blocking-clock.js';
import { after, never, upTo } from '../../../support/flow.js';

const endless = generate(identity);
const waiting = (ms) => (value) => after(ms, value);
const step = (name, ms, concurrency = 1) => parallel(waiting(ms), { name, concurrency });
const saying = (words) => expect.stringMatching(words);

async function watch(pipeline, ms = 3000, clock = useBlockingClock()) {
  const handle = start(pipeline);
  onTestFinished(() => handle.abort());
  await clock.pass(ms);
  return handle;
}
const diagnosisOf = async (...args) => (await watch(...args)).diagnose();

describe('a saturated stage', () => {
  it.each([
    [15, 14],
    [9, 23],
  ])('is given what the next stage, of %i ms, can take: about %i', async (ms, enough) => {
    const found = await diagnosisOf(endless.pipe(step('a', 2), step('b', 200, 4), step('c', ms)));
    expect(found).toMatchObject({
      stage: 'b',
      cause: 'saturated',
      advice: saying('c is the limit'),
    });
    expect(Math.abs(found.settings.concurrency / enough - 1)).toBeLessThan(0.25);
    expect(found.advice).toContain(`concurrency to ${found.settings.concurrency}`);
  });

  const pace = { limit: 50, perMs: 100 };
  const paced = (options) => parallel(waiting(30), { name: 'b', concurrency: 4, ...options });
  it.each([
    ['before it', [rateLimit(pace), paced()]],
    ['after it', [paced(), rateLimit(pace)]],
    ['of its own', [paced({ rateLimit: pace })]],
    ['on batches', [paced(), batch({ size: 5 }), rateLimit({ limit: 10, perMs: 100 })]],
  ])('is given no more than the 15 slots that a rate limit %s can fill', async (_, stages) => {
    const { advice, settings } = await diagnosisOf(endless.pipe(...stages));
    expect(settings.concurrency).toBeOneOf([15, 16]);
    expect(advice).toContain('the rate allowed in');
  });

  const refuseTwice = (n, { attempt }) => (attempt < 3 ? Promise.reject(new Error('503')) : n);
  it.each([
    ['hang', parallel(never), 'give it a timeoutMs'],
    ['are refused', parallel(refuseTwice, { retry: { attempts: 3 } }), 'more slots will do harm'],
  ])('whose calls %s is warned of that', async (_, stage, words) => {
    expect((await diagnosisOf(endless.pipe(stage), 6000)).advice).toContain(words);
  });

  const slow = waiting(50);
  it.each([
    ['sequential', sequential(slow), 'parallel with concurrency: 8'],
    [
      'shard',
      shard(identity, slow, { concurrency: 2, pinned: true }),
      'restart it with concurrency: 1[3-6]',
    ],
    ['sink', sink(slow, { concurrency: 2, key: identity }), 'restart it with concurrency: '],
    ['parallel', parallel(slow, { concurrency: adaptive({ min: 2, max: 2 }) }), 'raise max to 16'],
    [
      'file',
      connectorSink('file', {}, () => ({ write: slow, isSerial: true })),
      'one write at a time',
    ],
  ])('that tune cannot help, %s, gets its own cure', async (stage, operator, cure) => {
    const found = await diagnosisOf(endless.pipe(operator));
    expect(found).toEqual({ stage, cause: 'saturated', advice: saying(cure) });
  });

  it.each([
    [
      'behind a queue that is still filling',
      endless.pipe(step('a', 10), queue({ capacity: 1e5 }), step('b', 20)),
    ],
    [
      'behind a rate limit that it cannot reach',
      endless.pipe(rateLimit({ limit: 100, perMs: 1000 }), step('b', 20)),
    ],
    [
      'behind a queue that drops',
      interval(5).pipe(queue({ capacity: 5, overflow: 'drop-oldest' }), step('b', 20)),
    ],
    ['behind a stock source', range(1000).pipe(step('a', 5), step('b', 20))],
    [
      'between bursts',
      endless.pipe(
        batch({ size: 50 }),
        unbatch(),
        step('b', 10),
        batch({ size: 50 }),
        sink(waiting(100)),
      ),
    ],
    ['inside a handler', endless.pipe(sequential(() => pull(upTo(40)).pipe(step('b', 20))))],
    [
      'around a pipeline that never queues',
      endless.pipe(sequential((n) => pull([n]).pipe(step('a', 20)), { name: 'b' })),
    ],
    [
      'in the copies of distribute',
      endless.pipe(distribute(() => step('b', 20), { workers: 3, by: identity, prefetch: 9 })),
    ],
    ['that is stuck', endless.pipe(step('a', 5), sequential(never, { name: 'b' }))],
  ])('is found %s', async (_, pipeline) => {
    expect(await diagnosisOf(pipeline)).toMatchObject({ stage: 'b', cause: 'saturated' });
  });
});

it('blames a rate limit that lets through bursts which block it', async () => {
  const limited = rateLimit({ limit: 100, perMs: 1000 });
  const found = await diagnosisOf(endless.pipe(limited, step('a', 7)));
  expect(found).toMatchObject({ stage: 'rateLimit', cause: 'rate-limit' });
  expect(found.settings.limit).toSatisfy((limit) => limit > 120 && limit < 170);
});

it('names a hot key, and gives no settings', async () => {
  const hot = shard((n) => (n % 2 ? n : 'whale'), waiting(10), { concurrency: 8, prefetch: 50 });
  expect(await diagnosisOf(endless.pipe(hot))).toEqual({
    stage: 'shard',
    cause: 'hot-key',
    key: 'whale',
    advice: saying('whale.*finer key'),
  });
});

it.each([
  ['a stock source that a stage keeps up with', interval(20).pipe(step('a', 18))],
  ['no stage at all', interval(20)],
])('blames the source given %s', async (_, pipeline) => {
  expect(await diagnosisOf(pipeline)).toMatchObject({ stage: 'source', cause: 'source' });
});

describe('a run', () => {
  const pipeline = pull(upTo(200)).pipe(step('a', 2), step('b', 20));

  it('that has just begun says so', async () => {
    expect((await diagnosisOf(pipeline, 0)).advice).toContain('only just begun');
  });

  it('that has just been tuned keeps its bottleneck, and gets no advice for half a second', async () => {
    const clock = useBlockingClock();
    const stages = [step('a', 10, 8), step('b', 100, 2), step('c', 5, 4)];
    const handle = await watch(endless.pipe(...stages), 1000, clock);
    handle.tune('b', handle.diagnose().settings);
    for (const ms of [0, 1, 9, 90, 399]) {
      await clock.pass(ms);
      const advice = saying('too soon');
      expect(handle.diagnose()).toEqual({ stage: 'b', cause: 'saturated', advice });
    }
    await clock.pass(1);
    expect(handle.diagnose().settings.concurrency).toBeGreaterThan(16);
  });

  it('that has just been resumed gets no advice either', async () => {
    const handle = await watch(pipeline, 1000);
    handle.pause();
    expect(handle.diagnose().advice).toMatch(/^Before the pause: b keeps/);
    handle.resume();
    expect(handle.diagnose()).toEqual({ stage: 'b', cause: 'saturated', advice: saying('soon') });
  });

  it('that is paused is judged as it was before', async () => {
    const clock = useBlockingClock();
    const handle = await watch(pipeline, 1000, clock);
    handle.pause();
    await clock.pass(9000);
    expect(handle.diagnose()).toMatchObject({ stage: 'b', advice: saying('^Before the pause') });
  });

  it('that has ended is judged as a whole, with nothing to tune', async () => {
    const advice = saying('Raise its concurrency');
    expect(await diagnosisOf(pipeline, 9000)).toEqual({ stage: 'b', cause: 'saturated', advice });
  });

  it('that was tuned and has ended gets no value from its mixed figures', async () => {
    const clock = useBlockingClock();
    const handle = await watch(pipeline, 1000, clock);
    handle.tune('b', { concurrency: 5 });
    await clock.pass(9000);
    expect(handle.stats().state).toBe('done');
    const advice = saying('mix several settings');
    expect(handle.diagnose()).toEqual({ stage: 'b', cause: 'saturated', advice });
  });
});

describe('on the real clock, CPU work is found', () => {
  function hog(value) {
    for (const until = performance.now() + 4; performance.now() < until;);
    return value;
  }
  const options = { name: 'b', concurrency: 4 };

  it.each([
    ['before an await', [parallel(async (n) => hog(n), options)], '^b holds.*workers'],
    ['after an await', [parallel((n) => after(1, n).then(hog), options)], '^b holds.*workers'],
    ['in a stock map', [map(hog), parallel(identity, options)], 'just before b.*workers'],
  ])('%s', async (_, stages, words) => {
    const handle = start(pull(upTo(150)).pipe(step('a', 1, 8), ...stages, step('c', 1, 8)));
    await handle.done;
    expect(handle.diagnose()).toEqual({ stage: 'b', cause: 'event-loop', advice: saying(words) });
  });
});
