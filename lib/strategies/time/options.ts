import { either, callable, milliseconds, oneOf, whole, type Rules } from '../../base/options.js';
import { onErrorRule, type OnError } from '../../kernel/flow/on-error.js';
import { stageRules, type StageOptions } from '../../kernel/flow/stage.js';
import { storeRule, type RunStore } from '../../kernel/flow/run-options.js';

/** A century, which keeps every sum of times a safe integer. */
export const LONGEST_SPAN_MS = 100 * 365 * 24 * 3_600_000;

/** What `aggregate`, `join` and `dedupe` take. */
export interface KeyedOptions<T> extends StageOptions {
  /** Where it keeps its state. By default that is the run's store, or else memory. */
  readonly state?: RunStore;
  /** What to do with a record with a bad key, time or state. It fails the run by default. */
  readonly onError?: OnError<T>;
}

/** What `aggregate` and `join` take. */
export interface TimeOptions<T> extends KeyedOptions<T> {
  /** How far out of order records may come. An endless source needs it. Without it, all waits for the end. */
  readonly graceMs?: number;
  /** A partition that is caught up and silent for this long holds the watermark no more. 60,000 by default. */
  readonly idleMs?: number | null;
  /** Gets a record that came too late, and is awaited. By default it is kept in the store, or with none goes to `onError`. */
  readonly onLate?: (record: T) => unknown;
}

export const keyedRules: Rules<KeyedOptions<never>> = {
  ...stageRules,
  state: storeRule,
  onError: onErrorRule,
};

export const timeRules: Rules<TimeOptions<never>> = {
  ...keyedRules,
  graceMs: whole(0, LONGEST_SPAN_MS),
  idleMs: either(milliseconds(), oneOf(null)),
  onLate: callable,
};
