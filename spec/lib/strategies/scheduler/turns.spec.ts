import { createScheduler, scheduled } from 'rx-sluice';
import { of, Subject } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { marbles } from '../../../support/flow.js';
import { expectIdle, needing } from './pipelines.js';

/** Each row is the slots that a pipeline needs, when its batches end, and its further options. */
function expectTurns(options, rows) {
  const scheduler = createScheduler({ partitions: 10, ...options });
  marbles(({ expectObservable }) => {
    for (const [needs, ends, more] of rows) {
      expectObservable(needing(scheduler, needs, more)).toBe(ends);
    }
  });
  expectIdle(scheduler);
}

const inTurn = [
  [4, '---(x|)'],
  [8, '------(x|)'],
  [4, '---------(x|)'],
];

describe('the reference cases, on 10 partitions', () => {
  it('runs five pipelines of 2 together', () => {
    expectTurns({}, Array(5).fill([2, '---(x|)']));
  });

  it('runs two pipelines of 5 together', () => {
    expectTurns({}, Array(2).fill([5, '---(x|)']));
  });

  it('runs P1 and P3 together, and then P2 alone', () => {
    expectTurns({}, [
      [4, '---(x|)'],
      [8, '------(x|)'],
      [4, '---(x|)'],
    ]);
  });

  it('runs them one after another with maxConcurrentBatchPartitions: 5', () => {
    expectTurns({ maxConcurrentBatchPartitions: 5 }, inTurn);
  });

  it('runs them one after another with maxConcurrent: 1', () => {
    expectTurns({ maxConcurrent: 1 }, inTurn);
  });
});

describe('turns', () => {
  const thrice = { batches: 3 };

  it('makes the sixth pipeline of 2 wait', () => {
    expectTurns({}, [...Array(5).fill([2, '---(x|)']), [2, '------(x|)']]);
  });

  it('go round robin', () => {
    expectTurns({}, [
      [4, '---x-----x-----(x|)', thrice],
      [8, '------x-----x-----(x|)', thrice],
      [4, '---x-----x-----(x|)', thrice],
    ]);
    expectTurns({ maxConcurrent: 1 }, [
      [1, '---x--------x--------(x|)', thrice],
      [1, '------x--------x--------(x|)', thrice],
      [1, '---------x--------x--------(x|)', thrice],
    ]);
  });

  it('are not taken from a wide pipeline by narrow ones that overlap', () => {
    expectTurns({}, [
      [1, '--x-----x-(x|)', { batches: 3, ms: 2 }],
      [1, '---x-----x--(x|)', thrice],
      [10, '------(x|)'],
    ]);
  });

  it('are not taken from it by ever new pipelines either', () => {
    expectTurns({}, [
      [1, '---(x|)'],
      [10, '--------(x|)'],
      [1, '-----(x|)', { at: 2 }],
      [1, '-----------(x|)', { at: 4 }],
    ]);
  });

  it('let a pipeline go on that leaves room for the one that waits', () => {
    expectTurns({}, [
      [4, '---------(x|)', { ms: 9 }],
      [8, '------------(x|)'],
      [2, '---x--x--(x|)', thrice],
    ]);
  });

  it('pass through 3,000 instant pipelines on a flat stack', () => {
    const scheduler = createScheduler({ partitions: 1 });
    const first = new Subject();
    let finished = 0;
    of([0])
      .pipe(scheduled(scheduler, () => first))
      .subscribe();
    const instant = of([0]).pipe(scheduled(scheduler, () => finished++));
    for (let nth = 0; nth < 3000; nth++) instant.subscribe();
    first.complete();
    expect(finished).toBe(3000);
  });

  it('count a batch as no wider than maxPartitionsPerBatch', () => {
    expectTurns({}, Array(2).fill([100, '---(x|)', { maxPartitionsPerBatch: 5 }]));
  });
});

describe('a pool', () => {
  const low = { pool: 'low' };

  it('holds back its own pipelines, and no others', () => {
    expectTurns({ pools: { low: { maxConcurrency: 1 } } }, [
      [1, '---(x|)', low],
      [1, '------(x|)', low],
      [9, '--x-x-(x|)', { batches: 3, ms: 2 }],
    ]);
  });

  it('refuses a batch past its depth, with a PoolFullError', () => {
    const pools = { low: { maxConcurrency: 1, maxQueueDepth: 1 } };
    const scheduler = createScheduler({ partitions: 10, pools });
    const error = expect.objectContaining({
      name: 'PoolFullError',
      pool: 'low',
      message: "c: a batch was refused, since pool 'low' is at its maxQueueDepth of 1.",
    });
    marbles(({ expectObservable }) => {
      expectObservable(needing(scheduler, 1, low)).toBe('---(x|)');
      expectObservable(needing(scheduler, 1, low)).toBe('------(x|)');
      expectObservable(needing(scheduler, 1, { ...low, name: 'c' })).toBe('#', undefined, error);
    });
    expect(scheduler.stats().pools).toMatchObject([{ refused: 1, running: 0, waiting: 0 }]);
  });

  it('leaves a refusal to retry, or to onError', () => {
    const retry = { attempts: 4, delayMs: 1, maxDelayMs: 1 };
    expectTurns({ pools: { low: { maxConcurrency: 1, maxQueueDepth: 0 } } }, [
      [1, '---(x|)', low],
      [1, '------(x|)', { ...low, retry }],
      [1, '--|', { ...low, retry: { ...retry, attempts: 3 }, onError: 'skip' }],
    ]);
  });
});
