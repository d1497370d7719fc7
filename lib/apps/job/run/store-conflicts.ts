// What keeps a job with a store from being exact.
import { existsSync } from 'node:fs';
import { SluiceError } from '../../../base/errors.js';
import type { PlannedJob, PlannedStep } from './planned.js';
import { claimFileOf, isInProject, isTable, optionsOf, type StorePlace } from './store-place.js';

const isWriter = ({ plan }: PlannedStep): boolean => 'write' in plan;

const fileOf = ({ use, plan }: PlannedStep): string | undefined => {
  const { file } = optionsOf(use);
  return 'write' in plan && typeof file === 'string' ? file : undefined;
};

/** A writer's file, unless that is in a bucket. */
export const pathOf = (step: PlannedStep): string | undefined =>
  optionsOf(step.use).connection === undefined ? fileOf(step) : undefined;

/** A record that is written to it twice is there twice. */
function addsRows(step: PlannedStep): boolean {
  const { plan, use } = step;
  if (!('write' in plan) || plan.overwrites) return false;
  const { load_strategy: strategy, opcode_field: opcode } = optionsOf(use);
  return isTable(use) ? strategy !== 'UPSERT' && !opcode : fileOf(step) !== undefined;
}

export function checkStore(job: PlannedJob): void {
  const { steps, definition, replacements, input } = job;
  const refuse = ({ use }: PlannedStep, key: string, problem: string): never => {
    throw definition.errorAt([...use.path, key], problem);
  };
  for (const step of steps) {
    const cure = input.plan.resumes && step.state?.waitsForEnd;
    if (cure) refuse(step, 'with', `${input.label} has no end to wait for. ${cure}`);
  }
  const last = steps.findLast(isWriter);
  const lastOfRows = steps.findLast((step) => isTable(step.use) || fileOf(step) !== undefined);
  if (lastOfRows && lastOfRows !== last && addsRows(lastOfRows)) {
    job.log.warn(
      `${lastOfRows.label} may repeat rows after a crash. Make it the last step to have each once.`,
    );
  }
  if (!last || !addsRows(last)) return;
  const repeats = `${last.label} would repeat rows after a crash`;
  if (last !== steps.at(-1)) {
    refuse(last, 'uses', `${repeats}, since steps come after it. Make it the last step.`);
  }
  if (replacements.length > 0) {
    const why = 'since a job with REPLACE starts over. Give each of the two a job of its own.';
    refuse(last, 'uses', `${repeats}, ${why}`);
  }
  const connection = definition.options.state?.connection;
  if (isTable(last.use) && connection && connection !== optionsOf(last.use).connection) {
    const problem = `${repeats}, since the store is elsewhere. Leave this out, or use UPSERT.`;
    throw definition.errorAt(['state', 'connection'], problem);
  }
}

/** For a run whose project goes when it ends. */
export function checkCheckpointLasts({ definition, input }: PlannedJob): void {
  const { checkpointFile } = input.plan;
  if (checkpointFile === undefined || !isInProject(definition, checkpointFile)) return;
  const problem =
    'The checkpoint would go with this container, and the next run would read all again. Give it a path on a volume.';
  throw definition.errorAt([...definition.input.path, 'with', 'checkpoint'], problem);
}

/** The next replay cuts a file back to its last commit, and so would drop what a run had added. */
export function checkNoReplay({ definition, steps }: PlannedJob): void {
  if (!steps.some(pathOf) || !existsSync(claimFileOf(definition))) return;
  throw new SluiceError(
    'A replay of this job has not come to its end. Finish it first, with sluice replay.',
  );
}

/** For a run whose project goes when it ends. */
export function checkWithoutDisk(job: PlannedJob, { file }: StorePlace): void {
  const { definition, steps } = job;
  if (file !== undefined && isInProject(definition, file)) {
    // Otherwise the next run has all the records again.
    if (!job.passesOverOld) return;
    const problem =
      'The store is a file that would go with this container, and a later run needs it. ' +
      'Give state a connection to a server.';
    throw definition.errorAt(['state'], problem);
  }
  const step = steps.find((one) => isInProject(definition, pathOf(one) ?? '/'));
  if (!step || job.replacements.length > 0) return;
  const problem =
    'This file would go with the container, and the next run would resume without it. ' +
    'Write it to a volume.';
  throw definition.errorAt([...step.use.path, 'with', 'file'], problem);
}

/** In lockstep or on a scheduler. */
export function checkTurnsWithStore({ steps, definition }: PlannedJob): void {
  const step = steps.find(({ plan }) => 'write' in plan && plan.acknowledgesLate);
  if (!step) return;
  const problem =
    `With a store, ${step.label} would have to save its file for each turn. ` +
    'Run the job with mode: overlap, and on no scheduler.';
  throw definition.errorAt([...step.use.path, 'uses'], problem);
}
