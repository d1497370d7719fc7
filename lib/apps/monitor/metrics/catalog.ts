// Every metric, for Prometheus and OpenTelemetry alike.
import { withDeadline } from '../../../base/deadline.js';
import { TimeoutError } from '../../../base/errors.js';
import type { Diagnosis, Latency, RunStats, StageStats } from '../../../kernel/meters/stats.js';
import type { PoolStats, SchedulerStats } from '../../../strategies/scheduler/stats.js';
import type { JobProgress, StepCounts } from '../../job/index.js';
import type { InstanceStatus, WorkflowSummary } from '../../workflow/model/views.js';
import { frameOf, type Board } from '../board.js';
import type { RunFrame } from '../frame.js';

export type Labels = Readonly<Record<string, string>>;
export type Sample = readonly [Labels, number];

type Run = RunFrame & { readonly progress: JobProgress | undefined };

export interface Reading {
  readonly runs: readonly Run[];
  readonly scheduler: SchedulerStats | undefined;
  readonly workflows?: readonly WorkflowSummary[];
}

export interface Metric {
  /** As OpenTelemetry spells it. */
  readonly name: string;
  readonly kind: 'counter' | 'gauge' | 'seconds';
  readonly help: string;
  readonly samples: (reading: Reading) => readonly Sample[];
}

/** A scrape is given up after 10 s by default. */
const DATABASE_MS = 3000;

export async function read(board: Board): Promise<Reading> {
  // The runs' figures matter most when the database is down.
  const workflows = await withDeadline(async () => board.workflows?.workflows(), {
    timeoutMs: DATABASE_MS,
    late: () => new TimeoutError('The database is silent.'),
  }).catch(() => undefined);
  const runs = board.entries.map((entry) => ({
    ...frameOf(entry),
    progress: entry.handle.progress?.(),
  }));
  return { runs, scheduler: board.scheduler?.stats(), workflows };
}

/** Makes the metrics of one kind of thing. A thing without a value gives no sample. */
const metricsOf =
  <Thing>(things: (reading: Reading) => (readonly [Labels, Thing])[]) =>
  (
    kind: Metric['kind'],
    name: string,
    help: string,
    measure: (thing: Thing) => number | undefined | readonly Sample[],
  ): Metric => ({
    name,
    kind,
    help,
    samples: (reading) =>
      things(reading).flatMap(([labels, thing]) => {
        const measured = measure(thing) ?? [];
        const samples: readonly Sample[] =
          typeof measured === 'number' ? [[{}, measured]] : measured;
        return samples.map(([more, value]): Sample => [{ ...labels, ...more }, value]);
      }),
  });

const ofRun = metricsOf<Run>(({ runs }) => runs.map((run) => [{ run: run.name }, run]));
const ofStage = metricsOf<StageStats & { readonly isBottleneck: boolean }>(({ runs }) =>
  runs.flatMap(({ name: run, stages, diagnosis }) =>
    stages.map((stage) => [
      { run, stage: stage.name },
      { ...stage, isBottleneck: stage.name === diagnosis?.stage },
    ]),
  ),
);
const ofStep = metricsOf<StepCounts & { readonly isInput: boolean }>(({ runs }) =>
  runs.flatMap(({ name: run, progress }) =>
    (progress?.steps ?? []).map((step, at) => [
      { run, step: step.label },
      { ...step, isInput: at === 0 },
    ]),
  ),
);
const ofScheduler = metricsOf<SchedulerStats>(({ scheduler }) =>
  scheduler ? [[{}, scheduler]] : [],
);
const ofPool = metricsOf<PoolStats>(({ scheduler }) =>
  (scheduler?.pools ?? []).map((pool) => [{ pool: pool.name }, pool]),
);
const ofWorkflow = metricsOf<WorkflowSummary['counts']>(({ workflows = [] }) =>
  workflows.map(({ name, counts }) => [{ workflow: name }, counts]),
);

const each = <Name extends string>(
  label: string,
  names: readonly Name[],
  valueOf: (name: Name) => number,
): Sample[] => names.map((name) => [{ [label]: name }, valueOf(name)]);

const latency = ({
  latencyMs,
}: {
  readonly latencyMs: Latency | undefined;
}): Sample[] | undefined =>
  latencyMs && each('statistic', ['mean', 'p50', 'p95', 'p99'], (name) => latencyMs[name] / 1000);

const STATES: RunStats['state'][] = ['running', 'paused', 'draining', 'done', 'failed', 'aborted'];
const CAUSES: Diagnosis['cause'][] = ['saturated', 'hot-key', 'rate-limit', 'source', 'event-loop'];
const STATUSES: InstanceStatus[] = ['running', 'succeeded', 'failed', 'cancelled'];

// prettier-ignore
export const METRICS: readonly Metric[] = [
  ofRun('gauge', 'sluice.run.state', '1 for the state that the run is in.',
    (run) => each('state', STATES, (state) => Number(state === run.state))),
  ofRun('gauge', 'sluice.run.bottleneck', '1 for the cause that holds the run back.',
    (run) => each('cause', CAUSES, (cause) => Number(cause === run.diagnosis?.cause))),
  ofRun('seconds', 'sluice.run.latency', 'Recent time from source to sink.', latency),
  ofRun('seconds', 'sluice.run.oldest', 'Age of the oldest unfinished item.', (run) => run.oldestMs / 1000),
  ofRun('gauge', 'sluice.run.event_loop', 'Share of time that the event loop works.', (run) => run.eventLoop),

  ofStage('counter', 'sluice.stage.received', 'Items taken in.', (stage) => stage.received),
  ofStage('counter', 'sluice.stage.emitted', 'Items passed on.', (stage) => stage.emitted),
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
  ofStage('gauge', 'sluice.stage.lag', 'Records that the broker has yet to deliver.', (stage) => stage.lag),
  ofStage('gauge', 'sluice.stage.bottleneck', '1 for the stage that holds the run back.',
    (stage) => Number(stage.isBottleneck)),

  ofScheduler('gauge', 'sluice.scheduler.slots', 'Slots.', (stats) => stats.partitions),
  ofScheduler('gauge', 'sluice.scheduler.active', 'Slots taken.', (stats) => stats.partitionsInUse),
  ofScheduler('gauge', 'sluice.scheduler.waiting', 'Batches waiting.', (stats) => stats.waiting.length),
  ofPool('gauge', 'sluice.pool.running', 'Batches running.', (pool) => pool.running),
  ofPool('gauge', 'sluice.pool.waiting', 'Batches waiting.', (pool) => pool.waiting),
  ofPool('counter', 'sluice.pool.refused', 'Batches refused.', (pool) => pool.refused),

  ofWorkflow('counter', 'sluice.workflow.started', 'Instances started.', (counts) => counts.started),
  ofWorkflow('gauge', 'sluice.workflow.instances', 'Instances in each status.',
    (counts) => each('status', STATUSES, (status) => counts[status])),

  // A job's records, under the names that DataYoga's dashboards use.
  ofRun('counter', 'incoming_records', "Records that a job's input gave.", (run) => run.progress?.read),
  ofStep('counter', 'processed_records', 'Records that a step passed on.',
    (step) => (step.isInput ? undefined : step.emitted)),
  ofStep('counter', 'filtered_records', 'Records that a step filtered out.',
    (step) => (step.isInput ? undefined : step.filtered)),
  ofStep('counter', 'rejected_records', 'Records that a step or the input rejected.',
    (step) => step.rejected),
];
