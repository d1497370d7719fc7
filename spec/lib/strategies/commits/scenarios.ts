// Random pipelines, and what a plain computation gives for each. A scenario is data that can be pasted.
import fc from 'fast-check';
import { aggregate, batch, dedupe, join, parallel, shard, unbatch } from 'rx-sluice';
import { bufferCount, concatMap, delay, filter, map, mergeAll, mergeMap, pipe, retry } from 'rxjs';

/** How far out of order the records of a partition are. */
const GRACE_MS = 20;

const upTo = (max, min = 0) => fc.integer({ min, max });
const record = (fields) => fc.record(fields, { noNullPrototype: true });
const kind = (name, fields = {}) => record({ kind: fc.constant(name), ...fields });
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const calls = fc.array(upTo(40, 1), { maxLength: 2 });

const stage = fc.oneof(
  kind('dedupe'),
  kind('shard', { concurrency: upTo(4, 1) }),
  kind('aggregate', {
    window: fc.constantFrom({ sizeMs: 50 }, { sizeMs: 60, everyMs: 20 }, { gapMs: 25 }),
  }),
  kind('aggregate', { window: fc.constantFrom({ sizeMs: 10 }, { gapMs: 8 }) }),
  kind('parallel', { concurrency: upTo(8, 1) }),
  kind('batch', { size: upTo(7, 1) }),
  kind('stock', { name: fc.constantFrom('filter', 'mergeMap', 'concatMap', 'buffer', 'delay') }),
  kind('failing', { calls, isRetried: fc.boolean() }),
);

const source = record({
  by: fc.constantFrom('byIds', 'byPosition'),
  partitions: upTo(3, 1),
  count: upTo(60),
});

const step = fc.constantFrom('unsent', 'sent', 'applied', 'confirmed', 'acknowledging');

/** One start of the program, and how it ends. */
const life = record({
  end: fc.oneof(
    { arbitrary: kind('crash', { step, count: upTo(6, 1) }), weight: 4 },
    kind('kill', { afterMs: upTo(1500) }),
    kind('drain', { afterMs: upTo(1500) }),
    kind('take', { count: upTo(20, 1), at: upTo(5) }),
  ),
  isOngoing: fc.boolean(),
  /** A second process starts this much later. */
  rivalMs: maybe(upTo(300)),
});

export const scenarios = record({
  seed: upTo(2 ** 30),
  left: source,
  join: maybe(
    record({ right: source, withinMs: upTo(30), keep: fc.constantFrom('matched', 'left', 'all') }),
  ),
  stages: fc.array(stage, { maxLength: 4 }),
  sink: record({ calls, isRetried: fc.boolean() }),
  lives: fc.array(life, { maxLength: 4 }),
  losesReplies: fc.boolean(),
  /** The longest delays. */
  readMs: fc.constantFrom(0, 3, 40, 200),
  workMs: fc.constantFrom(0, 5, 100),
  storeMs: fc.constantFrom(0, 4, 60),
});

/** Some records come twice, as two messages. */
export function partitionsOf(name, { partitions, count }, roll) {
  const lists = Array.from({ length: partitions }, () => []);
  for (let at = 0; at < count; at++) {
    const one = { id: name + at, key: roll(3), at: 7 * at + roll(GRACE_MS + 1), n: 1 + roll(99) };
    for (let left = roll(5) ? 1 : 2; left > 0; left--) lists[roll(partitions)].push(one);
  }
  return lists;
}

const [keyOf, timeOf] = [({ key }) => key, ({ at }) => at];
const isKept = ({ n }) => n % 3 > 0;
const sumOf = (records) => records.reduce((sum, { n }) => sum + n, 0);
const ofWindow = ({ key, start, end, value }) => ({
  id: `${key} ${start}-${end}`,
  key,
  at: start,
  n: value,
});
const ofPair = ({ left, right }) => ({
  ...(left ?? right),
  id: `${left?.id}+${right?.id}`,
  n: (left?.n ?? 0) + (right?.n ?? 0),
});

export const joined = (left, right, { withinMs, keep }) =>
  join(left, right, {
    key: [keyOf, keyOf],
    time: [timeOf, timeOf],
    graceMs: GRACE_MS,
    withinMs,
    keep,
  }).pipe(map(ofPair));

export function operatorOf(stage, name, { work, failAt, store }) {
  const { concurrency, window, size } = stage;
  switch (stage.kind) {
    case 'dedupe':
      return dedupe({ name, id: ({ id }) => id, ttlMs: 1e9 });
    case 'shard': {
      const add = (one, { state }) => {
        state.value = (state.value ?? 0) + one.n;
        return work(one);
      };
      return shard(keyOf, add, { concurrency, state: store(name) });
    }
    case 'aggregate': {
      const sum = { initial: () => 0, reduce: (total, { n }) => total + n };
      const options = { name, key: keyOf, time: timeOf, window, graceMs: GRACE_MS, ...sum };
      return pipe(aggregate(options), map(ofWindow));
    }
    case 'parallel':
      return parallel(work, { concurrency });
    case 'batch':
      return pipe(batch({ size, maxWaitMs: 300 }), unbatch());
    case 'failing': {
      const failing = parallel(failAt(name, stage.calls), { concurrency: 3 });
      return stage.isRetried ? pipe(failing, retry()) : failing;
    }
    default:
      return {
        filter: filter(isKept),
        mergeMap: mergeMap(work),
        concatMap: concatMap(work),
        buffer: pipe(bufferCount(4), mergeAll()),
        delay: delay(7),
      }[stage.name];
  }
}

function pairsOf(lefts, rights, { withinMs, keep }) {
  const meets = (a) => (b) => a.key === b.key && Math.abs(a.at - b.at) <= withinMs;
  const alone = (own, others) => own.filter((one) => !others.some(meets(one)));
  return [
    ...lefts.flatMap((left) => rights.filter(meets(left)).map((right) => ({ left, right }))),
    ...(keep === 'matched' ? [] : alone(lefts, rights).map((left) => ({ left }))),
    ...(keep === 'all' ? alone(rights, lefts).map((right) => ({ right })) : []),
  ].map(ofPair);
}

function windowsOf(records, { sizeMs, everyMs = sizeMs, gapMs }) {
  const windows = [];
  for (const { key, at, n } of records.toSorted((a, b) => a.at - b.at)) {
    const starts = [];
    if (gapMs) starts.push(windows.find((one) => one.key === key && at < one.end)?.start ?? at);
    for (let start = Math.floor(at / everyMs) * everyMs; start + sizeMs > at; start -= everyMs) {
      starts.push(start);
    }
    for (const start of starts) {
      let own = windows.find((one) => one.key === key && one.start === start);
      if (!own) windows.push((own = { key, start, value: 0 }));
      own.end = gapMs ? at + gapMs : start + sizeMs;
      own.value += n;
    }
  }
  return windows.map(ofWindow);
}

/** The rows of the sink, and the state of each `shard` as a store has it. */
export function expectedOf(scenario, lefts, rights) {
  let rows = scenario.join ? pairsOf(lefts, rights, scenario.join) : lefts;
  const states = {};
  scenario.stages.forEach((stage, at) => {
    if (stage.kind === 'dedupe') rows = [...new Map(rows.map((one) => [one.id, one])).values()];
    if (stage.kind === 'aggregate') rows = windowsOf(rows, stage.window);
    if (stage.name === 'filter') rows = rows.filter(isKept);
    if (stage.kind !== 'shard') return;
    for (const key of new Set(rows.map(keyOf))) {
      states[`keys stage${at}  ${key}`] = `1:[${sumOf(rows.filter((one) => one.key === key))}]`;
    }
  });
  return { rows, states };
}
