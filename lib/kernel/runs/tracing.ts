// What the kernel knows of traces. A receipt carries those of its messages, and each attempt is a span in them.

/** A `Tracer` of `@opentelemetry/api`, said without its types. */
export interface RunTracer {
  startSpan(...args: never[]): unknown;
  startActiveSpan(...args: never[]): unknown;
}

/** The span that a message came with, or else that of its reading. */
export type Trace = object;

/** The SDK's own limit for a span. */
export const MOST_LINKS = 128;

/** One attempt's span. */
export interface AttemptSpan {
  /** For the headers of what the attempt sends. */
  readonly traceparent: string | undefined;
  end(): void;
  fail(error: unknown): void;
}

export interface Tracing {
  /** A header that is not in W3C's form counts as none. */
  traceOf(traceparent: unknown): Trace | undefined;
  /** For what has come without a trace. */
  newTrace(source: string): Trace;
  attempt<R>(
    stage: { readonly name: string; readonly kind: 'source' | 'stage' | 'sink' },
    attempt: number,
    traces: readonly Trace[],
    work: (span: AttemptSpan) => R,
  ): R;
}
