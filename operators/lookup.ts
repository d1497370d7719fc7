import { map, mergeMap, pipe, type OperatorFunction } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { stageOperator } from '../lib/kernel/flow/stage.js';
import { flattenedBy } from '../lib/kernel/lanes/carriers.js';
import { LaneStage } from '../lib/kernel/lanes/lane-stage.js';
import { laneSettings } from '../lib/strategies/handlers/lane-settings.js';
import { loadGate } from '../lib/strategies/lookup/load-gate.js';
import { cacheOf, Loader, type Round } from '../lib/strategies/lookup/loader.js';
import { lookupOptions, type LookupOptions } from '../lib/strategies/lookup/options.js';
import { RateGate } from '../lib/strategies/rate/gate.js';
import { batch } from './batch.js';
import { unbatch } from './unbatch.js';

const madeNoCall = ({ loaded }: Round<unknown, unknown>): boolean => loaded === undefined;

/** What `lookup` emits for a record. */
export interface Found<T, V> {
  readonly record: T;
  /** `undefined` if its key has none. The records of one key may share it, so leave it unchanged. */
  readonly value: V | undefined;
}

/**
 * Gives each record the value of its key, in order. Keys are loaded many at a time, and with `ttlMs` cached.
 *
 * It holds about twice `concurrency` batches of `batchSize` records.
 */
export function lookup<T, K extends string | number | bigint | boolean, V>(
  options: LookupOptions<T, K, V>,
): OperatorFunction<T, Found<T, V>> {
  const settings = settingsOf('lookup', options, lookupOptions);
  const { name, batchSize: size, maxWaitMs, concurrency, retry, timeoutMs, rateLimit } = settings;
  const cache = settings.ttlMs > 0 ? cacheOf<V>(settings.maxKeys) : undefined;
  const limits = rateLimit && new RateGate(name, rateLimit);
  const lanes = laneSettings<T[], Round<T, V>>(
    name,
    () => undefined as never,
    { retry, timeoutMs },
    { concurrency, isTunable: true, isOrdered: true, carrier: () => flattenedBy(mergeMap) },
  );
  return pipe(
    batch<T>({ name: `${name} batch`, size, maxWaitMs }),
    stageOperator<T[], Round<T, V>>((subscriber) => {
      const loader = new Loader(settings, cache);
      const gate = limits && loadGate(limits, loader.lacking.bind(loader));
      const policy = { ...lanes.policy, gate, madeNoCall, handler: loader.load.bind(loader) };
      return new LaneStage(subscriber, { ...lanes, policy });
    }),
    map(({ records, cells }) =>
      records.map((record, at) => ({ record, value: cells?.[at]?.value })),
    ),
    unbatch({ name: `${name} unbatch` }),
  );
}
