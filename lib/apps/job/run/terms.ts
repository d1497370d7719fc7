import type { Terms } from '../../../strategies/advice/terms.js';

/** A job's advice names the options of its file. */
export const JOB_TERMS: Terms = {
  timeout: 'timeout_ms',
  rateLimit: 'rate_limit.limit',
  key: 'shard_by',
  sourceBatchSize: 'batch_size',
  sinkBatchSize: 'buffer.size',
  partsPerBatch: 'max_partitions_per_batch',
  workerCount: 'threads or processes',
  workers: 'threads',
  stageWithWorkers: 'a step with threads',
  moveToWorkers: (count) => `Give the step threads: ${count}`,
  addSlots: (stage, slots) =>
    stage === 'lockstep'
      ? 'Set mode: overlap, so that the steps work at once'
      : `Give the step concurrency: ${slots}, with ordered or shard_by if order matters`,
  addKeyedSlots: (_kind, slots) =>
    `More slots alone would break the order of its records. Give the step concurrency: ${slots} and shard_by`,
};
