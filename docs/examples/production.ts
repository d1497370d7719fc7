import { trace } from '@opentelemetry/api';
import { pull, sink, start } from 'rx-sluice';
import { serveMetrics } from 'rx-sluice/monitor';

// A database that refuses the first write.
let attempts = 0;
function save(order: { id: number }) {
  if (++attempts === 1) throw new Error('connect ECONNREFUSED');
  console.log('saved', order.id);
}

const pipeline = pull([{ id: 1 }]).pipe(sink(save, { name: 'orders', retry: {} }));

const handle = start(pipeline, {
  log: console,
  onEvent: (event) => console.log(event.type, event.stage),
  tracer: trace.getTracer('shop'),
  drainOn: ['SIGTERM', 'SIGINT'],
});
const probes = await serveMetrics(handle, { port: Number(process.env.PORT ?? 0) });

try {
  await handle.done;
} finally {
  await probes.close();
}

// Prints:
// retry orders
// saved 1
