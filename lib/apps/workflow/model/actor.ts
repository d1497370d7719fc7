import type { Log } from '../../../base/log.js';

/** An actor's second argument. */
export interface ActorContext {
  /** Raises an event. Its triggers fire once the attempt has succeeded, and never otherwise. */
  readonly emit: (type: string, payload?: unknown) => Promise<void>;
  /** Fires at the timeout, when the instance is cancelled or fails, and when the worker closes. */
  readonly signal: AbortSignal;
  /** The job keeps the last of these lines, other than `debug`. The worker's `log` gets them all. */
  readonly log: Log;
  /** Counts from 1. */
  readonly attempt: number;
  /** The same in every attempt, so it can serve as an idempotency key. */
  readonly jobId: string;
  readonly instanceId: string;
}

/** The function that does a vertex's jobs. */
export type Actor<Input = never, Result = unknown> = (
  input: Input,
  context: ActorContext,
) => PromiseLike<Result> | Result;

/** Actors, by the names that vertices use. */
export type Actors = Readonly<Record<string, Actor>>;
