// A job as its file has it. A step runs as a stage of its name, with helpers such as `name (buffer)`.
import type { Tuning } from '../../../kernel/meters/stats.js';
import type { JobRun, StepCounts } from '../../job/index.js';
import type { RunFrame, StageFrame } from './frame.js';

const HELPER = /( \([a-z ]+\))?(#\d+)?$/;

/** Of an input that a resumed job has no need to read. */
// prettier-ignore
const IDLE = {
  received: 0, emitted: 0, failed: 0, dropped: 0, retried: 0, queued: 0, fill: 0, active: 0,
  concurrency: 1, rate: 0, busy: 0, blocked: 0, starved: 1, limited: 0, keyBound: 0, backlog: 0,
  cpu: 0, cpuBefore: 0, latencyMs: undefined, hotKey: undefined, lag: undefined,
};

/** The step that a stage works for, or else its own name. */
function stepOf(stage: string, labels: readonly string[]): string {
  return [stage, stage.replace(HELPER, '')].find((name) => labels.includes(name)) ?? stage;
}

/** A step's own stage, and then its helpers. */
function partsOf<Stage extends { readonly name: string }>(
  label: string,
  stages: readonly Stage[],
  labels: readonly string[],
): Stage[] {
  const parts = stages.filter(({ name }) => stepOf(name, labels) === label);
  return parts.sort((a, b) => Number(b.name === label) - Number(a.name === label));
}

const labelsOf = (steps: readonly StepCounts[]): string[] => steps.map(({ label }) => label);

/** The stage that has one of a step's settings. */
export function stageWith(setting: string, label: string, job: JobRun): string {
  const parts = partsOf(label, job.stats().stages, labelsOf(job.progress().steps));
  return parts.find(({ settings }) => Object.hasOwn(settings, setting))?.name ?? label;
}

function stepFrameOf(counts: StepCounts, parts: StageFrame[], before?: string): StageFrame {
  const { label, received, emitted, filtered, rejected } = counts;
  return {
    ...(parts[0] ?? IDLE),
    name: label,
    kind: before === undefined ? 'source' : (parts[0]?.kind ?? 'stage'),
    inputs: before === undefined ? [] : [before],
    within: undefined,
    recordsIn: received,
    recordsOut: emitted,
    step: { filtered, rejected },
    queuedRecords: parts.reduce((sum, part) => sum + part.queuedRecords, 0),
    outage: parts.find(({ outage }) => outage)?.outage,
    settings: parts.reduce<Tuning>((all, { settings }) => ({ ...settings, ...all }), {}),
  };
}

export function inSteps(run: RunFrame, job: JobRun): RunFrame {
  const { read, steps, rejections } = job.progress();
  const { stages, diagnosis, ending, errors, outages } = run;
  const labels = labelsOf(steps);
  const named = (stage: string): string => stepOf(stage, labels);
  // The job has the whole list of its rejections, and the run only those that a stage made.
  const others = errors.filter(({ record }) => record === undefined);
  const rejected = steps.reduce((sum, step) => sum + step.rejected, 0);
  return {
    ...run,
    stages: steps.map((step, at) =>
      stepFrameOf(step, partsOf(step.label, stages, labels), labels[at - 1]),
    ),
    diagnosis: diagnosis && {
      ...diagnosis,
      stage: named(diagnosis.stage),
      advice: stages.reduce(
        (advice, { name }) => advice.replaceAll(name, () => named(name)),
        diagnosis.advice,
      ),
    },
    ending: ending?.stage
      ? { message: ending.message, stage: named(ending.stage), place: named(ending.stage) }
      : ending && { message: ending.message },
    errors: [...others, ...rejections]
      .map((error) => ({ ...error, stage: named(error.stage) }))
      .sort((a, b) => a.at - b.at),
    outages: outages.map((outage) => ({ ...outage, name: named(outage.name) })),
    job: { read, rejected, summary: rejected > 0 ? job.outcome().summary : '' },
  };
}
