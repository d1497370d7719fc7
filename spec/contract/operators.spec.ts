// Each `holds` is the bound that docs/contract.md gives for those options.
import {
  acknowledge,
  aggregate,
  batch,
  dedupe,
  dropping,
  join,
  lockstep,
  lookup,
  memoryState,
  parallel,
  queue,
  rateLimit,
  sequential,
  shard,
  unbatch,
  untilDrain,
} from 'rx-sluice';
import { operatorChecks } from 'rx-sluice/testing';
import { defer, EMPTY, filter, identity, map, of, pipe, repeat } from 'rxjs';
import { describeContract } from './suite.js';

const keyOf = ({ key }) => key;
const isEven = ({ id }) => id % 2 === 0;
const alone = {
  key: [() => null, () => null],
  time: [() => 0, () => 0],
  withinMs: 0,
  keep: 'left',
};
const retry = { attempts: 2, delayMs: 1 };
const rate = { limit: 200, perMs: 5 };

describeContract(operatorChecks, {
  lookup: {
    make: () =>
      pipe(
        lookup({ key: keyOf, loadMany: () => new Map(), batchSize: 2, concurrency: 2 }),
        map(({ record }) => record),
      ),
    holds: 44,
  },
  sequential: {
    make: (work) => sequential(work),
    holds: 17,
    concurrency: 1,
    badOptions: { prefetch: () => sequential(identity, { prefetch: 0 }) },
  },
  'sequential with retry, timeoutMs and rateLimit': {
    make: (work) => sequential(work, { prefetch: 1, retry, timeoutMs: 60_000, rateLimit: rate }),
    holds: 2,
    concurrency: 1,
    retries: true,
  },
  'sequential with a handler that returns an Observable': {
    make: (work) =>
      sequential((record, context) =>
        defer(async () => work(record, context)).pipe(
          map(() => record),
          repeat(2),
        ),
      ),
    holds: 17,
    concurrency: 1,
    copies: 2,
  },
  lockstep: {
    make: (work) => lockstep(work, (record) => of(record), work),
    holds: 17,
    concurrency: 1,
    badOptions: { timeoutMs: () => lockstep(identity, { timeoutMs: -1 }) },
  },
  parallel: {
    make: (work) => parallel(work),
    holds: 48,
    concurrency: 16,
    order: 'none',
    badOptions: { concurrency: () => parallel(identity, { concurrency: 0 }) },
  },
  'parallel, ordered, with retry': {
    make: (work) => parallel(work, { concurrency: 4, ordered: true, retry }),
    holds: 20,
    concurrency: 4,
    retries: true,
  },
  'shard with state': {
    make: (work) =>
      shard(keyOf, work, {
        concurrency: 4,
        prefetch: 20,
        retry,
        state: memoryState({ maxKeys: 9 }),
      }),
    holds: 24,
    concurrency: 4,
    order: 'key',
    retries: true,
  },
  shard: {
    make: (work) => shard(keyOf, work, { concurrency: 4 }),
    holds: 1004,
    concurrency: 4,
    order: 'key',
    badOptions: { pinned: () => shard(keyOf, identity, { pinned: 'yes' }) },
  },
  'shard with retry': {
    make: (work) => shard(keyOf, work, { concurrency: 4, prefetch: 20, retry }),
    holds: 24,
    concurrency: 4,
    order: 'key',
    retries: true,
  },
  'shard, pinned': {
    make: (work) => shard(keyOf, work, { concurrency: 3, prefetch: 20, pinned: true }),
    holds: 23,
    concurrency: 3,
    order: 'key',
  },
  batch: {
    make: () => batch({ size: 10 }),
    holds: 26,
    badOptions: { size: () => batch({ size: 1.5 }) },
  },
  'batch with no timer': { make: () => batch({ size: 4, maxWaitMs: null }), holds: 20 },
  'batch on a beat, with maxBytes': {
    make: () => batch({ everyMs: 2, maxBytes: 40, sizeOf: () => 10 }),
    holds: 20,
  },
  'batch by key': {
    make: () => batch({ size: 3, key: keyOf, maxKeys: 4, idleMs: 5 }),
    holds: 28,
    order: 'key',
  },
  unbatch: {
    make: () => unbatch(),
    batchSize: 5,
    holds: 10,
    badOptions: { prefetch: () => unbatch({ prefetch: -1 }) },
  },
  rateLimit: {
    make: () => rateLimit(rate),
    holds: 16,
    badOptions: { perMs: () => rateLimit({ limit: 1 }) },
  },
  'rateLimit with key and cost': {
    make: () => rateLimit({ ...rate, key: keyOf, cost: () => 4, prefetch: 20 }),
    holds: 20,
    order: 'key',
  },
  queue: {
    make: () => queue({ capacity: 10 }),
    holds: 11,
    badOptions: { overflow: () => queue({ overflow: 'spill' }) },
  },
  'queue with priority and offerTimeoutMs': {
    make: () => queue({ capacity: 10, priority: ({ key }) => +key.at(-1), offerTimeoutMs: 60_000 }),
    holds: 11,
    order: 'key',
  },
  acknowledge: {
    make: () => acknowledge(),
    holds: 16,
    acknowledges: true,
    badOptions: { name: () => acknowledge({ name: 1 }) },
  },
  dropping: {
    make: () => dropping(filter(isEven)),
    holds: 0,
    keeps: isEven,
    badOptions: { name: () => dropping(identity, { name: 1 }) },
  },
  dedupe: {
    make: () => dedupe({ id: ({ id }) => id, ttlMs: 60_000, prefetch: 20, state: memoryState() }),
    holds: 21,
    badOptions: { ttlMs: () => dedupe({ id: keyOf, ttlMs: 0 }) },
  },
  'join, whose records have no partners': {
    make: () => (left) =>
      join(left, EMPTY, { ...alone, prefetch: 20, state: memoryState() }).pipe(
        map((pair) => pair.left),
      ),
    holds: 21,
    badOptions: { keep: () => join(EMPTY, EMPTY, { ...alone, keep: 'right' }) },
  },
  untilDrain: { make: () => untilDrain(), holds: 0 },
  'shard, batch and unbatch in a pipe': {
    make: (work) =>
      pipe(shard(keyOf, work, { concurrency: 2, prefetch: 8 }), batch({ size: 4 }), unbatch()),
    holds: 10 + 20 + 8,
    concurrency: 2,
    order: 'key',
  },
});

// These lose records on the user's order, so only the rules that do not count records apply.
describeContract(
  (subject) => operatorChecks(subject).filter(({ rule }) => [4, 7, 8].includes(rule)),
  {
    'queue that drops the oldest': {
      make: () => queue({ capacity: 10, overflow: 'drop-oldest' }),
      holds: 11,
    },
    'queue that drops the newest': {
      make: () => queue({ capacity: 10, overflow: 'drop-newest' }),
      holds: 11,
    },
  },
);

// It acknowledges a record once that is in its window, so only the check of its options applies.
const counts = { time: () => 0, window: { sizeMs: 1 }, initial: () => 0, reduce: (n) => n + 1 };
describeContract((subject) => operatorChecks(subject).filter(({ name }) => /option/.test(name)), {
  aggregate: {
    make: () => aggregate(counts),
    holds: 1000,
    badOptions: {
      graceMs: () => aggregate({ ...counts, graceMs: -1 }),
      window: () => aggregate({ ...counts, window: { sizeMs: 1, gapMs: 1 } }),
      everyMs: () => aggregate({ ...counts, window: { sizeMs: 1, everyMs: 2 } }),
    },
  },
});
