// It loads nothing of OpenTelemetry, which every run would pay for. Tests hold it to the real SDK.
import type { Context, Span, SpanContext, SpanKind, SpanStatus, Tracer } from '@opentelemetry/api';
import { reasonOf } from '../base/reason.js';
import type { AttemptSpan, RunTracer, Trace, Tracing } from '../kernel/runs/tracing.js';

const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})/;
/* eslint-disable @typescript-eslint/no-unsafe-enum-assignment -- The enums are not loaded. */
const KINDS: Record<'source' | 'stage' | 'sink', SpanKind> = { stage: 0, sink: 3, source: 4 };
const FAILED: SpanStatus = { code: 2 };
/* eslint-enable @typescript-eslint/no-unsafe-enum-assignment */
/** Every copy of the API shares this key. */
const SPAN = Symbol.for('OpenTelemetry Context Key SPAN');

function contextOf(values: ReadonlyMap<symbol, unknown>): Context {
  const setValue = (key: symbol, value?: unknown) => contextOf(new Map(values).set(key, value));
  return { getValue: (key) => values.get(key), setValue, deleteValue: setValue };
}

const ROOT = contextOf(new Map());

export const tracingBy = (tracer: RunTracer, run: string): Tracing => new Spans(tracer, run);

class Spans implements Tracing {
  readonly #tracer: Tracer;

  constructor(
    tracer: RunTracer,
    private readonly run: string,
  ) {
    this.#tracer = tracer as Tracer;
  }

  traceOf(traceparent: unknown): Trace | undefined {
    const found = typeof traceparent === 'string' ? TRACEPARENT.exec(traceparent.trim()) : null;
    if (!found) return undefined;
    const [, traceId, spanId, flags = ''] = found;
    return { traceId, spanId, traceFlags: parseInt(flags, 16), isRemote: true };
  }

  newTrace(source: string): Trace {
    const options = { kind: KINDS.source, root: true, attributes: { 'sluice.run': this.run } };
    const span = this.#tracer.startSpan(source, options);
    span.end();
    return span.spanContext();
  }

  /** The span is a child of its one message's trace. That of a batch begins a trace, linked to theirs. */
  attempt<R>(
    { name, kind }: { readonly name: string; readonly kind: keyof typeof KINDS },
    attempt: number,
    traces: readonly Trace[],
    work: (span: AttemptSpan) => R,
  ): R {
    const contexts = traces as readonly SpanContext[];
    const [only, other] = contexts;
    const parent = only && !other ? ROOT.setValue(SPAN, { spanContext: () => only }) : ROOT;
    const options = {
      kind: KINDS[kind],
      links: contexts.map((context) => ({ context })),
      attributes: { 'sluice.run': this.run, 'sluice.attempt': attempt },
    };
    return this.#tracer.startActiveSpan(name, options, parent, (span) => work(attemptSpan(span)));
  }
}

function attemptSpan(span: Span): AttemptSpan {
  const context = span.spanContext();
  const flags = context.traceFlags.toString(16).padStart(2, '0');
  const header = `00-${context.traceId}-${context.spanId}-${flags}`;
  return {
    traceparent: TRACEPARENT.test(header) ? header : undefined,
    end: span.end.bind(span),
    fail(error) {
      span.setStatus({ ...FAILED, message: reasonOf(error) }).end();
    },
  };
}
