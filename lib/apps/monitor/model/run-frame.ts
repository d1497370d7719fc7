import type { RunHandle } from '../../../kernel/flow/start.js';
import type { Diagnosis, RunStats, StageStats } from '../../../kernel/meters/stats.js';
import { isJob, type WatchedRun } from './board.js';
import { isWatchOnly } from './extension.js';
import type { RunFrame, StageFrame } from './frame.js';
import { inSteps } from './job-steps.js';

export function diagnosisOf(handle: RunHandle, { state, stages }: RunStats): Diagnosis | undefined {
  const canBlame = (state === 'running' || state === 'done') && stages.length > 0;
  // The record itself is the user's data, and may have no JSON form.
  return canBlame ? { ...handle.diagnose(), record: undefined } : undefined;
}

function stageFrameOf(stage: StageStats): StageFrame {
  const { queued, received, recordsIn, keepsOrder, settings } = stage;
  const figures = {
    ...stage,
    latencyHistogram: undefined,
    queuedRecords: received > 0 ? Math.round((queued * recordsIn) / received) : queued,
    settings: keepsOrder ? { ...settings, concurrency: undefined } : settings,
  };
  return figures;
}

/** What the page shows of a run. */
export function frameOf({ id, name, handle }: WatchedRun): RunFrame {
  const stats = handle.stats();
  const frame = {
    ...stats,
    latencyHistogram: undefined,
    id,
    name,
    stages: stats.stages.map(stageFrameOf),
    diagnosis: diagnosisOf(handle, stats),
    outages: handle
      .health()
      .stages.flatMap(({ name, outage }) => (outage ? { name, ...outage } : [])),
    isWatchOnly: isWatchOnly(handle),
  };
  return isJob(handle) ? inSteps(frame, handle) : frame;
}
