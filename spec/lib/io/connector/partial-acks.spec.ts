import fc from 'fast-check';
import { batch, broadcast, parallel, sink, start, unbatch } from 'rx-sluice';
import { connectorSource } from 'rx-sluice/connector';
import { bufferCount, connect, filter, map, merge, mergeMap, noop, pipe, tap } from 'rxjs';
import { beforeEach, expect, it, vi } from 'vitest';
import { after, never, sorted, upTo } from '../../../support/flow.js';
import { elapse, play, startFor } from '../../../support/virtual-time.js';

/** Delivers numbers in deliveries of these sizes, and logs what becomes of them. */
function delivering(sizes, { batchSize = 1000, onAck = noop, ackPart = undefined } = {}) {
  const log = { parts: [], whole: [], handedBack: [] };
  const note = (list, ids) => (ids.forEach(onAck), list.push(...ids));
  const source = connectorSource('source', { batchSize }, () => ({
    async *read() {
      let next = 0;
      for (const size of sizes) yield { records: upTo(size).map(() => next++) };
    },
    ack: ({ records }) => note(log.whole, records),
    nack: ({ records }) => log.handedBack.push(...records),
    ackPart:
      ackPart ??
      (({ records }, indexes) =>
        note(
          log.parts,
          indexes.map((at) => records[at]),
        )),
  }));
  return { source, log };
}

const stuckAt = (stuck) => parallel((id) => (id === stuck ? never() : id));

async function abort(run) {
  run.abort();
  await elapse(run.done.catch(() => undefined));
}

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

it.each([
  ['unbatch', unbatch()],
  [
    'tap and unbatch',
    pipe(
      tap(() => undefined),
      unbatch(),
    ),
  ],
])('behind %s, acknowledges the finished records while one is stuck', async (_name, split) => {
  const { source, log } = delivering([3, 4]);
  const run = await startFor(1000, source.pipe(split, stuckAt(4)));
  expect(log).toEqual({ whole: [], parts: [0, 1, 2, 3, 5, 6], handedBack: [] });
  await abort(run);
});

it('acknowledges what is finished when the run is aborted', async () => {
  const { source, log } = delivering([4]);
  await abort(await startFor(1, source.pipe(unbatch(), stuckAt(1))));
  expect(log).toEqual({ whole: [], parts: [0, 2, 3], handedBack: [0, 1, 2, 3] });
  expect(vi.getTimerCount()).toBe(0);
});

it('acknowledges a quick delivery only once, whole', async () => {
  const { source, log } = delivering([5, 5]);
  await play(
    source.pipe(
      unbatch(),
      parallel((id) => after(id)),
    ),
  );
  expect(log).toEqual({ whole: upTo(10), parts: [], handedBack: [] });
});

it.each([
  ['fails', () => Promise.reject(new Error('The server is away.'))],
  ['hangs', never],
])('ends well when a partial acknowledgement %s', async (_how, ackPart) => {
  const { source, log } = delivering([3], { ackPart });
  await play(
    source.pipe(
      unbatch(),
      parallel((id) => after(1000 * id)),
    ),
  );
  expect(log.whole).toEqual([0, 1, 2]);
});

// Each shape says how often a record is worked on before it is finished.
const each = (work) => pipe(unbatch(), parallel(work));
const whole = (work) => sink((ids) => Promise.all(ids.map(work)));
const sharing = (...branches) => connect((shared) => merge(...branches.map((one) => one(shared))));
const SHAPES = {
  plain: [1, each],
  'sorted in place': [
    1,
    (work) =>
      pipe(
        tap((ids) => ids.reverse()),
        each(work),
      ),
  ],
  copied: [
    1,
    (work) =>
      pipe(
        map((ids) => ids.toReversed()),
        each(work),
      ),
  ],
  'batched anew': [1, (work) => pipe(unbatch(), batch({ size: 3 }), each(work))],
  buffered: [1, (work) => pipe(unbatch(), bufferCount(3), whole(work))],
  'written, then split': [2, (work) => pipe(whole(work), each(work))],
  'each record twice': [
    2,
    (work) =>
      pipe(
        unbatch(),
        mergeMap((id) => [id, id]),
        parallel(work),
      ),
  ],
  'each batch twice': [
    2,
    (work) =>
      pipe(
        mergeMap((ids) => [ids, ids]),
        each(work),
      ),
  ],
  'records broadcast': [2, (work) => pipe(unbatch(), broadcast([parallel(work), parallel(work)]))],
  'batches broadcast': [2, (work) => broadcast([each(work), each(work)])],
  'shared, split first': [2, (work) => sharing(each(work), whole(work))],
  'shared, split last': [2, (work) => sharing(whole(work), each(work))],
  'shared by a filter': [
    1,
    (work) =>
      pipe(
        unbatch(),
        sharing(
          ...[0, 1].map((odd) =>
            pipe(
              filter((id) => id % 2 === odd),
              parallel(work),
            ),
          ),
        ),
      ),
  ],
};

it.each(Object.entries(SHAPES))(
  'never acknowledges an unfinished record: %s',
  (_name, [calls, shape]) =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.nat(6), { minLength: 1, maxLength: 4 }),
        fc.integer({ min: 1, max: 8 }),
        fc.array(fc.constantFrom(0, 0, 10, 700, 2000), { minLength: 1 }),
        fc.constantFrom(5, 600, 1500, Infinity),
        async (sizes, batchSize, delays, abortAt) => {
          const [worked, early] = [[], []];
          const onAck = (id) =>
            void (worked.filter((one) => one === id).length < calls && early.push(id));
          const { source, log } = delivering(sizes, { batchSize, onAck });
          let started = 0;
          const work = (id) => {
            const ms = delays[started++ % delays.length];
            return ms === 0 ? (worked.push(id), id) : after(ms).then(() => (worked.push(id), id));
          };
          const run = start(source.pipe(shape(work)));
          if (abortAt < Infinity) await vi.advanceTimersByTimeAsync(abortAt).then(() => abort(run));
          else await elapse(run.done);
          vi.clearAllTimers();
          expect(early).toEqual([]);
          expect(new Set(log.parts).size).toBe(log.parts.length);
          const total = sizes.reduce((sum, size) => sum + size);
          if (abortAt === Infinity) expect(sorted(log.whole)).toEqual(upTo(total));
        },
      ),
      { numRuns: 15 },
    ),
);
