// The metrics of runs, jobs and the scheduler.
import type { Diagnosis, Latency, RunStats, StageStats } from '../../../kernel/meters/stats.js';
import type { PoolStats, SchedulerStats } from '../../../strategies/scheduler/stats.js';
import type { JobProgress, StepCounts } from '../../job/index.js';
import { isJob, type Board } from '../model/board.js';
import { each, metricsOf, type MetricSet, type Sample } from '../model/metric.js';
import { diagnosisOf } from '../model/run-frame.js';

interface Run extends RunStats {
  readonly diagnosis: Diagnosis | undefined;
  readonly isReady: boolean;
  readonly progress: JobProgress | undefined;
}

interface Reading {
  readonly runs: readonly Run[];
  readonly scheduler: SchedulerStats | undefined;
}

function read({ entries, scheduler }: Board): Reading {
  const runs = entries.map(({ name, handle }) => {
    const stats = handle.stats();
    const progress = isJob(handle) ? handle.progress() : undefined;
    const [diagnosis, isReady] = [diagnosisOf(handle, stats), handle.health().ready];
    return { ...stats, name, diagnosis, isReady, progress };
  });
  return { runs, scheduler: scheduler?.stats() };
}

const ofRun = metricsOf<Reading, Run>(({ runs }) => runs.map((run) => [{ run: run.name }, run]));
const ofStage = metricsOf<Reading, StageStats & { readonly isBottleneck: boolean }>(({ runs }) =>
  runs.flatMap(({ name: run, stages, diagnosis }) =>
    stages.map((stage) => [
      { run, stage: stage.name },
      { ...stage, isBottleneck: stage.name === diagnosis?.stage },
    ]),
  ),
);
const ofStep = metricsOf<Reading, StepCounts & { readonly isInput: boolean }>(({ runs }) =>
  runs.flatMap(({ name: run, progress }) =>
    (progress?.steps ?? []).map((step, at) => [
      { run, step: step.label },
      { ...step, isInput: at === 0 },
    ]),
  ),
);
const ofScheduler = metricsOf<Reading, SchedulerStats>(({ scheduler }) =>
  scheduler ? [[{}, scheduler]] : [],
);
const ofPool = metricsOf<Reading, PoolStats>(({ scheduler }) =>
  (scheduler?.pools ?? []).map((pool) => [{ pool: pool.name }, pool]),
);

const latency = ({
  latencyMs,
}: {
  readonly latencyMs: Latency | undefined;
}): Sample[] | undefined =>
  latencyMs && each('statistic', ['mean', 'p50', 'p95', 'p99'], (name) => latencyMs[name] / 1000);

function histogram({ latencyHistogram }: Pick<RunStats, 'latencyHistogram'>): Sample[] {
  const { buckets, count, sumMs } = latencyHistogram;
  // A timed call may stand for a fraction of others.
  const bucket = (le: string, within: number): Sample => [{ le }, Math.round(within), 'bucket'];
  return [
    ...buckets.map((one) => bucket(String(Number((one.mostMs / 1000).toPrecision(3))), one.count)),
    bucket('+Inf', count),
    [{}, sumMs / 1000, 'sum'],
    [{}, Math.round(count), 'count'],
  ];
}

const inSeconds = (ms: number | undefined): number | undefined => ms && ms / 1000;

const STATES: RunStats['state'][] = ['running', 'paused', 'draining', 'done', 'failed', 'aborted'];
const CAUSES: Diagnosis['cause'][] = [
  'saturated',
  'hot-key',
  'rate-limit',
  'source',
  'event-loop',
  'commit',
  'outage',
  'acknowledgements',
  'partition',
];

// prettier-ignore
const METRICS = [
  ofRun('gauge', 'sluice.run.state', '1 for the state that the run is in.',
    (run) => each('state', STATES, (state) => Number(state === run.state))),
  ofRun('gauge', 'sluice.run.bottleneck', '1 for the cause that holds the run back.',
    (run) => each('cause', CAUSES, (cause) => Number(cause === run.diagnosis?.cause))),
  ofRun('seconds', 'sluice.run.latency', 'Recent time from source to sink.', latency),
  ofRun('histogram', 'sluice.run.duration', 'Time from source to sink.', histogram),
  ofRun('gauge', 'sluice.run.ready', '1 while it runs and has no outage.', (run) => Number(run.isReady)),
  ofRun('seconds', 'sluice.run.oldest', 'Age of the oldest unfinished item.', (run) => run.oldestMs / 1000),
  ofRun('gauge', 'sluice.run.event_loop', 'Share of time that the event loop works.', (run) => run.eventLoop),
  ofRun('counter', 'sluice.run.commits', 'Commits that the store has confirmed.', (run) => run.commits?.count),
  ofRun('counter', 'sluice.run.rollbacks', 'Times that uncommitted work was discarded.', (run) => run.commits?.rollbacks),
  ofRun('seconds', 'sluice.run.last_commit', 'Time of the last commit, since 1970.', (run) => inSeconds(run.commits?.lastAt)),

  ofStage('counter', 'sluice.stage.received', 'Items taken in.', (stage) => stage.received),
  ofStage('counter', 'sluice.stage.emitted', 'Items passed on.', (stage) => stage.emitted),
  ofStage('counter', 'sluice.stage.records_in', 'Records taken in.', (stage) => stage.recordsIn),
  ofStage('counter', 'sluice.stage.records_out', 'Records passed on.', (stage) => stage.recordsOut),
  ofStage('counter', 'sluice.stage.failed', 'Records given up on.', (stage) => stage.failed),
  ofStage('counter', 'sluice.stage.dropped', 'Items let go on purpose.', (stage) => stage.dropped),
  ofStage('counter', 'sluice.stage.retried', 'Attempts after the first.', (stage) => stage.retried),
  ofStage('gauge', 'sluice.stage.queued', 'Items waiting.', (stage) => stage.queued),
  ofStage('gauge', 'sluice.stage.fill', 'How full the queue is, from 0 to 1.', (stage) => stage.fill),
  ofStage('gauge', 'sluice.stage.active', 'Slots taken.', (stage) => stage.active),
  ofStage('gauge', 'sluice.stage.concurrency', 'Slots.', (stage) => stage.concurrency),
  ofStage('gauge', 'sluice.stage.share', 'Recent share of time busy, blocked and starved.',
    (stage) => each('state', ['busy', 'blocked', 'starved'], (state) => stage[state])),
  ofStage('seconds', 'sluice.stage.latency', 'Recent time of one attempt, or one read.', latency),
  ofStage('histogram', 'sluice.stage.duration', 'Time of one attempt, or one read.', histogram),
  ofStage('gauge', 'sluice.stage.outage', '1 while all its attempts fail.', (stage) => Number(stage.outage !== undefined)),
  ofStage('gauge', 'sluice.stage.lag', 'Records that the broker has yet to deliver.', (stage) => stage.lag),
  ofStage('gauge', 'sluice.stage.partition_lag', 'The lag of each partition that it reads.',
    ({ lags = {} }) => Object.entries(lags).map(([partition, lag]) => [{ partition }, lag])),
  ofStage('seconds', 'sluice.stage.watermark', 'The watermark, since 1970.', (stage) => inSeconds(stage.watermark)),
  ofStage('gauge', 'sluice.stage.keys', 'Keys, windows or ids held.', (stage) => stage.keys),
  ofStage('counter', 'sluice.stage.late', 'Records that came too late.', (stage) => stage.late),
  ofStage('gauge', 'sluice.stage.bottleneck', '1 for the stage that holds the run back.',
    (stage) => Number(stage.isBottleneck)),

  ofScheduler('gauge', 'sluice.scheduler.slots', 'Slots.', (stats) => stats.partitions),
  ofScheduler('gauge', 'sluice.scheduler.active', 'Slots taken.', (stats) => stats.partitionsInUse),
  ofScheduler('gauge', 'sluice.scheduler.waiting', 'Batches waiting.', (stats) => stats.waiting.length),
  ofPool('gauge', 'sluice.pool.running', 'Batches running.', (pool) => pool.running),
  ofPool('gauge', 'sluice.pool.waiting', 'Batches waiting.', (pool) => pool.waiting),
  ofPool('counter', 'sluice.pool.refused', 'Batches refused.', (pool) => pool.refused),

  // A job's records, under the names that DataYoga's dashboards use.
  ofRun('counter', 'incoming_records', "Records that a job's input gave.", (run) => run.progress?.read),
  ofStep('counter', 'processed_records', 'Records that a step passed on.',
    (step) => (step.isInput ? undefined : step.emitted)),
  ofStep('counter', 'filtered_records', 'Records that a step filtered out.',
    (step) => (step.isInput ? undefined : step.filtered)),
  ofStep('counter', 'rejected_records', 'Records that a step or the input rejected.',
    (step) => step.rejected),
];

/** The extension's come first, since they may be slow to read, and the runs' should be fresh. */
export const metricSetsOf = (board: Board): MetricSet[] => [
  ...(board.extension ? [board.extension.metrics] : []),
  { read: () => read(board), metrics: METRICS },
];
