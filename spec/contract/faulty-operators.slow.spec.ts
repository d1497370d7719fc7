import { acknowledge, batch, dropping, parallel, queue, sequential, unbatch } from 'rx-sluice';
import { operatorChecks } from 'rx-sluice/testing';
import { concatMap, distinct, filter, mergeAll, of, pipe, toArray } from 'rxjs';
import { describe } from 'vitest';
import { leakingTimer, recursing } from './faults.js';
import { itReports } from './suite.js';

const sound = { make: (work) => sequential(work), holds: 17, concurrency: 1 };

describe('the checks of an operator', () => {
  itReports(operatorChecks, sound, {
    'reads further ahead than it says': {
      make: (work) => sequential(work, { prefetch: 60 }),
      rules: [1],
      says: /It read on with \d+ records unfinished, but holds 17/,
    },
    'runs one handler too many': {
      make: (work) => parallel(work, { concurrency: 3, ordered: true }),
      holds: 19,
      concurrency: 2,
      rules: [2],
      says: /3 handlers ran at once, not 2/,
    },
    'loses a record': {
      make: (work) => pipe(sequential(work), dropping(filter(({ id }) => id !== 40))),
      rules: [3, 5, 6, 9],
      says: /Records were not passed on: 40\./,
    },
    'doubles a record': {
      make: (work) =>
        pipe(
          sequential(work),
          concatMap((record) => (record.id === 40 ? of(record, record) : of(record))),
        ),
      rules: [3, 6, 9],
      says: /Records were passed on too often: 40\./,
    },
    'lets results overtake each other': {
      make: (work) => parallel(work, { concurrency: 4 }),
      holds: 20,
      concurrency: 4,
      rules: [4],
      says: /Record \d+ came after record \d+/,
    },
    'ignores keys': {
      make: (work) => parallel(work, { concurrency: 4 }),
      holds: 20,
      concurrency: 4,
      order: 'key',
      rules: [4],
      says: /Record \d+ came after record \d+/,
    },
    'acknowledges before its work': {
      make: (work) => pipe(acknowledge({ prefetch: 1 }), sequential(work)),
      holds: 18,
      rules: [5, 6],
      says: /were acknowledged before they were finished/,
    },
    'swallows the failure of its work': {
      make: (work) => sequential(work, { onError: 'skip' }),
      rules: [5],
      says: /were acknowledged before they were finished|The run succeeded/,
    },
    'forgets its partial batch at the end': {
      make: () =>
        pipe(
          batch({ size: 4, maxWaitMs: null }),
          dropping(filter(({ length }) => length === 4)),
          unbatch(),
        ),
      holds: 28,
      concurrency: undefined,
      rules: [3, 5, 6, 9],
      says: /rule 6 \(drain\): drained while its source is idle, flushes what it holds/,
    },
    'keeps the signal from its handler': {
      make: (work) => sequential((record) => work(record, new AbortController())),
      rules: [7],
      says: /The signal of a running handler did not fire/,
    },
    'leaves a timer running': {
      make: (work) => pipe(leakingTimer, sequential(work)),
      only: /aborted while its work stalls/,
      timeoutMs: 1000,
      rules: [7],
      says: /keeps the process alive: Timeout/,
    },
    'works off its queue by recursion': {
      make: (work) => pipe(sequential(work), recursing),
      rules: [8],
      says: /The stack grew to over 400 calls/,
    },
    'gathers its whole input, and emits it in one go': {
      make: () => pipe(queue({ capacity: 1 }), toArray(), mergeAll()),
      concurrency: undefined,
      only: /rule [18]/,
      rules: [1, 8],
      says: /items came out while a timer that was due could not fire/,
    },
    'shares its state among subscriptions': {
      make(work) {
        const seen = new Set();
        return pipe(sequential(work), dropping(filter(({ id }) => !seen.has(id) && seen.add(id))));
      },
      rules: [9],
      says: /Records were not passed on/,
    },
    'accepts a bad option': {
      badOptions: { keySelector: () => distinct(7) },
      only: /rule 9/,
      rules: [9],
      says: /A bad keySelector was accepted/,
    },
  });
});
