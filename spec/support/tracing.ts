import { context } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { onTestFinished } from 'vitest';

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
