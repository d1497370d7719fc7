// What the end of an attempt means for its job.
import { messageOf } from '../../../base/errors.js';
import { digits } from '../../../base/options.js';
import { retryDelay } from '../../../base/retry.js';
import type { Json } from '../model/json.js';
import type { Outcome, RaisedEvent } from '../model/messages.js';
import { readInputs } from '../store/inputs.js';
import { storable } from '../store/session.js';
import type { JobRow } from '../store/tables.js';
import { closeJob, enqueue, gateFor, gatesOf, type Firing } from './lineage.js';
import type { Round } from './round.js';

/** How often in a row a job runs again after its attempt was lost. */
const MOST_LOSSES = 10;

/** An outcome, with all the events if it is a success. */
export type Ending =
  | Exclude<Outcome, { status: 'succeeded' }>
  | {
      readonly status: 'succeeded';
      readonly result: Json;
      readonly events: readonly RaisedEvent[];
    };

type Failure = Extract<Ending, { status: 'failed' }>;

export const finalFailure = (error: string): Failure => ({
  status: 'failed',
  error,
  isFinal: true,
});

/** The jobs have been loaded by `loadForEnding`. */
export async function endJobs(round: Round, endings: ReadonlyMap<JobRow, Ending>): Promise<void> {
  const failed: JobRow[] = [];
  for (const [job, ending] of endings) {
    if (ending.status === 'succeeded') succeed(round, job, ending.events, ending.result);
    else if (ending.status === 'stopped') requeue(round, job, 'job.stopped');
    else if (ending.status === 'lost' && job.losses < MOST_LOSSES) lose(round, job, ending.error);
    else {
      const failure = ending.status === 'lost' ? lostTooOften(ending.error) : ending;
      if (!tryAgain(round, job, failure)) failed.push(fail(round, job, failure));
    }
  }
  await raiseFailures(round, failed);
}

function succeed(round: Round, job: JobRow, events: readonly RaisedEvent[], result: Json): void {
  const firings = fire(round, job, [...events, { type: 'succeeded', payload: result }]);
  if (firings instanceof Error) {
    fail(round, job, finalFailure(firings.message));
    failInstance(round, job, firings.message);
    return;
  }
  const changes = { endedAt: round.now, result: JSON.stringify(result), error: null, stack: null };
  round.move(job, 'succeeded', changes);
  round.record('job.succeeded', { job, by: job.worker ?? undefined });
  closeJob(round, job, firings);
}

function requeue(round: Round, job: JobRow, action: string, detail?: string, dueAt = 0): void {
  round.record(action, { job, detail, by: job.worker ?? undefined });
  round.move(job, 'queued', { worker: null });
  enqueue(round, job, dueAt);
}

function lose(round: Round, job: JobRow, error: string): void {
  round.jobs.change(job, { losses: job.losses + 1, error: storable(error), stack: null });
  requeue(round, job, 'job.lost', error);
}

const lostTooOften = (error: string): Failure =>
  finalFailure(`${digits(MOST_LOSSES + 1)} attempts in a row were lost. The last: ${error}`);

function tryAgain(round: Round, job: JobRow, failure: Failure): boolean {
  const { retry } = round.vertexOf(job).definition;
  const delayMs = retry && !failure.isFinal ? retryDelay(retry, null, job.failures + 1) : undefined;
  if (delayMs === undefined) return false;
  round.jobs.change(job, failureColumns(job, failure));
  const detail = `In ${digits(delayMs)} ms, after: ${failure.error}`;
  requeue(round, job, 'job.retrying', detail, delayMs && round.now + delayMs);
  return true;
}

function fail(round: Round, job: JobRow, failure: Failure): JobRow {
  round.move(job, 'failed', { ...failureColumns(job, failure), endedAt: round.now });
  round.record('job.failed', { job, detail: failure.error, by: job.worker ?? undefined });
  return job;
}

function failureColumns(job: JobRow, { error, stack }: Failure): Partial<JobRow> {
  const texts = { error: storable(error), stack: stack === undefined ? null : storable(stack) };
  return { ...texts, failures: job.failures + 1, losses: 0 };
}

async function raiseFailures(round: Round, failed: readonly JobRow[]): Promise<void> {
  const mayBeHandled = (job: JobRow): boolean =>
    round.vertexOf(job).triggers.some(({ on }) => on === 'failed');
  const inputs = await readInputs(round.session, failed.filter(mayBeHandled));
  for (const job of failed) {
    const payload = { error: job.error, attempts: job.attempts, input: inputs.get(job.id) ?? null };
    const firings = fire(round, job, [{ type: 'failed', payload }]);
    if (firings instanceof Error) failInstance(round, job, firings.message);
    else if (firings.length === 0) failInstance(round, job, job.error ?? '');
    else closeJob(round, job, firings);
  }
}

/** The job stays open, so that a retry of the instance finds it, and its joins still wait. */
function failInstance(round: Round, job: JobRow, cause: string): void {
  const instance = round.instanceOf(job);
  const error = instance.error ?? storable(`A job of '${job.vertex}' failed: ${cause}`);
  round.instances.change(instance, { error });
  round.ending.add(instance);
}

/** Changes nothing, so that a `when` that throws leaves no half of a fan-out. */
function fire(round: Round, job: JobRow, events: readonly RaisedEvent[]): Firing[] | Error {
  const gates = gatesOf(job);
  const triggers = round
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
