// Turns the description of a chain into operators.
import * as sluice from 'rx-sluice';
import * as rx from 'rxjs';
import { KEYS } from './arbitraries.js';
import { handlerFor, optionsFor } from './handlers.js';

const keyOf = ({ key }) => key;
const same = (value) => value;

const stock = {
  map: () => rx.map(same),
  scan: () => rx.scan((_, value) => value, undefined),
  tap: () => rx.tap(same),
  finalize: () => rx.finalize(() => undefined),
  share: () => rx.share(),
  takeUntil: () => rx.takeUntil(rx.NEVER),
  concatMap: () => rx.concatMap((value) => rx.of(value)),
};

const batched = (batching, ...between) =>
  rx.pipe(
    sluice.batch({ ...batching, key: batching.maxKeys && keyOf }),
    ...between,
    sluice.unbatch(),
  );

const withHandler = {
  sequential: (_, handler, options) => sluice.sequential(handler, options),
  lockstep({ place }, handler, options) {
    const steps = [async (value) => value, same];
    steps.splice(place, 0, handler);
    return sluice.lockstep(...steps, options);
  },
  parallel: ({ concurrency, ordered }, handler, options) =>
    sluice.parallel(handler, { ...options, concurrency, ordered }),
  shard({ concurrency, pinned, stateful }, handler, options, ledger) {
    const state = stateful ? sluice.memoryState({ maxKeys: KEYS }) : undefined;
    const remembering = (value, context) => {
      const isFresh = context.state.value !== value.rank;
      ledger.demand(isFresh, `a failed attempt at ${value.rank} has changed the state`);
      context.state.value = value.rank;
      return handler(value, context);
    };
    const settings = { ...options, concurrency, pinned, state };
    return sluice.shard(keyOf, stateful ? remembering : handler, settings);
  },
  // Here and in `route` the branches share one operator, and so its rate limit.
  distribute({ concurrency, keyed, by, prefetch }, handler, options) {
    const worker = sluice.sequential(handler, options);
    return sluice.distribute(() => worker, {
      workers: concurrency,
      by: keyed ? keyOf : by,
      prefetch,
    });
  },
  route({ concurrency, prefetch }, handler, options) {
    const worker = sluice.sequential(handler, options);
    const caseAt = (_, at) => [({ key }) => key % concurrency === at, worker];
    return sluice.route(Array.from({ length: concurrency }, caseAt), { prefetch });
  },
  broadcast({ prefetch }, handler, options) {
    const aside = rx.pipe(
      sluice.sequential(async (value) => value),
      rx.ignoreElements(),
    );
    return sluice.broadcast([aside, sluice.sequential(handler, options)], { prefetch });
  },
  grouped: (_, handler, options) =>
    rx.pipe(rx.groupBy(keyOf), rx.mergeMap(sluice.sequential(handler, options))),
  sink({ concurrency, keyed, batching }, write, options) {
    const sink = sluice.sink(write, { ...options, concurrency, key: keyed ? keyOf : undefined });
    return batching ? batched(batching, sink) : sink;
  },
};

const withoutHandler = {
  batch: ({ batching }) => batched(batching),
  queue: ({ capacity, overflow, offerTimeoutMs, prioritised, prefetch }, index, ledger) =>
    sluice.queue({
      capacity,
      overflow,
      prefetch,
      offerTimeoutMs: overflow === 'wait' ? offerTimeoutMs : undefined,
      priority: prioritised ? keyOf : undefined,
      onDrop(value) {
        ledger.drop(index, value);
        ledger.onCall();
      },
      async onError({ value }) {
        await ledger.sleep(3);
        ledger.drop(index, value);
      },
    }),
  rateLimit: ({ limit, perMs, keyed, prefetch }) =>
    sluice.rateLimit({ limit, perMs, prefetch, key: keyed ? keyOf : undefined }),
  filter({ every, wrapped }, _index, _ledger, chain) {
    const filter = rx.filter(({ id }) => id % every !== 0);
    const followsScan = chain.some(({ name }) => name === 'scan');
    return wrapped || followsScan ? sluice.dropping(filter) : filter;
  },
  stock: ({ name }) => stock[name](),
};

export const operatorsFor = (chain, ledger) =>
  chain.map((link, index) =>
    link.plans
      ? withHandler[link.kind](
          link,
          handlerFor(link, index, ledger),
          optionsFor(link, index, ledger),
          ledger,
        )
      : withoutHandler[link.kind](link, index, ledger, chain),
  );
