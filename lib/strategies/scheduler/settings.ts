import {
  either,
  group,
  having,
  oneOf,
  required,
  text,
  whole,
  type Rule,
  type Rules,
} from '../../base/options.js';
import { slotsRule } from '../handlers/options.js';

/** Holds back the pipelines that name it. `null` is no cap, as is the default. */
export interface PoolOptions {
  /** How many of its pipelines may be running a batch. */
  readonly maxConcurrency?: number | null;
  /** How many of its batches may wait. One more is refused with a `PoolFullError`. */
  readonly maxQueueDepth?: number | null;
}

/** `null` is no cap, as is the default. */
export interface SchedulerOptions {
  /** How many slots there are. */
  readonly partitions: number;
  /** How many pipelines may be running a batch. */
  readonly maxConcurrent?: number | null;
  /** How many slots may be in use, over all pipelines. */
  readonly maxConcurrentBatchPartitions?: number | null;
  /** Groups of pipelines that share caps, by name. */
  readonly pools?: Readonly<Record<string, PoolOptions>>;
}

/** What a pipeline is given when it is made, and `alter` can change. `null` is none. */
export interface PipelineSettings {
  /** The most slots that one batch takes. */
  readonly maxPartitionsPerBatch?: number | null;
  /** One of the scheduler's `pools`. */
  readonly pool?: string | null;
}

export const schedulerRule = having('what createScheduler() gives', 'alter', 'stats');

const orNull = (rule: Rule): Rule => either(rule, oneOf(null));
const cap = orNull(slotsRule);

const poolRules: Rules<PoolOptions> = { maxConcurrency: cap, maxQueueDepth: orNull(whole(0)) };

export const pipelineRules: Rules<PipelineSettings> = {
  maxPartitionsPerBatch: cap,
  pool: orNull(text),
};

/** The user names the pools, so the rules follow from the options that they are to check. */
export function schedulerRules(
  options: Partial<SchedulerOptions> | undefined,
  isComplete: boolean,
): Rules<SchedulerOptions> {
  const pools = Object.keys(options?.pools ?? {}).map((name): [string, Rule] => [
    name,
    required(group(poolRules)),
  ]);
  return {
    partitions: isComplete ? required(slotsRule) : slotsRule,
    maxConcurrent: cap,
    maxConcurrentBatchPartitions: cap,
    pools: { ...group(Object.fromEntries(pools)), takes: 'an object with a pool for each name' },
  };
}

/** Like `Object.assign`, but `undefined` changes nothing. */
export function update<T extends object>(target: T, changes: Partial<T>): T {
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  return Object.assign(target, Object.fromEntries(given));
}
