// Processes that share a source by its partitions, and so share a time operator.
import fc from 'fast-check';
import { aggregate, join, memoryState, unbatch } from 'rx-sluice';
import { connectorSource } from 'rx-sluice/connector';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { briefly, counts, pass, watch } from '../commits/feeds.js';
import { Database, dice, pause, toTable } from '../commits/world.js';

const ALL = ['a', 'b', 'c'];

/** One process's view of `log`, which has the records of each partition. It reads those of `member.own`. */
function share(log, member, scope = 'log') {
  let adopted = { own: [], all: [] };
  return connectorSource(scope, { flushMs: 1 }, (context) => {
    const next = new Map();
    let underWay = 0;
    async function adopt(own) {
      if (adopted.own !== own) {
        adopted = { own, all: ALL };
        await context.refresh();
      }
      next.clear();
      for (const one of own) next.set(one, Number((await context.position(one)) ?? 0));
      return own;
    }
    return {
      async *read(signal) {
        for (let own; !signal.aborted; await pause(20)) {
          if (own !== member.own && underWay === 0) own = await adopt(member.own);
          for (const partition of own === member.own ? own : []) {
            const from = next.get(partition);
            const records = log[partition].slice(from, from + (member.step ?? 2));
            if (records.length === 0) continue;
            next.set(partition, from + records.length);
            underWay++;
            yield { records, partition, from };
          }
        }
      },
      ack: () => underWay--,
      tracking: {
        scope,
        positionOf: ({ from, records }, count = records.length) => `${from + count}`,
      },
      partitionOf: ({ partition }) => partition,
      partitions: () => adopted.own,
      allPartitions: () => adopted.all,
      isCaughtUp: (partition) => next.get(partition) === log[partition].length,
      isEndless: true,
    };
  }).pipe(unbatch());
}

let db;
const emptyLog = () => ({ a: [], b: [], c: [] });

function launch(own, pipelineOf) {
  const member = { own };
  const run = watch(pipelineOf(member).pipe(toTable()), { state: db.connect()() });
  return Object.assign(member, { run });
}

beforeEach(() => {
  vi.useFakeTimers({ now: 1e12 });
  db = new Database();
});

describe('two processes', () => {
  const at = (key, ...times) => times.map((time) => ({ key, at: time }));
  const two = (log, options) =>
    [['a'], ['b', 'c']].map((own) => launch(own, (one) => share(log, one).pipe(counts(options))));

  it("wait for each other's partitions, and then close their own windows with no rollback", async () => {
    const log = { a: at('a', 1, 2, 500), b: at('b', 3, 500), c: at('c', 4) };
    const members = two(log);
    await pass(5000);
    expect(db.table).toEqual([]);
    log.c.push(...at('c', 100));
    await pass(5000);
    expect(members.map(({ run }) => briefly(run.results))).toEqual([['0: 2'], ['0: 1', '0: 1']]);
    expect(members.map(({ run }) => run.stats().commits.rollbacks)).toEqual([0, 0]);
  });

  it("go past each other's idle partitions", async () => {
    two({ a: at('a', 1, 100), b: [], c: [] }, { idleMs: 1000 });
    await pass(6000);
    expect(briefly(db.table)).toEqual(['0: 1']);
  });

  it('make no record late that comes to an idle partition whose reader is dead', async () => {
    const [log, late] = [{ a: at('a', 1, 100), b: [], c: [] }, []];
    const [first, second] = two(log, { idleMs: 1000, onLate: (one) => late.push(one) });
    await pass(6000);
    second.run.abort();
    log.b.push(...at('b', 150, 1000));
    log.a.push(...at('a', 1000));
    await pass(6000);
    first.own = ALL;
    await pass(6000);
    expect([briefly(db.table), late]).toEqual([['0: 1', '100: 1', '100: 1'], []]);
  });

  it('keep a closed window closed when its partition changes hands', async () => {
    const [log, late] = [{ a: at('a', 1, 100), b: at('b', 100), c: at('c', 100) }, []];
    const [first, second] = two(log, { onLate: (one) => late.push(one) });
    await pass(5000);
    [first.own, second.own] = [[], ALL];
    log.a.push(...at('a', 2));
    await pass(5000);
    expect([briefly(db.table), late]).toEqual([['0: 1'], at('a', 2)]);
  });

  it('make no record late that a frozen one reads after the other has closed its session', async () => {
    const [log, late] = [emptyLog(), []];
    const options = { window: { gapMs: 25 }, onLate: (one) => late.push(one) };
    const reader = () => launch(ALL, (one) => share(log, one).pipe(counts(options)));
    const frozen = reader();
    await pass(1000);
    frozen.step = 0;
    reader();
    for (const one of ALL) log[one].push(...at(one, 10), ...at(`${one}2`, 40));
    await pass(5000);
    frozen.step = 2;
    await pass(5000);
    expect([db.table.length, late, frozen.run.error]).toEqual([3, [], undefined]);
  });

  it('get past more due windows than fit a page', async () => {
    const many = (from) => Array.from({ length: 11_000 }, (_, n) => ({ key: from + n, at: 1 }));
    const log = {
      a: [...many(0), ...at(0, 100)],
      b: [...many(11_000), ...at(1, 100)],
      c: at(2, 100),
    };
    // The backend of these tests looks through all its rows for each key of a load.
    for (const member of two(log, { prefetch: 20_000 })) member.step = 20_000;
    await vi.waitFor(async () => (await pass(1000), expect(db.table.length).toBe(22_000)), 200_000);
  });

  it('are refused for a time operator behind another', async () => {
    const log = { a: at('a', 1, 900), b: at('b', 1, 900), c: at('c', 1, 900) };
    const again = () => counts({ name: 'again', key: () => 0, time: ({ start }) => start });
    const first = launch(['a'], (one) => share(log, one).pipe(counts(), again()));
    await pass(1000);
    const second = launch(['b', 'c'], (one) => share(log, one).pipe(counts(), again()));
    await pass(10_000);
    expect((first.run.error ?? second.run.error).message).toContain(
      'another process has taken it over',
    );
  });

  it('refuse a changed window', async () => {
    const log = { ...emptyLog(), a: at('a', 1) };
    two(log);
    await pass(1000);
    const changed = launch(['a'], (one) => share(log, one).pipe(counts({ window: { sizeMs: 7 } })));
    await pass(1000);
    expect(changed.run.error.message).toContain('its stored state has windows of 100 ms');
  });
});

describe('three processes, which die, stall and get each other’s partitions,', () => {
  const END = 100_000;
  const both = (read) => [read, read];
  const fold = (window) => (source) =>
    source(0).pipe(
      aggregate({
        ...{ key: ({ key }) => key, time: ({ at }) => at, window, graceMs: 30, idleMs: null },
        ...{ initial: () => 0, reduce: (sum, { id }) => sum + id },
      }),
    );
  const operators = {
    windows: fold({ sizeMs: 100, everyMs: 50 }),
    sessions: fold({ gapMs: 25 }),
    joins: (source) =>
      join(source(0), source(1), {
        ...{ key: both(({ key }) => key), time: both(({ at }) => at) },
        ...{ withinMs: 20, graceMs: 30, idleMs: null, keep: 'all' },
      }),
  };
  const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

  /** Each partition ends in a record that closes all before it. */
  function logOf(roll, doKeysSpan) {
    let id = 0;
    const recordsOf = (partition) => [
      ...Array.from({ length: 40 }, (_, n) => ({
        id: ++id,
        key: `${doKeysSpan ? '' : partition}${roll(3)}`,
        at: 10 * n + roll(30),
      })),
      { id: 0, key: partition, at: END },
    ];
    return Object.fromEntries(ALL.map((partition) => [partition, recordsOf(partition)]));
  }

  const cases = Object.keys(operators).flatMap((kind) => [
    [kind, false],
    [kind, true],
  ]);
  it.each(cases)(
    'give the %s of one process (keys span partitions: %s)',
    async (kind, doKeysSpan) => {
      const property = fc.asyncProperty(fc.nat(), async (seed) => {
        const roll = dice(seed);
        const whole = [logOf(roll, doKeysSpan), logOf(roll, doKeysSpan)];
        const logs = [emptyLog(), emptyLog()];
        const pipelineOf = (from) => (member) =>
          operators[kind]((side) => share(from[side], member, `log${side}`));
        db = new Database({ delay: () => roll(8) });
        const members = ALL.map((partition) => launch([partition], pipelineOf(logs)));
        for (let round = 0; round < 11; round++) {
          logs.forEach((log, side) => {
            for (const one of ALL) log[one] = whole[side][one].slice(0, 4 * round + 4);
          });
          await pass(roll(4) === 0 ? 2000 : roll(80));
          const victim = roll(3);
          if (roll(3) === 0) {
            members[victim].run.abort();
            members[victim] = launch([], pipelineOf(logs));
          }
          // One that is not told goes on with partitions that are another's.
          const owners = ALL.map(() => roll(3));
          members.forEach((member, at) => {
            if (round < 10 && roll(4) === 0) return;
            member.own = ALL.filter((_, partition) => owners[partition] === at);
          });
        }
        const alone = watch(pipelineOf(whole)({ own: ALL }), { state: memoryState() });
        await pass(3000);
        for (let left = 60; db.table.length < alone.results.length && left > 0; left--)
          await pass(1000);
        await pass(1000);
        for (const run of [alone, ...members.map((member) => member.run)]) run.abort();
        expect(members.map(({ run }) => run.error)).toEqual([undefined, undefined, undefined]);
        expect(alone.results.length).toBeGreaterThan(5);
        expect(sorted(db.table)).toEqual(sorted(alone.results));
      });
      await fc.assert(property, {
        numRuns: Math.ceil(fc.readConfigureGlobal().numRuns / 30),
        endOnFailure: true,
      });
    },
  );
});
