import type { OperatorFunction } from 'rxjs';
import { OptionError } from '../lib/base/errors.js';
import { keyFrom, placeOf, type Key } from '../lib/base/key.js';
import { callable, checkArgument, checkOptions, flag } from '../lib/base/options.js';
import { stageOperator } from '../lib/kernel/flow/stage.js';
import { storeRule } from '../lib/kernel/flow/run-options.js';
import { mostOf, type Concurrency } from '../lib/kernel/lanes/adaptive.js';
import { groupedByLane } from '../lib/kernel/lanes/carriers.js';
import type { Handler } from '../lib/kernel/lanes/handler.js';
import { laneOperator } from '../lib/kernel/lanes/lane-stage.js';
import { KeyedLine, LOOK_AHEAD } from '../lib/kernel/lanes/lines.js';
import { laneSettings } from '../lib/strategies/handlers/lane-settings.js';
import {
  concurrencyRule,
  DEFAULT_CONCURRENCY,
  handlerRule,
  handlerRules,
  type HandlerOptions,
} from '../lib/strategies/handlers/options.js';
import { limitsIn } from '../lib/strategies/rate/options.js';
import { unboundedMemory } from '../lib/strategies/state/memory.js';
import type { StatefulHandler } from '../lib/strategies/state/stateful-lane.js';
import { StatefulStage } from '../lib/strategies/state/stateful-stage.js';
import { forWakesToo, Wake } from '../lib/strategies/state/timers.js';
import { settingsOfStore, type StateStore } from '../lib/strategies/stores/store.js';

export interface ShardOptions<T, R = unknown> extends HandlerOptions<T, T, R> {
  /** How many keys may be handled at once. 16 by default. */
  readonly concurrency?: Concurrency;
  /** Hashes each key to one lane for good. A slow key then delays the others of its lane. */
  readonly pinned?: boolean;
}

export interface StatefulShardOptions<T, S, W = never, R = unknown> extends ShardOptions<T, R> {
  /** Gives the handler its key's `state`, which is committed before the record is acknowledged. */
  readonly state: StateStore<S>;
  /** Called in a key's turn once the time of its `state.wakeAt` has come. What it returns is emitted. */
  readonly onWake?: StatefulHandler<Key, W, NoInfer<S>>;
}

const rules = {
  ...handlerRules,
  concurrency: concurrencyRule,
  pinned: flag,
  state: storeRule,
  onWake: callable,
};

/** As `shard` without state, and the handler also gets what it remembers of the key. */
export function shard<T, R, S, W = never>(
  keyOf: (value: T) => Key,
  handler: StatefulHandler<T, R, NoInfer<S>>,
  options: StatefulShardOptions<NoInfer<T>, S, W, NoInfer<R>>,
): OperatorFunction<T, R | W>;
/**
 * Handles each key's values one at a time and in order, through retries, and different keys at once.
 *
 * It holds `concurrency` values in its slots, and `prefetch` waiting (1,000). While there is room
 * among those, a busy key delays no other.
 */
export function shard<T, R>(
  keyOf: (value: T) => Key,
  handler: Handler<T, R>,
  options?: ShardOptions<NoInfer<T>, NoInfer<R>>,
): OperatorFunction<T, R>;
export function shard<T, R, S>(
  keyOf: (value: T) => Key,
  handler: StatefulHandler<T, R, S>,
  options: Partial<StatefulShardOptions<T, S, R, R>> = {},
): OperatorFunction<T, R> {
  checkArgument('shard', 'keyOf', keyOf, handlerRule);
  checkArgument('shard', 'handler', handler, handlerRule);
  checkOptions('shard', options, rules);
  const {
    name = 'shard',
    concurrency = DEFAULT_CONCURRENCY,
    pinned = false,
    state,
    onWake,
    rateLimit,
  } = options;
  const byKey = (value: T): Key =>
    value instanceof Wake ? value.key : keyFrom(name, keyOf(value));
  const byLane = (value: T): Key => placeOf(byKey(value), mostOf(concurrency));
  const limits = onWake && rateLimit && limitsIn(rateLimit).map(forWakesToo);
  const own = limits ? { ...options, rateLimit: limits } : options;
  const settings = laneSettings<T, R>('shard', handler as Handler<T, R>, own, {
    concurrency,
    isTunable: true,
    isPinned: pinned,
    keysOf: (value) => [byKey(value)],
    lookAhead: LOOK_AHEAD,
    line: () => new KeyedLine(pinned ? byLane : byKey),
    carrier: groupedByLane,
  });
  if (onWake && !state) throw new OptionError(`${name}: onWake needs the option state.`);
  if (!state) return laneOperator(settings);
  const store = settingsOfStore(state);
  if (!store.backend && store.maxKeys === undefined) throw unboundedMemory();
  return stageOperator(
    (subscriber) =>
      new StatefulStage(subscriber, settings, { handler, onWake, keyOf: byKey }, store),
  );
}
