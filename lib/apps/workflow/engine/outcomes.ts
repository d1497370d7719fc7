// What the end of an attempt means for its job.
import { messageOf } from '../../../base/errors.js';
import { digits } from '../../../base/options.js';
import { retryDelay } from '../../../base/retry.js';
import type { FailedOutcome } from '../model/failure.js';
import type { Json } from '../model/json.js';
import type { AttemptOutcome, RaisedEvent } from '../model/messages.js';
import { readInputs } from '../store/inputs.js';
import { storable } from '../store/session.js';
import type { JobRow } from '../store/tables.js';
import { closeJob, enqueue, gateFor, gatesOf, type Firing } from './jobs.js';
import type { UnitOfWork } from './unit-of-work.js';

/** How often in a row a job runs again after its attempt was lost. */
const MOST_LOSSES = 10;

/** An outcome, with all the events if it is a success. */
export type FullOutcome =
  | Exclude<AttemptOutcome, { status: 'succeeded' }>
  | {
      readonly status: 'succeeded';
      readonly result: Json;
      readonly events: readonly RaisedEvent[];
    };

export const finalFailure = (error: string): FailedOutcome => ({
  status: 'failed',
  error,
  isFinal: true,
});

/** The jobs have been loaded by `loadForEnding`. */
export async function endJobs(
  unit: UnitOfWork,
  outcomes: ReadonlyMap<JobRow, FullOutcome>,
): Promise<void> {
  const failed: JobRow[] = [];
  for (const [job, outcome] of outcomes) {
    if (outcome.status === 'succeeded') succeed(unit, job, outcome.events, outcome.result);
    else if (outcome.status === 'stopped') requeue(unit, job, 'job.stopped');
    else if (outcome.status === 'lost' && job.losses < MOST_LOSSES) lose(unit, job, outcome.error);
    else {
      const failure = outcome.status === 'lost' ? lostTooOften(outcome.error) : outcome;
      if (!tryAgain(unit, job, failure)) failed.push(fail(unit, job, failure));
    }
  }
  await raiseFailures(unit, failed);
}

function succeed(
  unit: UnitOfWork,
  job: JobRow,
  events: readonly RaisedEvent[],
  result: Json,
): void {
  const firings = fire(unit, job, [...events, { type: 'succeeded', payload: result }]);
  if (firings instanceof Error) {
    fail(unit, job, finalFailure(firings.message));
    failInstance(unit, job, firings.message);
    return;
  }
  const changes = { endedAt: unit.now, result: JSON.stringify(result), error: null, stack: null };
  unit.move(job, 'succeeded', changes);
  unit.record('job.succeeded', { job, by: job.worker ?? undefined });
  closeJob(unit, job, firings);
}

function requeue(unit: UnitOfWork, job: JobRow, action: string, detail?: string, dueAt = 0): void {
  unit.record(action, { job, detail, by: job.worker ?? undefined });
  unit.move(job, 'queued', { worker: null });
  enqueue(unit, job, dueAt);
}

function lose(unit: UnitOfWork, job: JobRow, error: string): void {
  unit.jobs.change(job, { losses: job.losses + 1, error: storable(error), stack: null });
  requeue(unit, job, 'job.lost', error);
}

const lostTooOften = (error: string): FailedOutcome =>
  finalFailure(`${digits(MOST_LOSSES + 1)} attempts in a row were lost. The last: ${error}`);

function tryAgain(unit: UnitOfWork, job: JobRow, failure: FailedOutcome): boolean {
  const { retry } = unit.vertexOf(job).definition;
  const delayMs = retry && !failure.isFinal ? retryDelay(retry, null, job.failures + 1) : undefined;
  if (delayMs === undefined) return false;
  unit.jobs.change(job, failureColumns(job, failure));
  const detail = `In ${digits(delayMs)} ms, after: ${failure.error}`;
  requeue(unit, job, 'job.retrying', detail, delayMs && unit.now + delayMs);
  return true;
}

function fail(unit: UnitOfWork, job: JobRow, failure: FailedOutcome): JobRow {
  unit.move(job, 'failed', { ...failureColumns(job, failure), endedAt: unit.now });
  unit.record('job.failed', { job, detail: failure.error, by: job.worker ?? undefined });
  return job;
}

function failureColumns(job: JobRow, { error, stack }: FailedOutcome): Partial<JobRow> {
  const texts = { error: storable(error), stack: stack === undefined ? null : storable(stack) };
  return { ...texts, failures: job.failures + 1, losses: 0 };
}

async function raiseFailures(unit: UnitOfWork, failed: readonly JobRow[]): Promise<void> {
  const mayBeHandled = (job: JobRow): boolean =>
    unit.vertexOf(job).triggers.some(({ on }) => on === 'failed');
  const inputs = await readInputs(unit.session, failed.filter(mayBeHandled));
  for (const job of failed) {
    const payload = { error: job.error, attempts: job.attempts, input: inputs.get(job.id) ?? null };
    const firings = fire(unit, job, [{ type: 'failed', payload }]);
    if (firings instanceof Error) failInstance(unit, job, firings.message);
    else if (firings.length === 0) failInstance(unit, job, job.error ?? '');
    else closeJob(unit, job, firings);
  }
}

/** The job stays open, so that a retry of the instance finds it, and its joins still wait. */
function failInstance(unit: UnitOfWork, job: JobRow, cause: string): void {
  const instance = unit.instanceOf(job);
  const error = instance.error ?? storable(`A job of '${job.vertex}' failed: ${cause}`);
  unit.instances.change(instance, { error });
  unit.ending.add(instance);
}

/** Changes nothing, so that a `when` that throws leaves no half of a fan-out. */
function fire(unit: UnitOfWork, job: JobRow, events: readonly RaisedEvent[]): Firing[] | Error {
  const gates = gatesOf(job);
  const triggers = unit
    .vertexOf(job)
    .triggers.filter(({ join }) => !join || gateFor(gates, join) !== undefined);
  const firings: Firing[] = [];
  for (const { type, payload } of events) {
    let text: string | undefined;
    for (const trigger of triggers) {
      try {
        if (trigger.on !== type || !trigger.accepts(payload)) continue;
      } catch (error) {
        const which = `triggers[${trigger.index}], from '${job.vertex}' to '${trigger.to}'`;
        return new Error(`The when of ${which}, failed: ${messageOf(error)}`);
      }
      firings.push({ trigger, payload: (text ??= JSON.stringify(payload)) });
    }
  }
  return firings;
}
