// Random pipelines compete in virtual time. Handlers keep their own count of what runs.
import fc from 'fast-check';
import { createScheduler, generate, scheduled } from 'rx-sluice';
import { asyncScheduler, concatMap, finalize, from, map, mergeMap, of } from 'rxjs';
import { repeat, takeWhile, timer } from 'rxjs';
import { expect, it, vi } from 'vitest';
import { marbles, upTo } from '../../../support/flow.js';
import { expectIdle } from './pipelines.js';

vi.setConfig({ testTimeout: 120_000 });

const between = (min, max) => fc.integer({ min, max });
const cap = (max) => fc.option(between(1, max), { freq: 2 });
const least = (...caps) => Math.min(...caps.map((value) => value ?? Infinity));
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

const schedulers = fc.record({
  partitions: between(1, 10),
  maxConcurrent: cap(4),
  maxConcurrentBatchPartitions: cap(10),
  pools: fc.record({ low: fc.record({ maxConcurrency: cap(2) }) }),
});
const pipelines = fc.record({
  sizes: fc.array(between(1, 12), { minLength: 1, maxLength: 4 }),
  startsAt: between(0, 6),
  ms: between(1, 4),
  isPartitioned: fc.boolean(),
  failsOnce: fc.boolean(),
  maxPartitionsPerBatch: cap(8),
  pool: fc.constantFrom(null, null, 'low'),
});
const plans = fc.array(pipelines, { minLength: 2, maxLength: 6 });

/** Plays the plans, and calls `look` between each millisecond's events and the next. */
function compete(options, plans, look, meddle?) {
  const scheduler = createScheduler(options);
  const active = plans.map(() => 0);
  const outputs = plans.map(() => []);
  const snapshots = [];
  marbles(() => {
    let unfinished = plans.length;
    for (const [index, plan] of plans.entries()) {
      const { sizes, startsAt, ms, isPartitioned, failsOnce, ...settings } = plan;
      const handler = (part, { attempt }) => {
        active[index]++;
        return timer(ms).pipe(
          mergeMap(() => {
            active[index]--;
            if (failsOnce && attempt === 1 && part.includes(0)) throw new Error('planned');
            return part;
          }),
        );
      };
      const partitionBy = isPartitioned ? (record) => record : undefined;
      const retry = { attempts: 2, delayMs: 1 };
      timer(startsAt)
        .pipe(
          concatMap(() => from(sizes.map(upTo))),
          scheduled(scheduler, handler, { ...settings, name: `${index}`, partitionBy, retry }),
          finalize(() => unfinished--),
        )
        .subscribe((results) => outputs[index].push(results));
    }
    meddle?.(scheduler);
    const watch = timer(0.5, 1).subscribe((tick) => {
      snapshots.push([scheduler.stats(), [...active]]);
      if (unfinished === 0 || tick > 2000) watch.unsubscribe();
    });
  });
  for (const [stats, handlers] of snapshots) look(stats, handlers);
  expect(outputs).toEqual(plans.map(({ sizes }) => sizes.map(upTo)));
  expectIdle(scheduler);
}

const forAll = (look) =>
  fc.assert(
    fc.property(schedulers, plans, (options, plans) => {
      const usable = least(options.partitions, options.maxConcurrentBatchPartitions);
      compete(options, plans, (stats, active) => look({ options, usable, plans, stats, active }));
    }),
  );

it('exceeds no cap, loses nothing, and releases everything', () => {
  forAll(({ options, usable, plans, active }) => {
    const running = plans.filter((_, index) => active[index] > 0);
    const pooled = running.filter(({ pool }) => pool);
    expect(sum(active)).toBeLessThanOrEqual(usable);
    expect(running.length).toBeLessThanOrEqual(least(options.maxConcurrent));
    expect(pooled.length).toBeLessThanOrEqual(least(options.pools.low.maxConcurrency));
    expect(plans.filter((plan, at) => active[at] > least(plan.maxPartitionsPerBatch))).toEqual([]);
  });
});

it('starts a batch in all its slots at once', () => {
  forAll(({ usable, plans, stats, active }) => {
    for (const { name } of stats.waiting) expect(active[name]).toBe(0);
    for (const { name, partitions } of stats.running.filter(({ forMs }) => forMs < 1)) {
      const { sizes, maxPartitionsPerBatch, failsOnce } = plans[name];
      const widths = sizes.map((size) => least(size, maxPartitionsPerBatch, usable));
      expect(active[name]).toBe(partitions);
      if (!failsOnce) expect(widths).toContain(partitions);
    }
  });
});

it('keeps a batch that fits waiting only for the sake of an earlier one', () => {
  forAll(({ options, usable, stats: { running, waiting } }) => {
    const hasPlace = (batch, beside) =>
      !batch.pool ||
      beside.filter(({ pool }) => pool).length < least(options.pools.low.maxConcurrency);
    const fits = (batch, beside) =>
      hasPlace(batch, beside) &&
      beside.length < least(options.maxConcurrent) &&
      sum([batch, ...beside].map(({ partitions }) => partitions)) <= usable;
    const [first, ...later] = waiting.filter((batch) => hasPlace(batch, running));
    if (!first) return;
    expect(fits(first, running)).toBe(false);
    const mayHavePassed = running.filter(({ forMs }) => forMs <= first.forMs);
    const harmless = (batch) => fits(batch, running) && fits(batch, [first, ...mayHavePassed]);
    expect(later.filter(harmless)).toEqual([]);
  });
});

it('finishes everything, whatever set and alter do meanwhile', () => {
  const changes = fc.array(fc.tuple(between(0, 20), schedulers, cap(8), fc.boolean()));
  const meddler = (changes) => (scheduler) => {
    for (const [at, options, maxPartitionsPerBatch, isPooled] of changes) {
      timer(at).subscribe(() => {
        scheduler.set(options);
        scheduler.alter('0', { maxPartitionsPerBatch, pool: isPooled ? 'low' : null });
      });
    }
  };
  const look = (stats, active) => expect(sum(active)).toBeLessThanOrEqual(stats.partitionsInUse);
  fc.assert(
    fc.property(schedulers, plans, changes, (options, plans, changes) => {
      compete(options, plans, look, meddler(changes));
    }),
  );
});

it('never starves a wide pipeline, though narrow ones never end', () => {
  const narrow = fc.record({
    needs: between(1, 3),
    ms: between(1, 5),
    pool: fc.constantFrom(null, 'low'),
    isEverNew: fc.boolean(),
  });
  const narrows = fc.array(narrow, { minLength: 1, maxLength: 6 });
  const wides = fc.record({ at: between(0, 20), pool: fc.constantFrom(null, 'low') });
  fc.assert(
    fc.property(schedulers, narrows, wides, (options, narrows, { at, pool }) => {
      const scheduler = createScheduler(options);
      // Each that is ahead in line may itself wait for one that runs and one that goes past.
      const deadline = at + 2 * 5 * (narrows.length + 1);
      let startedAt = Infinity;
      marbles(() => {
        const goesOn = takeWhile(() => asyncScheduler.now() <= Math.min(startedAt, deadline));
        for (const { needs, ms, pool, isEverNew } of narrows) {
          const stage = scheduled(scheduler, () => timer(ms), { pool });
          const endless = isEverNew
            ? of(upTo(needs)).pipe(stage, repeat(), goesOn)
            : generate(() => upTo(needs)).pipe(goesOn, stage);
          endless.subscribe();
        }
        const wide = scheduled(scheduler, () => (startedAt = asyncScheduler.now()), { pool });
        timer(at)
          .pipe(
            map(() => upTo(10)),
            wide,
          )
          .subscribe();
      });
      expect(startedAt).toBeLessThanOrEqual(deadline);
      expectIdle(scheduler);
    }),
  );
});
