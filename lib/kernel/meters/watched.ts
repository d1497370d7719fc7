import type { Key } from '../../base/key.js';
import type { Lag } from './lag.js';
import type { Observation } from './meter.js';
import type { Counters, StageStats, Tuning } from './stats.js';

/** One setting that `tune` can change. */
export interface Knob {
  readonly value: number;
  /** The highest value, if it is lower than the option's own limit, and why. */
  readonly most?: { readonly value: number; readonly because: string };
  /** For a rate limit, the most attempts that it allows in a second, if that is one number. */
  readonly perSecond?: number;
  readonly set: (value: number) => void;
}

export type Knobs = { readonly [Name in keyof Tuning]?: Knob };

export interface Waiting {
  readonly value: unknown;
}

/** The items that wait in one subscription of a stage. */
export interface WaitingItems {
  readonly items: readonly Waiting[];
  readonly drop: (items: ReadonlySet<Waiting>) => void;
  /** Missing where the stage promises an order. */
  readonly sort?: (compare: (a: Waiting, b: Waiting) => number) => void;
}

/** Why a stage's slots are not simply its `concurrency`, which changes what would add to them. */
export type Nature = 'pinned' | 'adaptive' | 'workers' | 'copies' | 'scheduled';

/**
 * What a stage does to the order of its records: it `promises` one, as `shard` does, `drops` it, `needs` its one
 * slot to keep it, or `keeps` it only by having one, as `parallel` does. Any other passes on the order that it gets.
 */
export type OrderRole = 'promises' | 'drops' | 'needs' | 'keeps';

export interface Detail extends Partial<Pick<StageStats, 'fill' | 'watermark' | 'keys' | 'late'>> {
  readonly lag?: Lag | undefined;
  /** When the item that has had a slot longest took it. */
  readonly heldSince?: number;
}

export interface SlowItem {
  readonly value: unknown;
  readonly since: number;
  readonly key: Key;
}

/** What a source or stage lets its run's handle see and change. */
export interface WatchHooks {
  /** Called at each tick of the sampler. */
  observe?(): Observation;
  /** Called for a snapshot. */
  detail?(): Detail;
  /** The item that has had a slot longest. */
  slowest?(): SlowItem | undefined;
  hotKey?(): StageStats['hotKey'];
  nature?(): Nature | undefined;
  orderRole?(): OrderRole | undefined;
  knobs?(): Knobs;
  waiting?(): WaitingItems | undefined;
}

export interface Watched {
  readonly kind: StageStats['kind'];
  readonly counters: Counters;
  readonly hooks: WatchHooks;
}
