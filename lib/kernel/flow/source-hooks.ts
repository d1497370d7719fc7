import type { Lag } from '../meters/lag.js';
import type { CommitHooks } from '../runs/commits.js';
import type { SourceInput } from './reader.js';

/** How a source deals with its system, beside reading. */
export interface SourceHooks<T> {
  /** Called once for each item whose work is done. The run awaits it, and fails if it fails. */
  readonly ack?: (item: T) => unknown;
  /** Called once for each emitted item that will never be acknowledged, as after a failure. Needs `ack`. */
  readonly nack?: (item: T) => unknown;
  /** Reading pauses while this many calls of `ack` are under way. 1,000 by default. */
  readonly maxPendingAcks?: number;
  /**
   * For an input that must hand over what it has already fetched. A drain then calls this and reads
   * on until the input ends. Without it, a drain starts no further read.
   */
  readonly onDrain?: () => unknown;
  /** The input never ends by itself, so the run's sinks wait out an outage of any length. */
  readonly isEndless?: boolean;
  /**
   * Whether the system sends no more until something is acknowledged. It is asked while a read waits,
   * often at first. If so, the run's partial batches, buffers and files are flushed.
   */
  readonly isStarved?: () => PromiseLike<boolean> | boolean;
  /** How many records the system has yet to deliver. Asked once a second while stats are read. */
  readonly lag?: () => PromiseLike<Lag | undefined> | Lag | undefined;
  /** The W3C header that an item has come with. With a `tracer`, its spans join that trace. */
  readonly traceparent?: (item: T) => string | null | undefined;
  /** Called once, after the last acknowledgement or on abort, and awaited. */
  readonly close?: () => unknown;
}

/** One pass over a source's system. A rollback asks for another. */
export interface Opening<T> {
  readonly input: SourceInput<T>;
  readonly hooks: SourceHooks<T> & CommitHooks<T>;
  /** A read may take its item out of the system for good, as popping a queue does. */
  readonly mayConsume?: boolean;
}
