import { wallTime } from '../../base/clock.js';
import type { Pipeline } from './pipeline.js';
import type { SharedSlots } from './slots.js';
import type { Obstacle } from './turns.js';

/** A batch that runs or waits. */
export interface ScheduledBatchStats {
  /** The name of its pipeline. */
  readonly name: string;
  readonly pool: string | null;
  /** The slots that it holds, or waits for. */
  readonly partitions: number;
  /** How long it has run, or waited. */
  readonly forMs: number;
}

/** A pool's caps, and its batches. */
export interface PoolStats {
  readonly name: string;
  readonly maxConcurrency: number | null;
  readonly maxQueueDepth: number | null;
  readonly running: number;
  readonly waiting: number;
  /** How often a batch was refused. */
  readonly refused: number;
}

/** A snapshot of a scheduler, fit for `JSON.stringify`. */
export interface SchedulerStats {
  readonly partitions: number;
  readonly maxConcurrent: number | null;
  readonly maxConcurrentBatchPartitions: number | null;
  readonly partitionsInUse: number;
  /** In the order in which they started. */
  readonly running: readonly ScheduledBatchStats[];
  /** In the order in which they asked. */
  readonly waiting: readonly (ScheduledBatchStats & { readonly waitsFor: Obstacle })[];
  readonly pools: readonly PoolStats[];
}

export function statsOf(slots: SharedSlots): SchedulerStats {
  const { load } = slots;
  const batchOf = (pipeline: Pipeline): ScheduledBatchStats => ({
    name: pipeline.name,
    pool: pipeline.pool,
    partitions: load.widthOf(pipeline),
    forMs: wallTime() - pipeline.since,
  });
  return {
    ...slots.caps,
    partitionsInUse: load.slots,
    running: [...slots.running].map(batchOf),
    waiting: [...slots.waiting].map((pipeline) => ({
      ...batchOf(pipeline),
      waitsFor: load.obstacleTo(pipeline) ?? 'turn',
    })),
    pools: [...slots.pools].map(([name, pool]) => ({
      name,
      ...pool,
      running: load.inPool(name),
      waiting: slots.waitingIn(name),
    })),
  };
}
