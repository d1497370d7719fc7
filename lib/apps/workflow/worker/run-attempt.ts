/// <reference lib="es2024.string" />
import { quietLog, type Log } from '../../../base/log.js';
import { describe, digits } from '../../../base/options.js';
import type { Actor, ActorContext, Actors } from '../model/actor.js';
import { WorkflowError } from '../model/errors.js';
import { failureOf, FinalError, finalFailureOf } from '../model/failure.js';
import type { Json } from '../model/json.js';
import type { AttemptOutcome, RunOrder } from '../model/messages.js';
import { toPayload } from '../model/payload.js';
import { Cutoff, type CutoffOptions } from './cutoff.js';
import { Reporter, type SendReport } from './reporter.js';

const LONGEST_TYPE = 200;

export interface AttemptOptions extends CutoffOptions {
  readonly actors?: Actors;
  readonly jobsDir?: string;
  /** For the actor or the job file. */
  readonly log?: Log;
  /** What is written to `jobsDir` goes with the attempt. */
  readonly isEphemeral?: boolean;
  /** Called for one report at a time. The last has the outcome. */
  readonly report: SendReport;
}

/** Runs an actor or a job file in this process. It rejects only if `report` does. */
export async function runAttempt(order: RunOrder, options: AttemptOptions): Promise<void> {
  const cutoff = new Cutoff(order, options);
  const reporter = new Reporter(order, options.report, (error) => {
    cutoff.cut(failureOf(error), error);
  });
  const context: ActorContext = {
    emit: emitter(order, cutoff, reporter),
    // A signal is slow to make, and many actors never look at theirs.
    get signal() {
      return cutoff.signal;
    },
    log: options.log ?? quietLog,
    attempt: order.attempt,
    jobId: order.jobId,
    instanceId: order.instanceId,
  };
  await reporter.end(await cutoff.guard(() => act(order, options, context)));
}

async function act(order: RunOrder, options: AttemptOptions, context: ActorContext) {
  let result: unknown;
  try {
    result = await actorOf(order, options)(order.input as never, context);
  } catch (error) {
    return error instanceof FinalError ? finalFailureOf(error) : failureOf(error);
  }
  return outcomeOf(result, order);
}

function actorOf({ actor = '', job }: RunOrder, options: AttemptOptions): Actor {
  const { actors = {}, jobsDir, log, isEphemeral } = options;
  if (job !== undefined) {
    return async (input: Json, { signal }) => {
      const { runJobFile } = await import('./job-file.js');
      return runJobFile(job, input, { jobsDir, signal, log, isEphemeral });
    };
  }
  const found = Object.hasOwn(actors, actor) ? actors[actor] : undefined;
  if (found) return found;
  const known = Object.keys(actors).join(', ') || 'none';
  throw new WorkflowError('not-found', `There is no actor '${actor}' here. There are: ${known}.`);
}

function outcomeOf(result: unknown, { limits }: RunOrder): AttemptOutcome {
  try {
    const { json } = toPayload(result ?? null, 'The result', limits.maxPayloadBytes);
    return { status: 'succeeded', result: json };
  } catch (error) {
    return finalFailureOf(error);
  }
}

function emitter({ limits }: RunOrder, cutoff: Cutoff, reporter: Reporter): ActorContext['emit'] {
  let count = 0;
  return (type, payload = null) => {
    if (cutoff.isOver) {
      const late = `emit(${describe(type)}) came after the end of its attempt. Await each emit.`;
      return refusal(cutoff.signal.reason ?? new WorkflowError('conflict', late));
    }
    try {
      checkType(type);
      if (++count > limits.maxFanOut) throw tooMany(limits.maxFanOut);
      const what = `The payload of the event '${type}'`;
      const { json, bytes } = toPayload(payload, what, limits.maxPayloadBytes);
      return reporter.add({ type, payload: json }, bytes);
    } catch (error) {
      // The actor may catch this or never look, and must not succeed with an event missing.
      cutoff.cut(finalFailureOf(error), error);
      return refusal(error);
    }
  };
}

function checkType(type: unknown): void {
  if (type === 'succeeded' || type === 'failed') {
    throw new WorkflowError('invalid', `emit cannot raise '${type}': a job's end raises that.`);
  }
  const isText = typeof type === 'string' && type.isWellFormed() && !type.includes('\0');
  if (isText && type !== '' && type.length <= LONGEST_TYPE) return;
  const takes = `text of 1 to ${LONGEST_TYPE} characters`;
  throw new WorkflowError('invalid', `emit: type takes ${takes}, but got ${describe(type)}.`);
}

function tooMany(maxFanOut: number): WorkflowError {
  const limit = `maxFanOut, which is ${digits(maxFanOut)}`;
  const cure = 'Put more in each event, or fan out in two steps.';
  return new WorkflowError('too-large', `The attempt raised more events than ${limit}. ${cure}`);
}

/** Rejects for an actor that awaits it, and does not end the process of one that does not. */
function refusal(error: unknown): Promise<never> {
  const promise = Promise.reject(error as Error);
  promise.catch(() => undefined);
  return promise;
}
