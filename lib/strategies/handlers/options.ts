import {
  callable,
  milliseconds,
  MOST_CONCURRENCY,
  required,
  whole,
  type Rule,
  type Rules,
} from '../../base/options.js';
import { retryRule, type RetryOptions } from '../../base/retry.js';
import { onErrorRule, type OnError } from '../../kernel/flow/on-error.js';
import { stageRules, type StageOptions } from '../../kernel/flow/stage.js';
import { Adaptive } from '../../kernel/lanes/adaptive.js';
import { callLimitsRule, type CallLimits } from '../rate/options.js';

/** What every stage with a handler takes. `Failed` is what `onError` gets, and `R` what the handler gives. */
export interface HandlerOptions<T, Failed = T, R = unknown> extends StageOptions {
  /** Ends an attempt that takes longer, with a `TimeoutError`. */
  readonly timeoutMs?: number;
  /** Charged as each attempt starts, retries too. An attempt waits until each of several limits allows it. */
  readonly rateLimit?: CallLimits<T, R>;
  /** Tries a failed attempt again. Off by default. */
  readonly retry?: RetryOptions;
  /** `'fail'` by default. */
  readonly onError?: OnError<Failed>;
}

export const handlerRules: Rules<HandlerOptions<never>> = {
  ...stageRules,
  timeoutMs: milliseconds(),
  rateLimit: callLimitsRule,
  retry: retryRule,
  onError: onErrorRule,
};

export const handlerRule: Rule = required(callable);
export const slotsRule: Rule = whole(1, MOST_CONCURRENCY);
export const workerCountRule: Rule = whole(1, 1024);
export const concurrencyRule: Rule = {
  takes: slotsRule.takes,
  accepts: (value) => value instanceof Adaptive || slotsRule.accepts(value),
};
export const DEFAULT_CONCURRENCY = 16;
