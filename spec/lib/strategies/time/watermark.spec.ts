// When time moves on, and what becomes of records and windows when it does.
import { batch, join, memoryState, parallel, pull, sequential, unbatch } from 'rx-sluice';
import { filter, map, mergeAll } from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { silentLog } from '../../../../lib/base/log.js';
import { elapse, play } from '../../../support/virtual-time.js';
import { briefly, counts, feed, pass, watch } from '../commits/feeds.js';
import { Database, pause, toTable } from '../commits/world.js';

let db;
const stored = () => ({ state: db.connect()() });
const both = (read) => [read, read];
const pairing = { key: both(() => 1), time: both(({ at }) => at), withinMs: 10, graceMs: 0 };

beforeEach(() => {
  vi.useFakeTimers({ now: 1e12 });
  db = new Database();
});

describe.each([
  ['in memory', () => ({ state: memoryState() })],
  ['in a store', stored],
])('%s', (_, options) => {
  it('the watermark is the least of the partitions, less graceMs', async () => {
    const input = feed({ partitions: ['a', 'b'] });
    const { results } = watch(input.source.pipe(counts({ graceMs: 10 })), options());
    input.add({ at: 1 }, { at: 900 }, { at: 109, partition: 'b' });
    await pass(2000);
    expect(results).toEqual([]);
    input.add({ at: 110, partition: 'b' });
    await pass(100);
    expect(briefly(results)).toEqual(['0: 1']);
  });

  it.each([
    ['unbatch', unbatch],
    ['mergeAll', mergeAll],
  ])('%s keeps the partitions of a batch apart', async (_, split) => {
    const input = feed({ partitions: ['a', 'b'], split });
    input.add({ at: 1 }, { at: 2, partition: 'b' }, { at: 250 }, { at: 150, partition: 'b' });
    const { results } = watch(input.source.pipe(counts()), options());
    await pass(2000);
    expect(briefly(results)).toEqual(['0: 2']);
  });

  it('a partition holds it until it has been caught up and silent for a minute', async () => {
    const input = feed({ partitions: ['a', 'b'] });
    const { results } = watch(input.source.pipe(counts()), options());
    input.at(1, 100);
    await pass(59_000);
    expect(results).toEqual([]);
    await pass(3000);
    expect(briefly(results)).toEqual(['0: 1']);
  });

  it('a paused partition is never idle', async () => {
    const [input, late] = [feed({ partitions: ['a', 'b'] }), []];
    const windows = counts({ idleMs: 1000, onLate: (one) => late.push(one) });
    const { results, pause: hold, resume } = watch(input.source.pipe(windows), options());
    input.at(1, 100);
    await pass(200);
    hold();
    input.add({ at: 2, partition: 'b' }, { at: 100, partition: 'b' });
    await pass(5000);
    resume();
    await pass(500);
    expect([briefly(results), late]).toEqual([['0: 2'], []]);
  });

  it('stragglers hold it, and are not asked for all the time', async () => {
    const hasStragglers = vi.fn(() => true);
    const input = feed({ hasStragglers });
    const { results } = watch(input.source.pipe(counts()), options());
    input.at(1, 100);
    await pass(5000);
    expect(results).toEqual([]);
    expect(hasStragglers.mock.calls.length).toBeLessThan(20);
    input.at(2);
    await pass(50);
    hasStragglers.mockReturnValue(false);
    await pass(2000);
    expect(briefly(results)).toEqual(['0: 2']);
  });

  it('a record that others overtake in parallel is not late', async () => {
    const input = feed();
    const uneven = parallel((one) => pause(one.at === 1 ? 9000 : 1).then(() => one));
    const { results } = watch(input.source.pipe(uneven, counts()), options());
    input.at(1, 2, 100, 200);
    await pass(10_000);
    expect(briefly(results)).toEqual(['0: 2', '100: 1']);
  });

  it('a record that shared a batch does not move the time of the other partition', async () => {
    const input = feed({ partitions: ['a', 'b'] });
    const kept = filter(({ isNoise }) => !isNoise);
    const { results } = watch(input.source.pipe(batch(), unbatch(), kept, counts()), options());
    input.add({ at: 500 }, { at: 1, partition: 'b', isNoise: true });
    await pass(3000);
    input.add({ at: 2, partition: 'b' }, { at: 100, partition: 'b' });
    await pass(3000);
    expect(briefly(results)).toEqual(['0: 1']);
  });

  it('a time in the future is a bad record, and moves no watermark', async () => {
    const [input, letters] = [feed(), []];
    const windows = counts({ onError: ({ error }) => letters.push(error.message) });
    const { results } = watch(input.source.pipe(windows), options());
    input.at(1, Date.now() + 301_000);
    await pass(500);
    input.at(2, 100);
    await pass(500);
    expect(briefly(results)).toEqual(['0: 2']);
    expect(letters).toEqual([expect.stringContaining('five minutes in the future')]);
  });

  it.each([{ sizeMs: 100 }, { gapMs: 100 }])(
    'a bad time, key or state is a bad record in %o',
    async (window) => {
      const bad = [
        { at: 'soon' },
        { at: '2021-02-30' },
        { at: NaN },
        { at: 0, key: {} },
        { at: 0, key: 'k'.repeat(601) },
        { at: 0, spoils: true },
      ];
      const letters = [];
      const reduce = (count, { spoils }) => (spoils ? () => count : count + 1);
      const windows = counts({ window, reduce, onError: ({ value }) => letters.push(value) });
      const input = pull([{ at: new Date(0) }, ...bad, { at: '1970-01-01T01:00+01' }]);
      const { results, done } = watch(input.pipe(windows), options());
      await elapse(done);
      expect([briefly(results), letters]).toEqual([['0: 2'], bad]);
    },
  );

  it('an endless source needs graceMs', async () => {
    const pipeline = feed().source.pipe(counts({ graceMs: undefined }));
    await expect(play(pipeline, options())).rejects.toThrow('aggregate needs graceMs behind feed');
  });

  it('a complete input without graceMs has no late records', async () => {
    const slowly = sequential((at) => pause(3000).then(() => ({ at })));
    const run = watch(
      pull([900, 1, 901, 2]).pipe(slowly, counts({ graceMs: undefined })),
      options(),
    );
    await elapse(run.done);
    expect(briefly(run.results)).toEqual(['0: 2', '900: 2']);
  });

  it('a join takes the lesser watermark of its sides', async () => {
    const [left, right] = [feed({ name: 'left' }), feed({ name: 'right' })];
    const { results } = watch(
      join(left.source, right.source, { ...pairing, keep: 'left' }),
      options(),
    );
    left.at(0, 500);
    await pass(3000);
    expect(results).toEqual([]);
    right.at(11);
    await pass(3000);
    expect(results).toEqual([{ left: { at: 0 }, right: undefined }]);
  });

  it('a join pauses the side that leads', async () => {
    let [left, right, lead] = [0, 0, 0];
    const side = (name, ms, note) =>
      pull(
        async function* () {
          for (let at = 0; at < 4000; at++) {
            await pause(ms);
            note(at);
            yield { at: 100 * at };
          }
        },
        { name, id: ({ at }) => at },
      );
    const fast = side('fast', 1, (at) => (lead = Math.max(lead, (left = at) - right)));
    const run = watch(
      join(
        fast,
        side('slow', 20, (at) => (right = at)),
        pairing,
      ),
      options(),
    );
    await pass(10_000);
    expect(left).toBeLessThan(2500);
    await elapse(run.done);
    expect([run.results.length, lead < 2000]).toEqual([4000, true]);
  });

  it('closes many windows in pages, no faster than they are taken', async () => {
    const input = pull(Array.from({ length: 21_000 }, (_, key) => ({ key, at: 0 })));
    let open;
    const gate = new Promise((resolve) => (open = resolve));
    const run = watch(
      input.pipe(
        counts(),
        sequential((one) => gate.then(() => one.key)),
      ),
      options(),
    );
    await pass(5000);
    expect(run.stats().stages.find(({ name }) => name === 'aggregate').emitted).toBeLessThan(100);
    open();
    await elapse(run.done);
    expect([run.results.length, new Set(run.results).size]).toEqual([21_000, 21_000]);
  });
});

describe('a late record', () => {
  async function sendLate(options) {
    const input = feed();
    const run = watch(input.source.pipe(counts()), options);
    input.at(100);
    await pass(200);
    input.at(99);
    await pass(200);
    return run;
  }

  it('is kept in the store, counted and logged', async () => {
    const log = { ...silentLog, warn: vi.fn() };
    const run = await sendLate({ ...stored(), log });
    const rows = [...db.rows({ part: 'late:aggregate:aggregate' }).values()];
    expect(rows).toMatchObject([{ text: '1:[{"at":1},99]' }]);
    expect(run.stats().stages.at(-1).late).toBe(1);
    expect(log.warn.mock.calls).toEqual([[expect.stringContaining('Late records are kept')]]);
    expect(run.error).toBeUndefined();
  });

  it('is one that misses any of its overlapping windows, and still counts in the others', async () => {
    const [input, late] = [feed(), []];
    const window = { sizeMs: 100, everyMs: 50 };
    const windows = counts({ window, onLate: ({ at }) => late.push(at) });
    const { results } = watch(input.source.pipe(windows), stored());
    for (const times of [[60, 110], [70, 105], [150]]) {
      input.at(...times);
      await pass(200);
    }
    expect([briefly(results), late]).toEqual([['0: 1', '50: 4'], [70]]);
  });

  it('goes to onError where there is no store', async () => {
    expect((await sendLate({})).error.message).toContain('Raise graceMs, or give onLate');
  });
});

describe('a store', () => {
  async function leaveOpen(input, end = (run) => void run.drain()) {
    const run = watch(input.source.pipe(counts()), stored());
    input.at(1, 100);
    await pass(200);
    end(run);
    await elapse(run.done);
    expect(briefly(run.results)).toEqual(['0: 1']);
  }

  it.each(['drain', 'snapshot'])('keeps the windows that a %s leaves open', async (how) => {
    const input = feed();
    await leaveOpen(input, how === 'drain' ? undefined : () => (input.isOver = true));
    input.isOver = false;
    const { results } = watch(input.source.pipe(counts()), stored());
    input.at(101, 200);
    await pass(200);
    expect(briefly(results)).toEqual(['100: 2']);
  });

  it('does not take a drained side of a join for an idle one', async () => {
    const [left, right] = ['left', 'right'].map((name) => feed({ name, isOngoing: false }));
    const pairs = () => watch(join(left.source, right.source, pairing), stored());
    const first = pairs();
    left.at(0, 500);
    await pass(200);
    await elapse(first.drain());
    right.at(1);
    const { results } = pairs();
    await pass(200);
    expect(results).toEqual([{ left: { at: 0 }, right: { at: 1 } }]);
  });

  it('refuses a changed window', async () => {
    await leaveOpen(feed());
    const changed = feed().source.pipe(counts({ window: { sizeMs: 200 } }));
    await expect(play(changed, stored())).rejects.toThrow('give the stage a new name');
  });

  it.each([
    ['aggregate:aggregate', '1:[oops'],
    ['aggregate:aggregate', '3:[1]'],
    ['marks', 'oops'],
    ['marks', '{"version":2}'],
  ])('fails the run if %s holds %s, and is left as it is', async (part, text) => {
    const input = feed();
    await leaveOpen(input);
    const rows = db.rows({ part });
    const key = [...rows.keys()].find((one) => !one.includes('source:'));
    rows.set(key, { ...rows.get(key), text });
    const before = structuredClone([rows, db.rows({ part: 'aggregate:aggregate' })]);
    input.at(101, 200);
    const pipeline = input.source.pipe(counts({ onError: 'skip' }));
    await expect(play(pipeline, stored())).rejects.toThrow(/damaged|does not know/);
    expect([rows.get(key), db.rows({ part: 'aggregate:aggregate' })]).toEqual([
      before[0].get(key),
      before[1],
    ]);
  });

  it('lets a second process take a time operator over, and stops the first', async () => {
    const input = feed();
    const live = () => watch(input.source.pipe(counts(), toTable()), stored());
    const first = live();
    input.at(1, 100);
    await pass(200);
    first.pause();
    const second = live();
    await pass(200);
    second.pause();
    input.at(101, 200);
    first.resume();
    await pass(6000);
    expect(first.error.message).toContain('another process has taken it over');
    second.abort();
    live();
    await pass(200);
    expect(briefly(db.table)).toEqual(['0: 1', '100: 2']);
  });

  it('passes on a watermark that leaves no result of a long session late', async () => {
    const input = feed();
    const sessions = counts({ name: 'sessions', window: { gapMs: 100 } });
    const starts = map(({ start }) => ({ at: start }));
    const { results } = watch(input.source.pipe(sessions, starts, counts()), stored());
    for (const [key, at] of [
      [1, 0],
      [2, 10],
      [1, 90],
      [1, 180],
      [1, 270],
      [1, 360],
      [2, 900],
    ]) {
      input.add({ key, at });
      await pass(200);
    }
    await pass(2000);
    expect(briefly(results)).toEqual(['0: 2']);
  });
});
