import type { Observable } from 'rxjs';

/** A handler's second argument. */
export interface HandlerContext {
  /** Fires when the attempt times out, or the run is aborted or fails. */
  readonly signal: AbortSignal;
  /** Counts from 1. */
  readonly attempt: number;
  /** The slot that the handler runs in, from 0 to `concurrency` - 1. */
  readonly lane: number;
  /** In a run that has a `tracer`, the W3C header of the attempt's span. Send it with what the attempt sends. */
  readonly traceparent?: string | undefined;
}

/** Gives one result, or any number of them as an Observable. An array is one result. */
export type Handler<T, R> = (
  value: T,
  context: HandlerContext,
) => Observable<R> | PromiseLike<R> | R;

/** Lets a promise resolve to the Observable that the attempt goes on with. */
export class Continuation<R> {
  constructor(readonly results: Observable<R>) {}
}
