// What to expect of `play` in orders.js.
import { expect } from 'vitest';
import { sorted, upTo } from '../support/flow.js';

export const paidOrders = (count) =>
  upTo(count)
    .filter((id) => id % 10 !== 9)
    .map((id) => ({ id, tax: id / 5 }));

/** For each shape, an input that is well over the most that it may read ahead of its writes. */
export const LOADS = [
  // One buffer is being filled, one is being saved and 16 wait.
  { shape: 'bufferCount', count: 30_000, bound: 10_000 },
  { shape: 'bufferTime', count: 30_000, bound: 10_000 },
  { shape: 'groupBy', count: 1000, bound: 250 },
];

export function expectSafe(outcome, { count, bound = count }) {
  const { state, error, ackedEarly, saved, acked, mostAhead } = outcome;
  expect({ state, error, ackedEarly }).toEqual({ state: 'done', ackedEarly: [] });
  expect(saved.toSorted((a, b) => a.id - b.id)).toEqual(paidOrders(count));
  expect(sorted(acked)).toEqual(upTo(count));
  expect(mostAhead).toBeLessThanOrEqual(bound);
}

export function expectRefused({ error, read, acked }, words) {
  expect({ error, read, acked }).toEqual({
    error: { name: 'ReceiptError', message: expect.stringMatching(words) },
    read: 0,
    acked: [],
  });
}
