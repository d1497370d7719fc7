import { trace } from '@opentelemetry/api';
import { batch, parallel, pull, run, sequential, sink, unbatch } from 'rx-sluice';
import { connectorSource } from 'rx-sluice/connector';
import { filter, from } from 'rxjs';
import { expect, it } from 'vitest';
import { never } from '../../../support/flow.js';
import { headerOf, traceIdOf, tracing } from '../../../support/tracing.js';

const itself = (value) => value;
const traceOf = (span) => span.spanContext().traceId;

it("makes each attempt a span in its message's trace, and gives the handler its header", async () => {
  const { tracer, spansOf } = tracing();
  const [sent, active] = [[], []];
  async function flaky(n, { attempt }) {
    await Promise.resolve();
    active.push([n, traceOf(trace.getActiveSpan())]);
    if (n === 2 && attempt === 1) throw new Error('reset');
    return n;
  }
  const pipeline = pull([1, 2], { traceparent: headerOf }).pipe(
    sequential(flaky, { retry: { delayMs: 0 } }),
    filter(Boolean),
    sink((_, { traceparent }) => sent.push(traceparent)),
  );
  await run(pipeline, { tracer, name: 'orders' });
  expect(active).toEqual([1, 2, 2].map((n) => [n, traceIdOf(n)]));
  expect(spansOf('sequential')).toMatchObject([
    { status: { code: 0 }, attributes: { 'sluice.run': 'orders', 'sluice.attempt': 1 } },
    { status: { code: 2, message: 'reset' }, links: [{ context: { traceId: traceIdOf(2) } }] },
    { attributes: { 'sluice.attempt': 2 } },
  ]);
  const headers = spansOf('sink').map(
    (span, at) => `00-${traceIdOf(at + 1)}-${span.spanContext().spanId}-01`,
  );
  expect(sent).toEqual(headers);
});

it("links a batch's span to its messages, and gives each its trace back after unbatch", async () => {
  const { tracer, spansOf } = tracing();
  const source = connectorSource('broker', {}, () => ({
    async *read() {
      yield { records: [1, 2, 3], traceparentAt: (at) => [headerOf(1), headerOf(2), 'bad'][at] };
    },
  }));
  const steps = [unbatch(), batch(), sink(itself), unbatch(), parallel(itself)];
  await run(source.pipe(...steps), { tracer });
  const traces = [traceIdOf(1), traceIdOf(2), ...spansOf('broker').map(traceOf)];
  expect(spansOf('sink')[0].links.map(({ context }) => context.traceId)).toEqual(traces);
  expect(spansOf('parallel').map(traceOf)).toEqual(traces);
});

it.each([pull, from])('begins a trace for each record that has none: %#', async (source) => {
  const { tracer, spansOf } = tracing();
  await run(source([1, 2]).pipe(sequential(itself), sink(itself)), { tracer });
  const traces = spansOf('sequential').map(traceOf);
  expect([new Set(traces).size, spansOf('sink').map(traceOf)]).toEqual([2, traces]);
});

it('ends the span of an attempt that times out', async () => {
  const { tracer, spansOf } = tracing();
  await run(pull([1]).pipe(sink(never, { timeoutMs: 1, onError: 'skip' })), { tracer });
  expect(spansOf('sink')).toMatchObject([
    { status: { message: expect.stringContaining('took over') } },
  ]);
});
