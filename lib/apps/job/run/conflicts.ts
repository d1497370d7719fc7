// Options that are each valid, but cannot work together.
import { builtInBlocks } from '../blocks/index.js';
import type { SourcePlan, TransformPlan, WriterPlan } from '../model/block.js';
import type { JobDefinition, StepUse } from '../model/definition.js';
import type { Labelled } from './planned.js';

export function checkStep(
  job: JobDefinition,
  use: StepUse,
  plan: TransformPlan | WriterPlan,
): void {
  const { step, block } = use;
  const refuseIf = (isWrong: unknown, option: string, problem: string): void => {
    if (isWrong) throw job.errorAt([...use.path, option], problem);
  };
  const workers = step.threads ? 'threads' : step.processes && 'processes';
  const isConcurrent = (step.concurrency ?? 1) > 1;

  if ('state' in plan && plan.state) {
    for (const option of Object.keys(step).filter((key) => key !== 'id' && key !== 'buffer')) {
      refuseIf(true, option, `${block.name} takes its records in turn, so it takes no ${option}.`);
    }
  }
  refuseIf(step.threads && step.processes, 'processes', 'Give threads or processes, not both.');
  refuseIf(
    step.ordered && step.shard_by,
    'ordered',
    "shard_by keeps each key's order, and lets keys pass each other. Give it or ordered.",
  );
  if (workers) {
    refuseIf(isConcurrent, 'concurrency', `${workers} already says how many run at once.`);
    refuseIf(
      plan.isSingle,
      workers,
      `There can be only one ${block.name}, so it takes no ${workers}.`,
    );
    refuseIf(
      !builtInBlocks.includes(block),
      workers,
      `A block of your own cannot run in ${workers}. Use the module block.`,
    );
  }
  if ('write' in plan) {
    refuseIf(
      plan.isSingle && isConcurrent,
      'concurrency',
      `${block.name} makes one write at a time.`,
    );
  }
  refuseIf(
    job.options.mode === 'lockstep' && step.buffer,
    'buffer',
    'In lockstep there is one record at a time, so a buffer would never fill.',
  );
  if (job.options.mode === 'lockstep' || asksForScheduler(job)) checkTurnTaking(job, use, plan);
}

/** A glob that matches a job's output would make its next look read that too. */
export function checkOwnOutput(job: JobDefinition, { label, plan }: Labelled<SourcePlan>): void {
  for (const use of [...job.steps, job.deadLetter]) {
    const options = (use?.options ?? {}) as Record<string, unknown> & { connection?: string };
    const key = ['file', 'folder'].find((one) => typeof options[one] === 'string');
    if (use?.block.kind !== 'writer' || key === undefined) continue;
    if (!plan.finds?.({ [key]: options[key], connection: options.connection })) continue;
    const problem = `${label} would read this ${key} too. Write to another folder.`;
    throw job.errorAt([...use.path, 'with', key], problem);
  }
}

export const asksForScheduler = ({ options }: JobDefinition): boolean =>
  options.max_partitions_per_batch !== undefined || options.pool !== undefined;

/** In lockstep or on a scheduler, no more input comes until the last is finished. */
export function checkTurnTaking(
  job: JobDefinition,
  use: StepUse,
  plan: TransformPlan | WriterPlan,
): void {
  const cure = 'would wait for ever in lockstep or on a scheduler';
  if (use.step.buffer?.flush_ms === null) {
    throw job.errorAt([...use.path, 'buffer', 'flush_ms'], `A buffer that never flushes ${cure}.`);
  }
  if ('write' in plan && plan.acknowledgesLate && !plan.finishEarly) {
    const problem = `${use.block.name} finishes records only when it saves its file, so it ${cure}.`;
    throw job.errorAt([...use.path, 'uses'], problem);
  }
}
