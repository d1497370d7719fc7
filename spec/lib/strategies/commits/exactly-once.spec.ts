// The rule of exactly once, for random pipelines that fail in every way that a scenario can name.
import fc from 'fast-check';
import { memoryState, start, unbatch } from 'rx-sluice';
import { identity, retry, take, tap } from 'rxjs';
import { beforeEach, expect, it, vi } from 'vitest';
import { silentLog } from '../../../../lib/base/log.js';
import { elapse } from '../../../support/virtual-time.js';
import { expectedOf, joined, operatorOf, partitionsOf, scenarios } from './scenarios.js';
import { Broker, Database, dice, pause, Process, toTable } from './world.js';

const LONGEST_LIFE_MS = 300_000;

class Planned extends Error {}

const sorted = (rows) => rows.map(({ id, n }) => `${id}: ${n}`).sort();

function worldOf(scenario) {
  const { seed, left, join, stages, sink, readMs, workMs, storeMs, losesReplies } = scenario;
  const roll = dice(seed);
  vi.clearAllTimers();
  vi.setSystemTime(1e12);
  vi.spyOn(Math, 'random').mockImplementation(() => roll(1000) / 1000);
  const sides = [left, join?.right ?? { partitions: 1, count: 0 }];
  const records = sides.map((side, at) => partitionsOf('LR'[at], side, roll));
  const delay = () => roll(readMs + 1);
  const brokers = records.map((lists, at) => new Broker('LR'[at], lists, { roll, delay }));
  const losesReply = () => losesReplies && roll(5) === 0;
  const db = new Database({ delay: () => roll(storeMs + 1), losesReply });
  const work = (value) => pause(roll(workMs + 1)).then(() => value);
  const counts = {};
  const failAt = (name, calls) => async (value) => {
    const fails = calls.includes((counts[name] = (counts[name] ?? 0) + 1));
    await work(value);
    if (fails) throw new Planned();
    return value;
  };

  function pipelineOf(process, store, { end, isOngoing }) {
    const read = (at) => brokers[at][sides[at].by](process, { isOngoing }).pipe(unbatch());
    const operators = stages.map((one, at) =>
      operatorOf(one, `stage${at}`, { work, failAt, store }),
    );
    // A take before a window ends a complete input, and so rightly closes the window early.
    const first = isOngoing ? 0 : stages.findLastIndex(({ kind }) => kind === 'aggregate') + 1;
    if (end?.kind === 'take') operators.splice(Math.max(first, end.at), 0, take(end.count));
    return (join ? joined(read(0), read(1), join) : read(0)).pipe(...operators);
  }

  /** Says whether it ran to its end. */
  async function live({ end, isOngoing = false }, hasRival = false) {
    const process = new Process(end?.kind === 'crash' ? end : undefined);
    const store = db.connect(process);
    const pipeline = pipelineOf(process, store, { end, isOngoing }).pipe(
      toTable(failAt('sink', sink.calls)),
      sink.isRetried ? retry() : identity,
    );
    const run = start(pipeline, { state: store(), log: silentLog, drainTimeoutMs: 1e6 });
    process.onDeath.push(() => queueMicrotask(() => run.abort(new Planned())));
    const stop = { kill: () => process.kill(), drain: () => void run.drain() }[end?.kind];
    const timers = [setTimeout(() => run.abort(new Error('It hangs.')), LONGEST_LIFE_MS)];
    if (stop) timers.push(setTimeout(stop, end.afterMs));
    try {
      await run.done;
      return true;
    } catch (error) {
      const isOusted = hasRival && error.message.includes('has taken it over');
      if (error instanceof Planned || process.isDead || isOusted) return false;
      throw error;
    } finally {
      timers.forEach(clearTimeout);
      process.kill();
    }
  }

  const expected = expectedOf(scenario, ...records.map((lists) => lists.flat()));
  const queues = brokers.filter((_, at) => sides[at].by === 'byIds');
  return { db, queues, expected, live, pipelineOf };
}

async function expectNoTimerLeft() {
  // The world's own delays run out.
  await vi.advanceTimersByTimeAsync(1500);
  expect(vi.getTimerCount()).toBe(0);
}

beforeEach(() => void vi.useFakeTimers());

it('state and the last sink are as if each record had been handled once', async () => {
  const property = fc.asyncProperty(scenarios, async (scenario) => {
    const { db, queues, expected, live } = worldOf(scenario);
    for (const { rivalMs, ...life } of scenario.lives) {
      const hasRival = rivalMs !== undefined;
      const rival =
        hasRival && pause(rivalMs).then(() => live({ isOngoing: life.isOngoing }, true));
      await elapse(Promise.all([live(life, hasRival), rival]));
    }
    while (!(await elapse(live({}))));
    expect(sorted(db.table)).toEqual(sorted(expected.rows));
    // No window is left open, and no record was late.
    const kept = [...db.shelves]
      .filter(([shelf]) => /^keys|aggregate:|join:/.test(shelf))
      .flatMap(([shelf, rows]) => [...rows].map(([key, { text }]) => [`${shelf} ${key}`, text]));
    expect(Object.fromEntries(kept)).toEqual(expected.states);
    for (const queue of queues) expect(queue.unacknowledged).toBe(0);
    await expectNoTimerLeft();
  });
  await fc.assert(property);
}, 3_600_000);

it('with no store and no failure, the results are the same', async () => {
  const property = fc.asyncProperty(scenarios, async (scenario) => {
    const stages = scenario.stages.filter(({ kind }) => kind !== 'failing');
    const { expected, pipelineOf } = worldOf({ ...scenario, stages });
    const rows = [];
    const pipeline = pipelineOf(new Process(), () => memoryState({ maxKeys: 9 }), {});
    const signal = new AbortController();
    const timer = setTimeout(() => signal.abort(new Error('It hangs.')), LONGEST_LIFE_MS);
    const options = { state: memoryState(), signal: signal.signal };
    await elapse(start(pipeline.pipe(tap((row) => rows.push(row))), options).done);
    clearTimeout(timer);
    expect(sorted(rows)).toEqual(sorted(expected.rows));
    await expectNoTimerLeft();
  });
  await fc.assert(property);
}, 3_600_000);
