import { broadcast, createScheduler, parallel, pull, scheduled, sequential } from 'rx-sluice';
import * as rx from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { soon } from '../../../lib/base/clock.js';
import { marbles, taking, upTo } from '../../support/flow.js';

it('does its work once, in a microtask, and leaves no timer', async () => {
  vi.useFakeTimers();
  const work = vi.fn();
  soon(work);
  expect(work).not.toHaveBeenCalled();
  await Promise.resolve();
  expect([work.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0]);
});

it('does its work once in a marble test too', async () => {
  const work = vi.fn();
  marbles(() => soon(work));
  expect(work).toHaveBeenCalledOnce();
  await Promise.resolve();
  expect(work).toHaveBeenCalledOnce();
});

describe('a marble test may end while timers of the same frame are due', () => {
  const scheduler = () => createScheduler({ partitions: 1 });
  const shared = (slots) => pull([[1], [2]]).pipe(scheduled(slots, taking(2)));

  it.each([
    [
      'inner sources',
      () =>
        pull(upTo(9)).pipe(
          parallel(taking(2)),
          sequential((n) => pull([n])),
        ),
    ],
    ['paused sources', () => pull(upTo(99)).pipe(parallel(taking(2)))],
    ['branches', () => pull(upTo(99)).pipe(broadcast([parallel(taking(2)), parallel(taking(2))]))],
    ['a scheduler', (slots = scheduler()) => rx.merge(shared(slots), shared(slots))],
  ])('with %s', (_, pipeline) => {
    marbles(({ expectObservable }) => {
      const first = () =>
        pipeline().pipe(
          rx.take(1),
          rx.map(() => 'a'),
        );
      expectObservable(rx.merge(first(), first(), first()).pipe(rx.take(2))).toBe('--(aa|)');
    });
  });
});
