// Judges a pipeline of stock operators from outside. Records are `{ id }`, and keep that in results.
import { pull, sink, start } from 'rx-sluice';
import * as rx from 'rxjs';
import { expect } from 'vitest';
import { after, sorted, upTo } from '../support/flow.js';
import { elapse } from '../support/virtual-time.js';

export const LIMITS = { maxQueued: 4, maxActive: 8, maxBuffered: 20 };

export const recordsUpTo = (count) => upTo(count).map((id) => ({ id }));

/** The ids of the records that a value came from. */
export function idsIn(value) {
  if (typeof value !== 'object' || value === null) return [];
  return 'id' in value ? [value.id] : Object.values(value).flatMap(idsIn);
}

/** An inner Observable that answers after `ms`. */
export const slowly =
  (ms = 3) =>
  (value) =>
    rx.timer(ms).pipe(rx.map(() => value));

/** A source that is faster than its writer, and a ledger of all that becomes of its records. */
export function ledger({ count = 300, hasAck = true, writeMs = 2, onRead = rx.noop } = {}) {
  const seen = { read: 0, mostAhead: 0, acked: [], nacked: [], written: [], early: [] };
  const acked = new Set();
  async function* read() {
    for (const record of recordsUpTo(count)) {
      if (record.id % 10 === 0) await after(1);
      seen.read++;
      seen.mostAhead = Math.max(seen.mostAhead, seen.read - acked.size - seen.nacked.length);
      onRead(seen.read);
      yield record;
    }
  }
  const hooks = {
    ack: ({ id }) => void (acked.add(id), seen.acked.push(id)),
    nack: ({ id }) => void seen.nacked.push(id),
  };
  const write = async (value) => {
    await (writeMs === Infinity ? new Promise(rx.noop) : after(writeMs));
    seen.early.push(...idsIn(value).filter((id) => acked.has(id)));
    seen.written.push(value);
    return value;
  };
  return { seen, write, source: pull(read, hasAck ? hooks : {}) };
}

/** The read that is under way when a source stops is never taken up. */
export function expectEachSettledOnce({ acked, nacked, read }) {
  const settled = sorted([...acked, ...nacked]);
  expect(settled).toEqual(upTo(Math.max(settled.length, read - 1)));
}

export const writers = { 'a sink': sink, concatMap: rx.concatMap };

/** Runs `source`, `operator` and a writer to their end, under fake timers. */
export async function trial(operator, { writer = sink, limits = LIMITS, ...settings } = {}) {
  const { seen, source, write } = ledger(settings);
  const { done } = start(operator(source, write).pipe(writer(write)), limits);
  const error = await elapse(done).then(rx.noop, rx.identity);
  return { ...seen, error };
}
