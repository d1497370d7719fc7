import type { Outage } from '../../base/outage.js';
import type { Knobs } from '../meters/watched.js';
import type { Splitter } from '../runs/run.js';

/** An attempt has been charged for. */
export interface Pass<R> {
  /** Corrects the charge by the attempt's result. To throw is to fail the run. */
  readonly settle?: (result: R) => void;
}

/** What each attempt is charged to as it starts, such as a rate limit. */
export interface Gate<T, R> {
  /** Charges for `value`, or gives nothing and calls `retry` once it would. To throw is to fail the value. */
  pass(value: T, retry: () => void, outage: Outage): Pass<R> | undefined;
  /** This error of `pass` is no value's fault, so it fails the run. */
  isOutage(error: unknown): boolean;
  /** Forgets a `retry` that is no longer wanted. */
  withdraw(retry: () => void): void;
  /** A stage has ended, and needs nothing that was set aside for it. */
  giveBack(): void;
  /** A new one for each stage, if a batch may cost more for each of its records. */
  splitter(): Splitter | undefined;
  knobs(): Knobs;
}
