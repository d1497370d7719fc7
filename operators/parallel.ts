import { mergeMap, type OperatorFunction } from 'rxjs';
import { checkArgument, checkOptions, flag } from '../lib/base/options.js';
import type { Concurrency } from '../lib/kernel/lanes/adaptive.js';
import { flattenedBy } from '../lib/kernel/lanes/carriers.js';
import type { Handler } from '../lib/kernel/lanes/handler.js';
import { laneOperator } from '../lib/kernel/lanes/lane-stage.js';
import { laneSettings } from '../lib/strategies/handlers/lane-settings.js';
import {
  concurrencyRule,
  DEFAULT_CONCURRENCY,
  handlerRule,
  handlerRules,
  type HandlerOptions,
} from '../lib/strategies/handlers/options.js';

export interface ParallelOptions<T, R = unknown> extends HandlerOptions<T, T, R> {
  /** How many handlers may run at once. 16 by default. */
  readonly concurrency?: Concurrency;
  /** Results leave in the order of their values. One that is early keeps its slot meanwhile. */
  readonly ordered?: boolean;
}

/**
 * Handles up to `concurrency` values at once, and emits each result as it comes.
 *
 * It holds `concurrency` values in its slots, and `prefetch` waiting: twice as many, and at least 16.
 */
export function parallel<T, R>(
  handler: Handler<T, R>,
  options: ParallelOptions<NoInfer<T>, NoInfer<R>> = {},
): OperatorFunction<T, R> {
  checkArgument('parallel', 'handler', handler, handlerRule);
  checkOptions('parallel', options, {
    ...handlerRules,
    concurrency: concurrencyRule,
    ordered: flag,
  });
  return laneOperator(
    laneSettings('parallel', handler, options, {
      concurrency: options.concurrency ?? DEFAULT_CONCURRENCY,
      isTunable: true,
      isOrdered: options.ordered ?? false,
      carrier: () => flattenedBy(mergeMap),
    }),
  );
}
