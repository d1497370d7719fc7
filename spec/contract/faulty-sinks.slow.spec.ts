import { sink } from 'rx-sluice';
import { sinkChecks } from 'rx-sluice/testing';
import { pipe } from 'rxjs';
import { describe } from 'vitest';
import { leakingTimer, recursing } from './faults.js';
import { itReports } from './suite.js';

/** `make` gets a sound `write`, and the array in which that stores. */
const opening = (make) => (work) => {
  const stored = [];
  const write = async (batch, context) => stored.push(...(await work(batch, context)));
  return { sink: make(write, stored, work), stored: () => stored };
};

describe('the checks of a sink', () => {
  itReports(
    sinkChecks,
    { holds: 30, concurrency: 1 },
    {
      'takes more batches than it says': {
        open: opening((write) => sink(write, { prefetch: 10 })),
        rules: [1],
        says: /It read on with \d+ records unfinished, but holds 30/,
      },
      'runs two writes at once': {
        open: opening((write) => sink(write, { concurrency: 2 })),
        holds: 40,
        order: 'none',
        rules: [2],
        says: /2 handlers ran at once, not 1/,
      },
      'leaves a record out of each write': {
        open: opening((write) => sink((batch, context) => write(batch.slice(1), context))),
        rules: [3, 5, 6, 9],
        says: /Records were not stored: 0, 10, 20/,
      },
      'stores each batch backwards': {
        open: opening((write) => sink((batch, context) => write(batch.toReversed(), context))),
        rules: [4],
        says: /Record 8 came after record 9/,
      },
      'stores a batch only with the next': {
        open: opening((_write, stored, work) => {
          let pending = [];
          const flush = () => stored.push(...pending.splice(0));
          const write = async (batch, context) => {
            await work(batch, context);
            flush();
            pending = [...batch];
          };
          return sink(write, { close: flush });
        }),
        rules: [5],
        says: /were acknowledged before they were stored/,
      },
      'never flushes its buffer at the end': {
        open: opening((_write, stored, work) => {
          const pending = [];
          return sink(async (batch, context) => {
            pending.push(...(await work(batch, context)));
            if (pending.length >= 40) stored.push(...pending.splice(0));
          });
        }),
        readableAtEnd: true,
        rules: [3, 6, 9],
        says: /flushes what it holds\n {2}Records were not stored/,
      },
      'leaves a timer running': {
        open: opening((write) => pipe(leakingTimer, sink(write))),
        only: /aborted while the next stage stalls/,
        timeoutMs: 1000,
        rules: [7],
        says: /keeps the process alive: Timeout/,
      },
      'passes batches on by recursion': {
        open: opening((write) => pipe(sink(write), recursing)),
        only: /rule [13489]/,
        rules: [8],
        says: /The stack grew to over 400 calls/,
      },
      'stays closed after its first subscription': {
        open: opening((write) => {
          let isClosed = false;
          const close = () => (isClosed = true);
          return sink((batch, context) => isClosed || write(batch, context), { close });
        }),
        rules: [9],
        says: /Records were not stored/,
      },
    },
  );
});
