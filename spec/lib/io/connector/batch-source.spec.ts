import fc from 'fast-check';
import { run, sink, start } from 'rx-sluice';
import { tap } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { sleep } from '../../../../lib/base/clock.js';
import { connectorSource } from '../../../../lib/io/connector/source.js';
import { upTo } from '../../../support/flow.js';
import { play } from '../../../support/virtual-time.js';

/** A source whose feed delivers what `deliveries` yields. */
const sourceOf = (deliveries, options, hooks = {}) =>
  connectorSource('source', options, () => ({ read: deliveries, ...hooks }));

/** When each batch left and its size, for one record at each of `times` and an end at `endMs`. */
async function batchesOf(times, endMs, options, endsBatch?) {
  vi.useFakeTimers({ now: 0 });
  const until = (ms) => ms > Date.now() && sleep(ms - Date.now());
  async function* deliveries() {
    for (const ms of times) {
      await until(ms);
      yield { records: [1], endsBatch };
    }
    await until(endMs);
  }
  const left = [];
  await play(
    sourceOf(deliveries, options).pipe(tap(({ length }) => left.push([Date.now(), length]))),
  );
  return left;
}

it('a delivery can end its batch at once', async () => {
  expect(await batchesOf([0, 2], 9000, {}, () => true)).toEqual([
    [0, 1],
    [2, 1],
  ]);
});

it('is one member of its run, which counts records and batches', async () => {
  async function* deliveries() {
    yield { records: upTo(5) };
  }
  const { stages } = await run(sourceOf(deliveries, { batchSize: 2 }));
  expect(stages).toMatchObject([{ name: 'source', kind: 'source', received: 5, emitted: 3 }]);
});

it('reads no more once it is aborted, though handing back makes room', async () => {
  vi.useFakeTimers();
  const [read, handedBack] = [[], []];
  async function* deliveries() {
    for (let id = 0; ; id++) {
      read.push(id);
      yield { id, records: [id] };
    }
  }
  const hooks = { ack: vi.fn(), nack: ({ id }) => handedBack.push(id) };
  const stuck = sink(() => new Promise(() => undefined));
  const handle = start(sourceOf(deliveries, { batchSize: 1 }, hooks).pipe(stuck));
  const ended = expect(handle.done).rejects.toMatchObject({ name: 'AbortError' });
  await vi.advanceTimersByTimeAsync(100);
  const readBefore = [...read];
  handle.abort();
  await vi.runAllTimersAsync();
  await ended;
  expect(read).toEqual(readBefore);
  expect(handedBack.toSorted((a, b) => a - b)).toEqual(read);
});

describe('batches', () => {
  it('gives batches of exactly batchSize, and finishes a delivery after its last record', async () => {
    vi.useFakeTimers();
    const property = async (sizes, batchSize) => {
      let next = 0;
      const log = { acked: [] };
      const ack = ({ records }) => log.acked.push(records);
      async function* deliveries() {
        for (const size of sizes) yield { records: upTo(size).map(() => next++) };
      }
      const batches = [];
      const write = async (records) => {
        expect(log.acked.flat().filter((n) => n >= records[0])).toEqual([]);
        batches.push(records);
      };
      await play(sourceOf(deliveries, { batchSize }, { ack }).pipe(sink(write)));
      expect(batches.flat()).toEqual(upTo(next));
      expect(batches.slice(0, -1).filter(({ length }) => length !== batchSize)).toEqual([]);
      expect(log.acked).toHaveLength(sizes.length);
    };
    await fc.assert(
      fc.asyncProperty(fc.array(fc.nat(25)), fc.integer({ min: 1, max: 12 }), property),
    );
  });

  it.each([
    ['after flushMs of quiet', [0, 2], { flushMs: 3 }, [5, 2]],
    ['at five times flushMs in a trickle', [0, 2, 4, 6, 8, 10, 12, 14], { flushMs: 3 }, [15, 8]],
    ['at maxWaitMs', [0, 2], { flushMs: null, maxWaitMs: 7 }, [7, 2]],
    ['only at the end with flushMs: null', [0], { flushMs: null }, [60_000, 1]],
  ])('lets a partial batch leave %s', async (_, times, options, batch) => {
    expect(await batchesOf(times, 60_000, options)).toEqual([batch]);
  });
});
