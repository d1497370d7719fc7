import { DEFAULT_LIMITS } from '../../../../../lib/apps/workflow/model/limits.js';

const amounts = { milliCpu: 0, memoryBytes: 0, gpu: 0 };

export const runOrder = (jobId, input = null) => ({
  ...{ kind: 'run', jobId, attempt: 1, instanceId: 'i', workflow: 'w', vertex: 'v' },
  ...{ executor: 'in-process', actor: 'a', needs: amounts, limits: DEFAULT_LIMITS, input },
});

export const attemptReport = (jobId, payloads = [], result = null) => ({
  ...{ kind: 'attempt', jobId, attempt: 1, first: 0 },
  events: payloads.map((payload) => ({ type: 'e', payload })),
  outcome: { status: 'succeeded', result },
});

export const aliveReport = (worker, holding = []) => ({
  ...{ kind: 'alive', worker, beat: 1, holding, isClosing: false },
  offer: { executors: [], actors: ['a'], hasJobFiles: false, concurrency: 1, resources: amounts },
});
