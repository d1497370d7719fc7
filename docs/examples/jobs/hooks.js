// For `sluice run JOB --hooks hooks.js`.
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  ConsoleSpanExporter,
} from '@opentelemetry/sdk-trace-base';

const exporter = new ConsoleSpanExporter(); // Or that of your collector.
const provider = new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });

export const tracer = provider.getTracer('sluice');
export const shutdown = () => provider.shutdown();
