// One pipeline, written with stock operators and with stages. It drops one order in ten.
import { equal } from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { parallel, pull, run, sink } from 'rx-sluice';
import { concatMap, EMPTY, filter, from, lastValueFrom, mergeMap, pipe, tap } from 'rxjs';

const concurrency = 32;
const tally = { logged: 0, saved: 0, acked: 0 };

const isPaid = ({ id }) => id % 10 !== 0;
const log = () => void tally.logged++;
const addTax = async ({ id, net }) => ({ id, net, tax: net / 5 });
const ack = () => void tally.acked++;

async function save(batch) {
  await nextTurn();
  tally.saved += batch.length;
}

function* orders(count) {
  for (let id = 0; id < count; id++) yield { id, net: id % 1000 };
}

export const withStock = (buffer) =>
  pipe(filter(isPaid), tap(log), mergeMap(addTax, concurrency), buffer, concatMap(save));

/** No stock operator is left, so what following one costs is no part of the baseline. */
export const withStages = (batch) =>
  pipe(
    parallel((order) => (isPaid(order) ? (log(), addTax(order)) : EMPTY), { concurrency }),
    batch,
    sink(save, { concurrency: 1 }),
  );

/** How many orders were dealt with, once it is sure that the paid ones were saved. */
function checked(count) {
  equal(tally.logged, 0.9 * count);
  equal(tally.saved, 0.9 * count);
  return count;
}

export async function acknowledged(count, operators) {
  await run(pull(orders(count), { ack }).pipe(operators));
  equal(tally.acked, count);
  return checked(count);
}

/** Plain RxJS is bounded only if it is fed in parts, each acknowledged once it is all saved. */
export async function inParts(count, operators) {
  // Small, since a long queue slows mergeMap. Its 900 paid orders make two buffers.
  const size = 1000;
  const shared = orders(count);
  for (let read = 0; read < count; read += size) {
    const part = Array.from({ length: size }, () => shared.next().value);
    await lastValueFrom(from(part).pipe(operators));
    part.forEach(ack);
  }
  return checked(count);
}
