import { isObservable, type OperatorFunction } from 'rxjs';
import {
  callable,
  checkOptions,
  either,
  milliseconds,
  oneOf,
  whole,
  type Rules,
} from '../lib/base/options.js';
import { stageOperator, stageRules } from '../lib/kernel/flow/stage.js';
import { BatchStage, type BatchOptions } from '../lib/strategies/batching/batch-stage.js';

const rules: Rules<BatchOptions<never>> = {
  ...stageRules,
  size: whole(1),
  maxWaitMs: either(milliseconds(0), oneOf(null)),
  everyMs: milliseconds(),
  idleMs: milliseconds(),
  maxBytes: whole(1, Number.MAX_SAFE_INTEGER),
  sizeOf: callable,
  key: callable,
  maxKeys: whole(1),
  flushOn: { takes: 'an Observable', accepts: isObservable },
};

/**
 * Gathers records into arrays, in order. A batch leaves when it is full or due, and at the end.
 * It is never empty.
 *
 * It holds one batch, or one for each of `maxKeys` keys, and `prefetch` waiting records (16).
 */
export function batch<T>(options: BatchOptions<T> = {}): OperatorFunction<T, T[]> {
  checkOptions('batch', options, rules);
  return stageOperator((subscriber) => new BatchStage(subscriber, options));
}
