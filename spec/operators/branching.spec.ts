import fc from 'fast-check';
import { batch, broadcast, discard, distribute, pull, queue, route } from 'rx-sluice';
import { dropping, sequential, sink, start, unbatch } from 'rx-sluice';
import * as rx from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, never, sorted, stageOf, throwing, tracked, upTo } from '../support/flow.js';
import { elapse, play, startFor, valuesOf } from '../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

const isEven = (n) => n % 2 === 0;
const namesIn = ({ stages }) => stages.map(({ name }) => name);

describe('distribute', () => {
  const tagged = (worker) => rx.map((n) => [worker, n]);

  it('gives each worker its turn with round-robin', async () => {
    const results = await valuesOf(
      pull(upTo(6)).pipe(distribute(tagged, { workers: 3, by: 'round-robin' })),
    );
    expect(results.toSorted()).toEqual([
      [0, 0],
      [0, 3],
      [1, 1],
      [1, 4],
      [2, 2],
      [2, 5],
    ]);
  });

  it('keeps a key to one worker', async () => {
    const results = await valuesOf(
      pull(upTo(200)).pipe(distribute(tagged, { workers: 4, by: (n) => n % 20 })),
    );
    expect(new Set(results.map(([worker, n]) => `${worker} ${n % 20}`)).size).toBe(20);
    expect(new Set(results.map(([worker]) => worker)).size).toBe(4);
  });

  it('gives the least busy worker the most, and goes on past one that is stuck', async () => {
    const counts = [0, 0, 0];
    const worker = (index) =>
      sequential(() => (counts[index]++, index === 0 ? never() : after(index ** 2)));
    await startFor(400, pull(upTo(10_000)).pipe(distribute(worker, { workers: 3 })));
    expect(counts).toEqual([1, 401, 101]);
  });

  it('counts the work in nested branches toward being busy', async () => {
    const worker = (index) =>
      broadcast([sequential((n) => after(index === 0 ? 500 : 1, [index, n]))]);
    const spaced = rx.interval(10).pipe(rx.take(20));
    const values = await valuesOf(spaced.pipe(distribute(worker, { workers: 2 })));
    expect(values.filter(([index]) => index === 0)).toEqual([[0, 0]]);
  });

  it("adds up the workers' stages in stats()", async () => {
    const worker = () =>
      rx.pipe(sequential(String, { name: 'a' }), sequential(Number, { name: 'b' }));
    const handle = start(pull(upTo(50)).pipe(distribute(worker, { workers: 4 }), discard()));
    expect(stageOf(handle.stats(), 'a').concurrency).toBe(4);
    const stats = await elapse(handle.done);
    expect(namesIn(stats)).toEqual(['pull', 'distribute', 'a', 'b', 'discard']);
    expect(stats.stages.map(({ emitted }) => emitted)).toEqual([50, 50, 50, 50, 50]);
  });

  it('names a makeWorker that gives no operator', async () => {
    await expect(play(pull([1]).pipe(distribute(() => undefined, { workers: 2 })))).rejects.toThrow(
      'distribute: what makeWorker gives takes an operator, but got undefined.',
    );
  });

  it('absorbs a burst behind a queue, and counts and reports what that drops', async () => {
    const [events, handled, dropped] = [new rx.Subject(), [], []];
    const worker = () =>
      rx.pipe(
        unbatch(),
        sequential((n) => after(0, handled.push(n))),
      );
    const handle = start(
      events.pipe(
        queue({ capacity: 10_000, overflow: 'drop-oldest', onDrop: (n) => dropped.push(n) }),
        batch({ size: 100 }),
        distribute(worker, { workers: 4 }),
      ),
    );
    for (const n of upTo(15_000)) events.next(n);
    events.complete();
    const stats = await elapse(handle.done);
    expect(sorted([...handled, ...dropped])).toEqual(upTo(15_000));
    expect(stageOf(stats, 'queue').dropped).toBe(dropped.length);
    expect(handled.length).toBeGreaterThanOrEqual(10_000);
    expect(dropped.length).toBeGreaterThan(3000);
  });
});

describe('route', () => {
  it('gives a value to the first case that matches', async () => {
    const cases = [
      [(n) => n % 3 === 0, rx.map(() => 'three')],
      [isEven, rx.map(() => 'two')],
      [() => true, rx.identity],
    ];
    expect((await valuesOf(pull([1, 2, 6]).pipe(route(cases)))).toSorted()).toEqual([
      1,
      'three',
      'two',
    ]);
  });

  it.each([
    ['no case matches', isEven, /route: a record matches no case/],
    ['a predicate throws', (n) => isEven(n) || throwing(new Error('bad'))(), /bad/],
  ])('fails when %s, and leaves that record unacknowledged', async (_, predicate, message) => {
    const { source, log } = tracked(5);
    await expect(play(source.pipe(route([[predicate, discard()]])))).rejects.toThrow(message);
    expect(log).toMatchObject({ acked: [0], closed: 1 });
  });

  it('lets one case go on while another is stuck', async () => {
    const { source, log } = tracked(500);
    await startFor(
      10,
      source.pipe(
        route([
          [isEven, sequential(never)],
          [() => true, discard()],
        ]),
      ),
    );
    expect(log.acked).toHaveLength(250);
  });

  it('fails, and loses nothing, when a case has completed and more comes for it', async () => {
    const { source, log } = tracked(10);
    const cases = [
      [isEven, rx.take(1)],
      [() => true, discard()],
    ];
    await expect(play(source.pipe(route(cases)))).rejects.toThrow('route: branch 1 has completed');
    expect(log.acked).toEqual([0, 1]);
  });

  it('lets a case subscribe again after an error', async () => {
    const { source, log } = tracked(6);
    const failAtTwo = rx.map((n) => (n === 2 ? throwing(new Error('bad'))() : n));
    const values = await valuesOf(
      source.pipe(route([[() => true, rx.pipe(failAtTwo, rx.retry({ delay: 5 }))]])),
    );
    expect([values, log.acked]).toEqual([
      [0, 1, 3, 4, 5],
      [0, 1, 3, 4, 5],
    ]);
  });

  it('does not hang when a case feeds the input', async () => {
    const again = new rx.Subject();
    let finished = 0;
    const split = rx.tap((n) => [0, 1].forEach(() => again.next(n + 1)));
    const count = rx.tap(() => ++finished === 50 * 8 && again.complete());
    const step = () => sequential((n) => after(1, n), { prefetch: 1 });
    const cases = [
      [(n) => n < 3, rx.pipe(step(), split)],
      [() => true, rx.pipe(step(), count)],
    ];
    await play(rx.merge(again, pull(Array(50).fill(0))).pipe(route(cases, { prefetch: 2 })));
    expect(finished).toBe(400);
  });
});

describe('broadcast', () => {
  it("lists each branch's stages apart", async () => {
    const stats = await play(pull([1]).pipe(broadcast([discard(), rx.pipe(batch(), discard())])));
    expect(namesIn(stats)).toEqual(['pull', 'broadcast', 'discard', 'batch', 'discard#2']);
  });

  it('ends a pipeline as a sink does, if all its branches end in one', async () => {
    const { source, log } = tracked(20);
    const counted = source.pipe(broadcast([discard(), discard()]), rx.count());
    expect([await elapse(rx.lastValueFrom(counted)), log.acked]).toEqual([40, upTo(20)]);
  });

  it('is no sink if a branch also has a way past its sink', async () => {
    const { source, log } = tracked(1);
    const both = (input) => rx.merge(input.pipe(discard()), input.pipe(sequential((n) => n)));
    const late = source.pipe(broadcast([both]), rx.toArray());
    await expect(play(late)).rejects.toThrow(/Cannot tell when/);
    expect(log.acked).toEqual([]);
  });

  it('rule 3: counts a waiting record once, however many branches wait for it', async () => {
    const input = new rx.Subject();
    const handle = start(
      input.pipe(broadcast(upTo(3).map(() => sequential(never, { prefetch: 1 })))),
    );
    for (const n of upTo(9002)) input.next(n);
    expect(stageOf(handle.stats(), 'broadcast').queued).toBe(9000);
    handle.abort();
  });

  it('goes on without a branch that has completed, and ends with the last', async () => {
    const { source, log } = tracked(1000);
    const values = await valuesOf(source.pipe(broadcast([rx.take(2), rx.take(5)])));
    expect([sorted(values), log.acked]).toEqual([[0, 0, 1, 1, 2, 3, 4], upTo(5)]);
  });

  it('refuses an operator in a branch that would hold every record', async () => {
    const { source, log } = tracked(5);
    await expect(play(source.pipe(broadcast([discard(), rx.toArray()])))).rejects.toThrow(
      /Cannot tell when/,
    );
    expect(log.read).toBe(0);
  });
});

it.each([
  [
    'route: branch 2',
    (handler) =>
      route([
        [isEven, discard()],
        [isEven, handler],
      ]),
  ],
  ['broadcast: branch 1', (handler) => broadcast([handler])],
  ['distribute: branch 1', (handler) => distribute(() => handler, { workers: 2 })],
  ['dropping: its argument', dropping],
])('%s is named if it is a handler and no operator', async (place, make) => {
  await expect(play(pull([1]).pipe(make(async (n) => n)))).rejects.toThrow(
    `${place} must be an operator, but gave a promise`,
  );
});

it('every record is stored by its branches before it is acknowledged, however the run ends', async () => {
  const branch = fc.record({
    ms: fc.nat(9),
    size: fc.integer({ min: 1, max: 4 }),
    every: fc.constantFrom(1, 1, 3),
  });
  const scenario = fc.record({
    kind: fc.constantFrom('broadcast', 'route', 'least-busy', 'round-robin', 'random', 'key'),
    branches: fc.array(branch, { minLength: 1, maxLength: 4 }),
    count: fc.nat(80),
    prefetch: fc.integer({ min: 1, max: 5 }),
    end: fc.constantFrom('done', 'drain', 'abort'),
    endsAt: fc.nat(60),
  });
  const property = async ({ kind, branches, count, prefetch, end, endsAt }) => {
    const stored = branches.map(() => []);
    const seen = upTo(count).map(() => 0);
    const copies = kind === 'broadcast' ? branches.length : 1;
    const worker = (index) => {
      const { ms, size, every } = branches[index];
      const write = async (records) => {
        for (const n of await after(ms, records)) seen[n]++;
        stored[index].push(...records);
      };
      const keep = rx.filter((n) => n % every === 0 || !++seen[n]);
      return rx.pipe(keep, batch({ size, maxWaitMs: 5 }), sink(write));
    };
    const all = upTo(branches.length);
    const stage =
      {
        broadcast: () => broadcast(all.map(worker), { prefetch }),
        route: () =>
          route(
            all.map((at) => [(n) => n % all.length === at, worker(at)]),
            { prefetch },
          ),
      }[kind]?.() ??
      distribute(worker, {
        workers: all.length,
        by: kind === 'key' ? (n) => n % 7 : kind,
        prefetch,
      });
    const acked = [];
    const { source, log } = tracked(count, { ack: (n) => acked.push([n, seen[n]]) });
    const handle = await startFor(endsAt, source.pipe(stage));
    if (end !== 'done') handle[end]();
    await elapse(handle.done).catch((error) => expect(error.name).toBe('AbortError'));
    expect(acked.filter(([, times]) => times !== copies)).toEqual([]);
    expect(stored).toEqual(stored.map(sorted));
    if (end !== 'abort')
      expect(sorted(acked.map(([n]) => n))).toEqual(upTo(end === 'done' ? count : log.read));
    expect(log.closed).toBe(1);
  };
  await fc.assert(fc.asyncProperty(scenario, property));
});
