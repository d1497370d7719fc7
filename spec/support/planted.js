// Random pipelines, each with one known bottleneck. The specs run them on fake timers, and a
// benchmark on the real clock.
import { batch, broadcast, distribute, generate, parallel, pull, queue } from 'rx-sluice';
import { rateLimit, sequential, shard, sink, unbatch } from 'rx-sluice';
import { openSqlite, sqlState } from 'rx-sluice/sql';
import { filter, identity, map, pipe } from 'rxjs';

const CAUSES = [
  ...['saturated', 'hot-key', 'rate-limit', 'source', 'event-loop'],
  ...['outage', 'acknowledgements', 'commit', 'partition'],
];

const after = (ms, value) => new Promise((resolve) => setTimeout(resolve, ms, value));
const waiting = (ms) => (value) => after(ms, value);

const never = () => new Promise(() => {});
const refused = () => Promise.reject(new Error('connect ECONNREFUSED'));
const patiently = { attempts: 1000, delayMs: 20 };

function randomFrom(seed) {
  let state = (seed * 2654435761) % 2147483647 || 1;
  const between = (low, high) =>
    low + ((state = (state * 48271) % 2147483647) / 2147483647) * (high - low);
  const whole = (low, high) => Math.floor(between(low, high + 1));
  return { between, whole, pick: (list) => list[whole(0, list.length - 1)] };
}

/** A stage that is 10% to 65% busy at `rate` records a second. */
function bystander(name, rate, { between, whole, pick }) {
  const msFor = (slots) => Math.floor((between(0.1, 0.65) * 1000 * slots) / rate);
  const concurrency = whole(2, 8);
  const [options, handler] = [{ name, concurrency }, waiting(msFor(concurrency))];
  return pick([
    () => sequential(waiting(msFor(1)), { name }),
    () => parallel(handler, options),
    () => pipe(queue({ capacity: 50 }), parallel(handler, { ...options, ordered: true })),
    () => shard((n) => n % 101, handler, options),
    () => parallel(handler, { ...options, rateLimit: { limit: rate, perMs: 200 } }),
    () => pipe(batch({ size: concurrency }), sink(handler, { name }), unbatch()),
    () => distribute(() => sequential(handler, { name }), { workers: concurrency }),
  ])();
}

/** The ways in which the stage `name` can hold a pipeline to `rate` records a second. */
function culprits(name, rate, { whole }, { spin, isReal }) {
  const concurrency = whole(2, 6);
  const options = { name, concurrency };
  const slow = waiting(Math.round((1000 * concurrency) / rate));
  const hotOneIn = whole(2, 3);
  const keyOf = (n) => (n % hotOneIn ? n : 'whale');
  const [wide, perHot] = [{ name, concurrency: 12 }, waiting(Math.round((1000 * hotOneIn) / rate))];
  const limit = { limit: Math.round(rate / 5), perMs: 200 };
  const hog = (n) => (spin(Math.round(1000 / rate)), n);
  return {
    saturated: [
      () => parallel(slow, options),
      () => parallel(slow, { ...options, ordered: true }),
      () => shard((n) => n % 101, slow, options),
      () => sink(slow, options),
      () => broadcast([filter(() => false), parallel(slow, options)]),
      () => sequential(waiting(Math.round(1000 / rate)), { name }),
    ],
    'hot-key': [
      () => shard(keyOf, perHot, { ...wide, prefetch: 50 }),
      () => shard(keyOf, perHot, { ...wide, prefetch: 50, pinned: true }),
      () => sink(perHot, { ...wide, key: keyOf }),
      () => distribute(() => sequential(perHot), { name, workers: 12, by: keyOf, prefetch: 20 }),
    ],
    'rate-limit': [
      () => rateLimit({ name, ...limit }),
      () => parallel(waiting(5), { ...options, rateLimit: limit }),
      () => sink(waiting(2), { name, rateLimit: limit }),
    ],
    outage: [
      () => parallel(refused, { ...options, retry: patiently }),
      () => sink(refused, { name, retry: patiently }),
      () =>
        shard(
          (n) => n % 101,
          (n) => after(20, n).then(refused),
          { ...options, onError: 'skip' },
        ),
    ],
    commit: [() => parallel((n) => (n === 0 ? never() : after(1, n)), options)],
    'event-loop': [
      () => sequential(hog, { name }),
      () => parallel((n) => after(1, hog(n)), options),
      // On fake timers, nothing tells these from waiting.
      ...(isReal
        ? [
            () => parallel((n) => after(1, n).then(hog), options),
            () => pipe(map(hog), parallel(identity, options)),
          ]
        : []),
    ],
  };
}

/** The ways in which a source can hold a pipeline to `rate` records a second, or less. */
function sources(rate) {
  async function* trickle() {
    for (let n = 0; ; n++) yield await after(Math.round(1000 / rate), n);
  }
  return {
    source: () => pull(trickle),
    partition: () =>
      pull(trickle, { lag: () => ({ 'orders/0': 3, whale: 90_000, 'orders/2': 0 }) }),
    // A broker that sends the next message only when the last is acknowledged.
    acknowledgements() {
      let onAck;
      async function* oneAtATime() {
        for (let n = 0; ; n++) {
          const acked = new Promise((resolve) => (onAck = resolve));
          yield n;
          await acked;
        }
      }
      const source = pull(oneAtATime, { ack: () => onAck(), isStarved: () => true });
      return source.pipe(parallel(waiting(300), { name: 'slow, with slots to spare' }));
    },
  };
}

/** `clock.spin(ms)` holds the event loop. Seeds take the causes in turn. */
export function planted(seed, clock) {
  const random = randomFrom(seed);
  const cause = CAUSES[seed % CAUSES.length];
  const rate = random.whole(60, 160);
  const stages = Array.from({ length: random.whole(2, 5) }, (_, at) =>
    bystander(`step ${at}`, cause === 'event-loop' ? 4 * rate : rate, random),
  );
  const source = sources(rate)[cause];
  if (source) return { pipeline: source().pipe(...stages), stage: 'pull', cause };
  const at = random.whole(0, stages.length - 1);
  const stage = `step ${at}`;
  stages[at] = random.pick(culprits(stage, rate, random, clock)[cause])();
  if (cause !== 'commit') return { pipeline: generate(identity).pipe(...stages), stage, cause };
  const acknowledged = pull(Array(100_000).keys(), { ack: identity, id: identity });
  const options = { state: sqlState(openSqlite(':memory:'), 'planted') };
  return { pipeline: acknowledged.pipe(...stages), stage, cause, options };
}

export const isRight = (found, { stage, cause }) =>
  found.stage === stage &&
  found.cause === cause &&
  (!/hot-key|partition/.test(cause) || found.key === 'whale');

/** How many records have reached the end of the pipeline. */
export const finished = (handle) => handle.stats().stages.at(-1).emitted;
