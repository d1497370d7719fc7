import { context } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { pull, run, sink, start } from 'rx-sluice';
import { expect, onTestFinished } from 'vitest';
import { deferred } from './flow.js';

export const traceIdOf = (number) => String(number).padStart(32, 'a');
export const headerOf = (number) => `00-${traceIdOf(number)}-00f067aa0ba902b7-01`;

/** A tracer of the real SDK, and the spans that have ended. */
export function tracing() {
  const exporter = new InMemorySpanExporter();
  const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  onTestFinished(() => context.disable());
  return {
    tracer: provider.getTracer('test'),
    spansOf: (name) => exporter.getFinishedSpans().filter((span) => span.name === name),
  };
}

/** Writes one traced record with `to`, and expects it to be in the same trace when it is read from `source`. */
export async function expectTraceToPass(to, source) {
  const { tracer, spansOf } = tracing();
  const read = deferred();
  const reading = start(source.pipe(sink(read.resolve, { name: 'far end' })), { tracer });
  onTestFinished(() => reading.abort());
  await run(pull([[{ id: 1 }]], { traceparent: () => headerOf(7) }).pipe(await to), { tracer });
  await Promise.race([read.promise, reading.done]);
  await reading.drain();
  expect(spansOf('far end').map((span) => span.spanContext().traceId)).toEqual([traceIdOf(7)]);
}
