// Each stage gives what its stock counterpart gives in plain RxJS, with no run around it.
import fc from 'fast-check';
import { batch, parallel, sequential, shard } from 'rx-sluice';
import { bufferCount, concatMap, from, groupBy, lastValueFrom, mergeMap } from 'rxjs';
import { pipe, toArray } from 'rxjs';
import { beforeEach, expect, it, vi } from 'vitest';
import { after, sorted, tracked, upTo } from '../support/flow.js';
import { elapse, valuesOf } from '../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers());

const MOST = 24;

/**
 * A record's handler gives a result after each of its delays. The record's own power of two is part
 * of each, so that no two handlers are due at once: the order of a tie is nobody's promise.
 */
const records = (delays) =>
  fc
    .array(fc.record({ key: fc.nat(3), delays }), { maxLength: MOST, size: 'max' })
    .map((all) => all.map((record, id) => ({ ...record, id })));

const oneResult = records(fc.tuple(fc.nat(9)));
const someResults = records(fc.array(fc.nat(9), { maxLength: 3 }));

const delayOf = ({ id }, delay) => delay * 2 ** MOST + 2 ** id;

const promised = (record) =>
  after(delayOf(record, record.delays[0]), { id: record.id, key: record.key });

const observed = (record) =>
  from(record.delays).pipe(
    concatMap((delay, nth) =>
      after(delayOf(record, delay), { id: record.id, key: record.key, nth }),
    ),
  );

const work = fc.oneof(
  fc.tuple(oneResult, fc.constant(promised)),
  fc.tuple(someResults, fc.constant(observed)),
);
const concurrencies = fc.integer({ min: 1, max: 6 });

const plain = (input, operator) => elapse(lastValueFrom(from(input).pipe(operator, toArray())));

/** The values behind a source with `ack`, which must have acknowledged each record once. */
async function sluiced(input, operator) {
  const { source, log } = tracked(input);
  const values = await valuesOf(source.pipe(operator));
  expect(sorted(log.acked.map(({ id }) => id))).toEqual(upTo(input.length));
  return values;
}

/** Both the stage, and the stock operator in a run, give what that operator gives outside one. */
async function expectAlike(input, stage, stock, view = (values) => values) {
  const expected = view(await plain(input, stock));
  expect(view(await sluiced(input, stage))).toEqual(expected);
  expect(view(await sluiced(input, stock))).toEqual(expected);
}

const holds = (...parts) => fc.assert(fc.asyncProperty(...parts));

it('sequential is concatMap', () =>
  holds(work, ([input, handler]) => expectAlike(input, sequential(handler), concatMap(handler))));

it('parallel is mergeMap with a limit', () =>
  holds(work, concurrencies, ([input, handler], concurrency) =>
    expectAlike(input, parallel(handler, { concurrency }), mergeMap(handler, concurrency)),
  ));

it("parallel with ordered gives the results of mergeMap in the input's order", () =>
  holds(work, concurrencies, async ([input, handler], concurrency) => {
    const merged = await plain(input, mergeMap(handler, concurrency));
    const ordered = await sluiced(input, parallel(handler, { concurrency, ordered: true }));
    expect(ordered).toEqual(merged.toSorted((a, b) => a.id - b.id));
  }));

it('shard is groupBy with concatMap in each group, for each key', () =>
  holds(work, concurrencies, fc.boolean(), ([input, handler], concurrency, pinned) => {
    const keyOf = ({ key }) => key;
    const grouped = pipe(
      groupBy(keyOf),
      mergeMap((group) => group.pipe(concatMap(handler))),
    );
    const byKey = (values) => values.toSorted((a, b) => a.key - b.key);
    return expectAlike(input, shard(keyOf, handler, { concurrency, pinned }), grouped, byKey);
  }));

it('batch with a size is bufferCount', () =>
  holds(work, fc.integer({ min: 1, max: 10 }), ([input, handler], size) =>
    // By default a batch also leaves when it is old.
    expectAlike(
      input,
      pipe(concatMap(handler), batch({ size, maxWaitMs: null })),
      pipe(concatMap(handler), bufferCount(size)),
    ),
  ));
