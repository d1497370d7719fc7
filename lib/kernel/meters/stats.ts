import type { Key } from '../../base/key.js';

/** Milliseconds, to within 2%. Of fast work, only a sample is timed. */
export interface Latency {
  readonly mean: number;
  readonly p50: number;
  readonly p95: number;
  readonly p99: number;
}

/** All latencies since the run began, in a form that adds up across processes. */
export interface LatencyHistogram {
  /** How many took at most each number of milliseconds. A timed call counts for those that were not timed. */
  readonly buckets: readonly { readonly mostMs: number; readonly count: number }[];
  readonly count: number;
  readonly sumMs: number;
}

/** All the attempts of a source or stage have failed for two seconds or more. */
export interface StageOutage {
  /** Milliseconds since 1970. */
  readonly since: number;
  /** Of the last error, with its causes. */
  readonly message: string;
}

/** What `tune` can change. */
export interface Tuning {
  readonly concurrency?: number;
  /** Of a batch. */
  readonly size?: number;
  /** Of a rate limit. */
  readonly limit?: number;
  /** Of a `queue`. */
  readonly capacity?: number;
}

/**
 * The figures of one source or stage. They count its items, which are records or batches. Rates,
 * shares and latencies cover the last 2 to 4 seconds of a live run, and all of one that has ended.
 */
export interface StageStats {
  /** The `name` option, or else the operator's name. A repeated name gets `#2`, `#3`, … */
  readonly name: string;
  readonly kind: 'source' | 'stage' | 'sink';
  /** The stages that feed it. */
  readonly inputs: readonly string[];
  /** The stage whose handler returned the pipeline that this one is part of. */
  readonly within: string | undefined;
  readonly received: number;
  readonly emitted: number;
  /** `received` and `emitted` in records, where a batch counts for its length. */
  readonly recordsIn: number;
  readonly recordsOut: number;
  /** Records given up on: skipped, dead-lettered, or the one that failed the run. */
  readonly failed: number;
  /** Items let go on purpose, by `queue`, `dropping` or the run's handle. */
  readonly dropped: number;
  /** Attempts after the first. */
  readonly retried: number;
  /** Items waiting now. */
  readonly queued: number;
  /** How full its queue is now, from 0 to 1. */
  readonly fill: number;
  /** Slots taken now, by a handler or by its result. */
  readonly active: number;
  readonly concurrency: number;
  /** Items emitted in a second. */
  readonly rate: number;
  /** The share of its slots' time spent on work of its own. With the next two it makes 1. */
  readonly busy: number;
  /** The share spent waiting for room downstream. */
  readonly blocked: number;
  /** The share spent waiting for an item that could start. */
  readonly starved: number;
  /** The part of `busy` spent waiting for its rate limit, or in a source for acknowledgements. */
  readonly limited: number;
  /** The part of `starved` during which items were waiting, each behind another of its key. */
  readonly keyBound: number;
  /** The share of time during which items were waiting in it. */
  readonly backlog: number;
  /** The share of time that its function held the event loop. After an `await`, only if that is hot. */
  readonly cpu: number;
  /** The same for the stock operators just before it, while the event loop is hot. */
  readonly cpuBefore: number;
  /** Of one attempt of its handler, or one read of a source. */
  readonly latencyMs: Latency | undefined;
  readonly latencyHistogram: LatencyHistogram;
  readonly outage?: StageOutage;
  /** It has one slot, and more would break an order that its records have. */
  readonly keepsOrder?: true;
  /** While `keyBound` is large, the key with the most waiting items, and its share of them. */
  readonly hotKey: { readonly key: Key; readonly share: number } | undefined;
  /** How many records a source's broker has yet to deliver, as of a second or so ago. */
  readonly lag: number | undefined;
  /** The same for each partition that it reads, where the broker tells that. */
  readonly lags?: Readonly<Record<string, number>>;
  /** Of `aggregate` and `join`, in milliseconds since 1970: a record from before this may be late. */
  readonly watermark?: number;
  /** How many keys, windows or ids it holds. A store is asked every few seconds, and Redis cannot say for `shard`. */
  readonly keys?: number;
  /** Of `aggregate` and `join`: records that came too late. */
  readonly late?: number;
  /** What `tune` can change in this stage, as it is now. */
  readonly settings: Tuning;
}

/** A record that a stage gave up on, or the beginning of an outage. */
export interface RecentError {
  readonly stage: string;
  /** Milliseconds since 1970. */
  readonly at: number;
  /** With its causes. One that is cut ends in `…`. */
  readonly message: string;
  /** Which record, by its `id`. */
  readonly record?: string;
}

/** The state of a run's commits. */
export interface CommitStats {
  /** How many the store has confirmed. */
  readonly count: number;
  /** When all was last found to be stored, in milliseconds since 1970. */
  readonly lastAt: number | undefined;
  /** How often the work since the last commit was discarded. */
  readonly rollbacks: number;
  /** For how long the next has been due, or 0. */
  readonly overdueMs: number;
}

/** A snapshot of a run. */
export interface RunStats {
  readonly name: string;
  readonly state: 'running' | 'paused' | 'draining' | 'done' | 'failed' | 'aborted';
  /** Why it failed or was aborted. `place` says where in words, and `stage` is the nearest one. */
  readonly ending?: { readonly message: string; readonly stage?: string; readonly place?: string };
  readonly elapsedMs: number;
  /** From the moment that an item is read until it is finished. */
  readonly latencyMs: Latency | undefined;
  readonly latencyHistogram: LatencyHistogram;
  /** The age of the oldest unfinished item, or 0. */
  readonly oldestMs: number;
  /** The share of time that the process's event loop was at work. */
  readonly eventLoop: number;
  /** Only in a run that has a store. */
  readonly commits?: CommitStats;
  /** The last 20, oldest first. */
  readonly errors: readonly RecentError[];
  /** From source to sink. */
  readonly stages: readonly StageStats[];
}

/** The stage that holds a run back. */
export interface Diagnosis {
  readonly stage: string;
  readonly cause:
    | 'saturated'
    | 'hot-key'
    | 'rate-limit'
    | 'source'
    | 'event-loop'
    | 'commit'
    | 'outage'
    | 'acknowledgements'
    | 'partition';
  /** What was seen, and what to change. */
  readonly advice: string;
  /** For `'hot-key'` and `'partition'`, and for `'commit'` in a stage with keys. */
  readonly key?: Key;
  /** For `'commit'`: the record or batch that holds it. */
  readonly record?: unknown;
  /** The advice as settings for `tune`, if it can be followed in a live run. */
  readonly settings?: Tuning;
}

export const TOTALS = [
  'received',
  'emitted',
  'failed',
  'dropped',
  'retried',
  'moreIn',
  'moreOut',
] as const;
export const GAUGES = ['queued', 'active', 'concurrency'] as const;

/** What one subscription of a source or stage counts as it works. */
export class Counters {
  received = 0;
  emitted = 0;
  failed = 0;
  dropped = 0;
  retried = 0;
  /** By how many the records outnumber the items, so that only a batch costs a count. */
  moreIn = 0;
  moreOut = 0;
  queued = 0;
  active = 0;
  concurrency = 1;
  /** For a stage whose lanes are not what its user means by slots. */
  declare shown?: () => Pick<StageStats, (typeof GAUGES)[number]>;
}
