// When commits are made, and the cases in which a simpler design gives wrong results.
import { batch, parallel, pull, sequential, shard, sink } from 'rx-sluice';
import { connectorSink } from 'rx-sluice/connector';
import { bufferTime, concatMap, interval, map, retry, Subject, take, tap } from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { silentLog } from '../../../../lib/base/log.js';
import { elapse, play } from '../../../support/virtual-time.js';
import { briefly, counts, feed, pass, watch } from './feeds.js';
import { Database, pause, Process, toTable } from './world.js';

let db;
const range = (count) => Array.from({ length: count }, (_, id) => ({ id }));
const counting = (state = db.connect()()) =>
  shard(
    () => 'all',
    (record, { state }) => ((state.value = (state.value ?? 0) + 1), record),
    { state },
  );
const total = () => JSON.parse(db.rows({ kind: 'keys' }).get('"all"')?.text.slice(2) ?? '[0]')[0];
const withIds = (records, hooks = {}) =>
  pull(records, { id: ({ id }) => id, ack: () => undefined, ...hooks });
const slowly = (ms) => sequential((one) => pause(ms).then(() => one), { prefetch: 1 });

beforeEach(() => {
  vi.useFakeTimers({ now: 1e12 });
  db = new Database();
});

describe('a commit is made', () => {
  it('about once a second in a busy run', async () => {
    watch(withIds(range(1e4)).pipe(slowly(5), counting()));
    await pass(10_000);
    expect(db.commits.length).toBeGreaterThanOrEqual(8);
    expect(db.commits.length).toBeLessThanOrEqual(10);
  });

  it('at once when the source is idle, and then no more', async () => {
    const input = feed();
    input.add({});
    watch(input.source.pipe(counting()));
    await pass(20);
    expect(total()).toBe(1);
    await pass(10_000);
    expect(db.commits).toHaveLength(1);
  });

  it('at once when the source waits for acknowledgements', async () => {
    let out = 0;
    async function* tenAtATime() {
      for (const record of range(100)) {
        while (out === 10) await pause(1);
        out++;
        yield record;
      }
    }
    const input = withIds(tenAtATime, { ack: () => out--, isStarved: () => out === 10 });
    const { elapsedMs } = await play(input.pipe(counting(), batch({ maxWaitMs: null }), toTable()));
    expect([db.table.length, elapsedMs < 1000]).toEqual([100, true]);
  });

  it.each([
    ['everyMs', () => ({ everyMs: 5000 })],
    ['flushOn', () => ({ flushOn: interval(5000), maxWaitMs: null })],
  ])('at the pace of a batch with %s', async (_name, options) => {
    const batches = batch({ size: 1e4, ...options() });
    const { results } = watch(withIds(range(1e4)).pipe(slowly(50), counting(), batches, toTable()));
    await pass(16_000);
    expect([results.length, db.commits.length]).toEqual([3, 3]);
    expect(db.table).toHaveLength(total());
  });

  it('before its records are acknowledged', async () => {
    const seen = [];
    await play(
      withIds(range(300), { ack: ({ id }) => seen.push(total() > id) }).pipe(
        slowly(10),
        counting(),
      ),
    );
    expect(seen).toEqual(Array(300).fill(true));
  });

  it('only after the one before, and a key is loaded once', async () => {
    db = new Database({ delay: () => 1500 });
    const state = db.connect()();
    const [commit, load] = [state.backend.commit, vi.spyOn(state.backend, 'load')];
    let [open, most] = [0, 0];
    state.backend.commit = (one) => {
      most = Math.max(most, ++open);
      return commit(one).finally(() => open--);
    };
    await play(pull(range(1000)).pipe(slowly(20), counting(state)));
    expect([total(), most, load.mock.calls.length]).toEqual([1000, 1, 1]);
    expect(db.commits.length).toBeGreaterThan(3);
  });

  it('once, though its reply is lost', async () => {
    db = new Database({ losesReply: vi.fn().mockReturnValueOnce(true) });
    const { commits } = await play(withIds(range(9)).pipe(counting(), toTable()), {
      log: silentLog,
    });
    expect([total(), db.table.length, commits.rollbacks]).toEqual([9, 9, 0]);
  });

  it('though a sink holds receipts until it is durable', async () => {
    const file = connectorSink('file', {}, () => {
      const waiting = [];
      const flush = () => waiting.splice(0).forEach((resolve) => resolve());
      const whenDurable = () => new Promise((resolve) => waiting.push(resolve));
      return { write: () => undefined, whenDurable, flush, close: flush };
    });
    watch(withIds(range(1e4)).pipe(slowly(10), counting(), file));
    await pass(3000);
    expect(total()).toBeGreaterThan(100);
  });

  it('without pausing a source that reads for one record in concatMap', async () => {
    const inner = concatMap(() => withIds(range(300), { name: 'inner', ack: undefined }));
    await play(withIds(range(4)).pipe(inner, slowly(10), counting()));
    expect(total()).toBe(1200);
  });

  it("without pausing a handler's inner source", async () => {
    const inner = parallel(() => pull(range(30)).pipe(slowly(100)), {
      concurrency: 1,
      prefetch: 1,
    });
    await play(withIds(range(20)).pipe(inner, counting()));
    expect([total(), db.commits.length > 1]).toEqual([600, true]);
  });

  it('only once the values of a Subject are through', async () => {
    const input = new Subject();
    watch(input.pipe(counting(), slowly(3000), toTable()));
    input.next('a');
    await pass(2900);
    expect(total()).toBe(0);
    await pass(200);
    expect([total(), db.table]).toEqual([1, ['a']]);
  });
});

describe('the work since the last commit is discarded', () => {
  it('when take cuts records short', async () => {
    const ack = vi.fn();
    await play(withIds(range(9), { ack }).pipe(counting(), slowly(5), take(2)), { log: silentLog });
    expect([total(), ack.mock.calls]).toEqual([0, []]);
  });

  it('and a record that always fails is not tried without end', async () => {
    const failing = sink(() => Promise.reject(new Error('The sink is down.')));
    const pipeline = withIds(range(1)).pipe(counting(), failing, retry(2));
    await expect(play(pipeline, { log: silentLog })).rejects.toThrow('The sink is down.');
    expect(total()).toBe(0);
  });

  it('when another process has committed the same record since this one began', async () => {
    const slow = watch(withIds(range(5)).pipe(slowly(100), counting()));
    await play(withIds(range(5)).pipe(counting()));
    const { commits } = await elapse(slow.done);
    expect([total(), commits.rollbacks]).toEqual([5, 1]);
  });

  it('and comes again although bufferTime has emitted empty arrays meanwhile', async () => {
    const buffered = withIds(range(5)).pipe(slowly(100), counting(), bufferTime(30), toTable());
    const slow = watch(buffered, { log: silentLog });
    await play(withIds(range(5)).pipe(counting()));
    const { commits } = await elapse(slow.done);
    expect([total(), db.table, commits.rollbacks]).toEqual([5, [], 1]);
  });

  it('and comes again although those arrays were made into other values', async () => {
    const summed = [bufferTime(30), map(({ length }) => ({ length })), toTable()];
    const slow = watch(withIds(range(5)).pipe(slowly(100), counting(), ...summed));
    await play(withIds(range(5)).pipe(counting()));
    const { commits } = await elapse(slow.done);
    const written = db.table.filter(({ length }) => length > 0);
    expect([total(), written, commits.rollbacks]).toEqual([5, [], 1]);
  });

  it('when the store fails, which retry() sees', async () => {
    const state = db.connect()();
    vi.spyOn(state.backend, 'commit').mockRejectedValueOnce(new Error('The disk is full.'));
    const error = vi.fn();
    await play(withIds(range(9)).pipe(counting(state), toTable(), tap({ error }), retry(1)));
    expect([total(), db.table.length, error.mock.calls.length]).toEqual([9, 9, 1]);
  });
});

it('a duplicate is acknowledged only after its original is committed', async () => {
  const seen = [];
  const twice = withIds([{ id: 1 }, { id: 1 }], { ack: () => seen.push(total()) });
  await play(twice.pipe(slowly(3000), counting()));
  expect(seen).toEqual([1, 1]);
});

it('a record that another process commits during the run is passed over', async () => {
  const claimed = withIds(async function* () {
    yield { id: 'own' };
    await pause(5000);
    yield { id: 0 };
  });
  const first = watch(claimed.pipe(counting()));
  await pass(100);
  await play(withIds(range(1)).pipe(counting()));
  await elapse(first.done);
  expect([total(), first.results]).toEqual([2, [{ id: 'own' }]]);
});

it.each([1, 2, 3])(
  'a window leaves the store with its row, through a crash at commit %i',
  async (count) => {
    const [input, process] = [feed(), new Process({ step: 'applied', count })];
    const live = (own) =>
      watch(input.source.pipe(counts(), toTable()), { state: db.connect(own)() });
    const { abort } = live(process);
    process.onDeath.push(() => queueMicrotask(abort));
    await pass(100);
    input.at(98, 99, 100, 101);
    await pass(200);
    expect(process.isDead).toBe(true);
    live();
    input.at(200);
    await pass(200);
    expect(briefly(db.table)).toEqual(['0: 2', '100: 2']);
  },
);
