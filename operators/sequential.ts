import { concatMap, type OperatorFunction } from 'rxjs';
import { checkArgument, checkOptions } from '../lib/base/options.js';
import { flattenedBy } from '../lib/kernel/lanes/carriers.js';
import type { Handler } from '../lib/kernel/lanes/handler.js';
import { laneOperator } from '../lib/kernel/lanes/lane-stage.js';
import { laneSettings } from '../lib/strategies/handlers/lane-settings.js';
import {
  handlerRule,
  handlerRules,
  type HandlerOptions,
} from '../lib/strategies/handlers/options.js';

/**
 * Handles one value at a time, in order. Several in a pipe overlap, like an assembly line.
 *
 * It holds `prefetch` waiting values (16), and one in its handler or waiting for room downstream.
 */
export function sequential<T, R>(
  handler: Handler<T, R>,
  options: HandlerOptions<NoInfer<T>, NoInfer<T>, NoInfer<R>> = {},
): OperatorFunction<T, R> {
  checkArgument('sequential', 'handler', handler, handlerRule);
  checkOptions('sequential', options, handlerRules);
  return laneOperator(
    laneSettings('sequential', handler, options, {
      concurrency: 1,
      carrier: () => flattenedBy(concatMap),
    }),
  );
}
