import type { Key } from '../../base/key.js';
import type { EventTime } from './event-time.js';
import type { TimeOptions } from './options.js';

/** Windows of one size, which overlap with `everyMs`, or sessions that end after `gapMs` with no record. */
export type TimeWindow =
  { readonly sizeMs: number; readonly everyMs?: number } | { readonly gapMs: number };

export interface AggregateOptions<T, K extends Key, S> extends TimeOptions<T> {
  /** Each key has its own windows. Without it, all records share them. */
  readonly key?: (record: T) => K;
  /** When a record happened. */
  readonly time: (record: T) => EventTime;
  /** Windows of one size count from 1970 in UTC. */
  readonly window: TimeWindow;
  /** The value of a window before its first record. */
  readonly initial: () => S;
  /** Gives the value with one more record in it. It may change the value in place. */
  readonly reduce: (value: S, record: T) => S;
}

/** One key's value for one window. */
export interface WindowResult<K, S> {
  readonly key: K;
  /** Milliseconds since 1970. */
  readonly start: number;
  /** The first millisecond after the window. */
  readonly end: number;
  readonly value: S;
}
