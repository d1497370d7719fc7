import { concatMap, EMPTY, type OperatorFunction } from 'rxjs';
import type { Key } from '../lib/base/key.js';
import { callable, checkArgument, checkOptions } from '../lib/base/options.js';
import { stageOperator } from '../lib/kernel/flow/stage.js';
import { flattenedBy } from '../lib/kernel/lanes/carriers.js';
import { laneSettings } from '../lib/strategies/handlers/lane-settings.js';
import {
  handlerRule,
  handlerRules,
  type HandlerOptions,
} from '../lib/strategies/handlers/options.js';
import type { PartHandler } from '../lib/strategies/scheduler/parts.js';
import { ScheduledStage } from '../lib/strategies/scheduler/scheduled-stage.js';
import { Scheduler, type PartitionScheduler } from '../lib/strategies/scheduler/scheduler.js';
import {
  pipelineRules,
  schedulerRule,
  type PipelineSettings,
} from '../lib/strategies/scheduler/settings.js';

export interface ScheduledOptions<T> extends HandlerOptions<readonly T[]>, PipelineSettings {
  /** The partition of the source that a record came from. Without it a batch of `readKafka` is cut by its partitions, and any other evenly. */
  readonly partitionBy?: (record: T) => Key;
}

function checkScheduler(scheduler: PartitionScheduler): asserts scheduler is Scheduler {
  checkArgument('scheduled', 'scheduler', scheduler, {
    ...schedulerRule,
    accepts: (value) => value instanceof Scheduler,
  });
}

/**
 * Handles one batch at a time, in parts that run side by side in slots shared with other pipelines.
 * A batch takes all its slots at once, and the results of its parts are emitted as one array.
 *
 * It holds `prefetch` waiting batches (2, or up to 16 records), and one with its results.
 */
export function scheduled<T, R>(
  scheduler: PartitionScheduler,
  handler: PartHandler<T, R>,
  options: ScheduledOptions<NoInfer<T>> = {},
): OperatorFunction<readonly T[], R[]> {
  checkScheduler(scheduler);
  checkArgument('scheduled', 'handler', handler, handlerRule);
  checkOptions('scheduled', options, { ...handlerRules, ...pipelineRules, partitionBy: callable });
  const { name = 'scheduled', maxPartitionsPerBatch, pool, partitionBy } = options;
  const newPipeline = scheduler.register(name, { maxPartitionsPerBatch, pool });
  // Each subscription puts a handler of its own in place of this one.
  const settings = laneSettings<readonly T[], R[]>('scheduled', () => EMPTY, options, {
    concurrency: 1,
    carrier: () => flattenedBy(concatMap),
  });
  const isFailureFatal = !settings.policy.retry && settings.policy.onError === 'fail';
  const work = { slots: scheduler.slots, handler, partitionBy, isFailureFatal };
  return stageOperator(
    (subscriber) => new ScheduledStage(subscriber, settings, { ...work, pipeline: newPipeline() }),
  );
}
