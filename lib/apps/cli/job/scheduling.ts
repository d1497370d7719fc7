import { availableParallelism } from 'node:os';
import { InvalidArgumentError } from 'commander';
import {
  createScheduler,
  type PartitionScheduler,
} from '../../../strategies/scheduler/scheduler.js';
import type { PoolOptions } from '../../../strategies/scheduler/settings.js';
import { readJob, type Job } from '../../job/index.js';
import { wholeNumber } from '../command/subcommand.js';

type Pools = Readonly<Record<string, PoolOptions>>;

export interface SchedulerFlags {
  readonly partitions?: number;
  readonly maxConcurrent?: number;
  readonly maxConcurrentBatchPartitions?: number;
  readonly pool?: Pools;
}

export const slots = wholeNumber(10_000);

export function addPool(text: string, pools: Pools | undefined): Pools {
  const [, name, size] = /^(.+)=(.*)$/.exec(text) ?? [];
  if (name === undefined || size === undefined) {
    throw new InvalidArgumentError('It takes a name and a size, as in reports=2.');
  }
  return { ...pools, [name]: { maxConcurrency: slots(size) } };
}

/** Makes one scheduler, if any is needed. A flag puts every job on it, and else only those that ask. */
export function schedulerFor(
  jobs: readonly Job[],
  flags: SchedulerFlags,
): (job: Job) => PartitionScheduler | undefined {
  const {
    partitions: given,
    maxConcurrent,
    maxConcurrentBatchPartitions,
    pool: pools = {},
  } = flags;
  const hasFlag =
    (given ?? maxConcurrent ?? maxConcurrentBatchPartitions ?? flags.pool) !== undefined;
  const members = jobs.filter((job) => hasFlag || job.asksForScheduler);
  if (members.length === 0) return () => undefined;

  const wishes = members.map(({ file }) => {
    const { options, errorAt } = readJob(file);
    const { pool, max_partitions_per_batch: wish = 1 } = options;
    if (pool !== undefined && !Object.hasOwn(pools, pool)) {
      throw errorAt(['pool'], `The pool '${pool}' has no size. Run the job with --pool ${pool}=N.`);
    }
    return wish;
  });
  const partitions = given ?? Math.max(availableParallelism(), ...wishes);
  const scheduler = createScheduler({
    partitions,
    maxConcurrent,
    maxConcurrentBatchPartitions,
    pools,
  });
  return (job) => (members.includes(job) ? scheduler : undefined);
}
