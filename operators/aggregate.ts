import type { OperatorFunction } from 'rxjs';
import { OptionError } from '../lib/base/errors.js';
import type { Key } from '../lib/base/key.js';
import { callable, checkOptions, group, required, whole } from '../lib/base/options.js';
import { stageOperator } from '../lib/kernel/flow/stage.js';
import type { AggregateOptions, WindowResult } from '../lib/strategies/time/aggregate-options.js';
import { FixedWindows } from '../lib/strategies/time/fixed-windows.js';
import { LONGEST_SPAN_MS, timeRules } from '../lib/strategies/time/options.js';
import { SessionWindows } from '../lib/strategies/time/sessions.js';

/** A record is added to each window that it is in. */
const MOST_OVERLAPPING = 10_000;

const span = whole(1, LONGEST_SPAN_MS);
const rules = {
  ...timeRules,
  key: callable,
  time: required(callable),
  window: required(group({ sizeMs: span, everyMs: span, gapMs: span })),
  initial: required(callable),
  reduce: required(callable),
};

/**
 * Folds each key's records into windows of the time at which they happened, and emits each window
 * once, when it closes. With a store, a crash changes no result.
 */
export function aggregate<T, S, K extends Key = undefined>(
  options: AggregateOptions<T, K, S>,
): OperatorFunction<T, WindowResult<K, S>> {
  checkOptions('aggregate', options, rules);
  const { sizeMs, everyMs = sizeMs, gapMs } = options.window as Record<string, number | undefined>;
  const refuse = (why: string): never => {
    throw new OptionError(`aggregate: ${why}.`);
  };
  if (gapMs !== undefined && everyMs === undefined) {
    return stageOperator((subscriber) => new SessionWindows(subscriber, options, gapMs));
  }
  if (sizeMs === undefined || everyMs === undefined || gapMs !== undefined) {
    return refuse('window takes { sizeMs }, { sizeMs, everyMs } or { gapMs }');
  }
  if (everyMs > sizeMs)
    refuse('everyMs is more than sizeMs, so some records would be in no window');
  if (sizeMs / everyMs > MOST_OVERLAPPING)
    refuse('a record may be in 10,000 windows at most. Raise everyMs');
  return stageOperator((subscriber) => new FixedWindows(subscriber, options, { sizeMs, everyMs }));
}
