import { threeStages } from '../three-stages.js';

export const title = 'A million integers through three stages of concurrency 16';
export const unit = 'records/s';

export const contenders = threeStages(1_000_000);

export const ratios = [
  { of: 'parallel', to: 'streaming-iterables', atLeast: 1.3 },
  { of: 'parallel', to: 'mergeMap', atLeast: 2.5 },
  { of: 'parallel', to: 'bare loops', atLeast: 0.45 },
  { of: 'shard, 1,000 keys', to: 'parallel', atLeast: 0.65 },
  { of: 'shard, a new key each', to: 'parallel', atLeast: 0.4 },
];
