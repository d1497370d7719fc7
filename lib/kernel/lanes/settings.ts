import type { Key } from '../../base/key.js';
import type { StageSettings } from '../flow/stage.js';
import type { Concurrency } from './adaptive.js';
import type { Carrier } from './carriers.js';
import type { LanePolicy } from './lane.js';
import type { Line } from './lines.js';

/** What tells `sequential`, `parallel`, `shard` and sinks apart. */
export interface Strategy<T, R> {
  readonly concurrency: Concurrency;
  /** Its concurrency may be changed in a live run. */
  readonly isTunable?: boolean;
  readonly carrier: () => Carrier<T, R>;
  /** Results leave in the order in which their items started. */
  readonly isOrdered?: boolean;
  /** First come, first served by default. */
  readonly line?: () => Line<T>;
  /** The keys of a value, to name a hot one. */
  readonly keysOf?: (value: T) => readonly Key[];
  /** The key that the line gives an item is the number of its lane. */
  readonly isPinned?: boolean;
  /** How many records may wait by default. */
  readonly lookAhead?: number;
}

export interface LaneStageSettings<T, R> extends StageSettings, Strategy<T, R> {
  readonly policy: LanePolicy<T, R>;
}
