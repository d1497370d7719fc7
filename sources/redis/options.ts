import {
  callable,
  either,
  flag,
  group,
  milliseconds,
  required,
  text,
  whole,
  type Rule,
  type Rules,
} from '../../lib/base/options.js';
import { retryRules, type RetryOptions } from '../../lib/base/retry.js';
import { streamSourceOptions, type StreamSourceOptions } from '../../lib/io/connector/options.js';
import { onErrorRule, type OnError } from '../../lib/kernel/flow/on-error.js';
import type { StreamEntry } from './entry.js';

export interface ReadRedisStreamOptions extends StreamSourceOptions {
  /** A stream's name, or several. One that is missing is made. */
  readonly stream: string | readonly string[];
  /** The consumer group. One that is missing is made, and begins at the oldest entry. */
  readonly group: string;
  /** Unique among running readers. A restart under the same name resumes at once. Random by default. */
  readonly consumer?: string;
  /** Ends after the entries that were there when it began. */
  readonly snapshot?: boolean;
  /** A consumer that is silent this long counts as dead, and loses its entries. 30,000 by default. */
  readonly claimAfterMs?: number;
  /** The most entries that one read takes from each stream. `batchSize` by default, up to 10,000. */
  readonly fetchSize?: number;
  /** A connection that does not answer for this long is replaced. 10,000 by default. */
  readonly timeoutMs?: number;
  /** How an outage is ridden out. For about half a minute by default. */
  readonly retry?: RetryOptions;
  /** What becomes of an entry that cannot be read or decoded. */
  readonly onError?: OnError<StreamEntry>;
}

/** With this, `readRedisStream` gives records in the place of entries. */
export interface DecodeOption<T> {
  /** Makes the record of an entry. If it fails, the entry goes to `onError`. */
  readonly decode: (entry: StreamEntry) => T | PromiseLike<T>;
}

export const MOST_FETCHED = 10_000;

const names: Rule = {
  takes: 'an array of 1 to 1,000 different ones',
  accepts: (value) =>
    Array.isArray(value) &&
    whole(1, 1000).accepts(value.length) &&
    value.every(text.accepts) &&
    new Set(value).size === value.length,
};

export const rules: Rules<ReadRedisStreamOptions & DecodeOption<unknown>> = {
  ...streamSourceOptions,
  stream: required(either(text, names)),
  group: required(text),
  consumer: text,
  decode: callable,
  snapshot: flag,
  claimAfterMs: milliseconds(100),
  fetchSize: whole(1, MOST_FETCHED),
  timeoutMs: milliseconds(),
  retry: group(retryRules),
  onError: onErrorRule,
};
