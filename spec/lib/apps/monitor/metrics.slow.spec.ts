import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from '@opentelemetry/sdk-metrics';
import { createScheduler, pull, sequential, start } from 'rx-sluice';
import { observeMetrics, serveMetrics } from 'rx-sluice/monitor';
import { createWorkflowService } from 'rx-sluice/workflow';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { never } from '../../../support/flow.js';
import { prepareJob } from '../../../support/jobs.js';
import { ask, monitored } from './support.js';

/** Five records, of which `check` gives up on one. */
async function finished(name = 'orders') {
  const check = (n) => (n === 3 ? Promise.reject(new Error('no')) : n);
  const pipeline = pull([1, 2, 3, 4, 5]).pipe(
    sequential(check, { name: 'check', onError: 'skip' }),
  );
  const handle = start(pipeline, { name });
  await handle.done;
  return handle;
}

async function scrape(runs, options = {}) {
  const { body, headers } = await ask(await monitored(runs, options, serveMetrics), '');
  expect(headers['content-type']).toBe('text/plain; version=0.0.4; charset=utf-8');
  return body.split('\n');
}

describe('Prometheus', () => {
  it('has the figures of runs, stages and the scheduler', async () => {
    const handle = await finished();
    const scheduler = createScheduler({ partitions: 6, pools: { reports: { maxConcurrency: 1 } } });
    expect(await scrape(handle, { scheduler })).toEqual(
      expect.arrayContaining([
        '# TYPE sluice_stage_emitted_total counter',
        'sluice_stage_emitted_total{run="orders",stage="check"} 4',
        'sluice_stage_failed_total{run="orders",stage="check"} 1',
        'sluice_run_state{run="orders",state="done"} 1',
        'sluice_run_state{run="orders",state="running"} 0',
        `sluice_run_latency_seconds{run="orders",statistic="p99"} ${handle.stats().latencyMs.p99 / 1000}`,
        `sluice_stage_bottleneck{run="orders",stage="${handle.diagnose().stage}"} 1`,
        'sluice_scheduler_slots 6',
        'sluice_pool_refused_total{pool="reports"} 0',
      ]),
    );
  });

  it('has a histogram of all latencies so far', async () => {
    const lines = await scrape(await finished());
    const series = 'sluice_stage_duration_seconds_bucket{run="orders",stage="check"';
    const buckets = lines.filter((line) => line.startsWith(series));
    const counts = buckets.map((line) => Number(line.split(' ')[1]));
    expect(counts).toEqual(counts.toSorted((a, b) => a - b));
    expect([buckets[0], buckets.at(-1)]).toEqual([
      expect.stringContaining('le="0.0001"'),
      `${series},le="+Inf"} 5`,
    ]);
    expect(lines).toContain('# TYPE sluice_run_duration_seconds histogram');
    expect(lines).toContain('sluice_stage_duration_seconds_count{run="orders",stage="check"} 5');
  });

  it('stays well-formed, with no series twice, whatever the runs are called', async () => {
    const name = 'a"b\\c\nd} 1 é';
    const lines = await scrape([await finished(name), await finished(name)]);
    expect(lines.pop()).toBe('');
    const samples = lines.filter((line) => !/^# (HELP|TYPE) \w+ \S/.test(line));
    const sample = /^[a-z_]+\{([a-z]+="([^"\\]|\\["\\n])*",?)+\} [\d.e-]+$/;
    expect(samples.filter((line) => !sample.test(line))).toEqual([]);
    expect(new Set(samples.map((line) => line.replace(/ \S+$/, ''))).size).toBe(samples.length);
    expect(samples).toContain(String.raw`sluice_run_state{run="a\"b\\c\nd} 1 é#2",state="done"} 1`);
  });

  it("counts a job's records under DataYoga's names", async () => {
    const filter = { uses: 'filter', id: 'big', with: { language: 'sql', expression: 'n > 1' } };
    const { job } = await prepareJob(
      { steps: [filter] },
      { input: [{ n: 1 }, { n: 2 }, { n: 3 }] },
    );
    const run = await job.start();
    await run.done;
    expect((await scrape(run)).filter((line) => /^\w+_records_total/.test(line))).toEqual([
      'incoming_records_total{run="test"} 3',
      'processed_records_total{run="test",step="big"} 2',
      'processed_records_total{run="test",step="test.write"} 2',
      'filtered_records_total{run="test",step="big"} 1',
      'filtered_records_total{run="test",step="test.write"} 0',
      'rejected_records_total{run="test",step="test.read"} 0',
      'rejected_records_total{run="test",step="big"} 0',
      'rejected_records_total{run="test",step="test.write"} 0',
    ]);
  });
});

it('is ready with a workflow service alone, and only while that is', async () => {
  const workflows = await createWorkflowService({ database: ':memory:' });
  onTestFinished(workflows.close);
  const server = await monitored([], { workflows }, serveMetrics);
  await expect.poll(async () => (await ask(server, '/readyz')).status).toBe(200);
  vi.spyOn(workflows, 'health').mockResolvedValue({ live: true, ready: false });
  expect((await ask(server, '/readyz')).status).toBe(503);
});

describe('OpenTelemetry', () => {
  function sdk() {
    const exporter = new InMemoryMetricExporter(AggregationTemporality.DELTA);
    const reader = new PeriodicExportingMetricReader({ exporter });
    const provider = new MeterProvider({ readers: [reader] });
    onTestFinished(() => provider.shutdown());
    async function collect(name) {
      exporter.reset();
      await reader.forceFlush();
      const metrics = exporter.getMetrics()[0]?.scopeMetrics[0].metrics ?? [];
      return metrics.find(({ descriptor }) => descriptor.name === name);
    }
    return { meter: provider.getMeter('test'), collect };
  }

  it('reports counters and gauges, also of later runs, until it is closed', async () => {
    const { meter, collect } = sdk();
    const observer = observeMetrics(await finished(), { meter });
    expect(await collect('sluice.stage.emitted')).toMatchObject({
      isMonotonic: true,
      dataPoints: [
        { attributes: { run: 'orders', stage: 'pull' }, value: 5 },
        { attributes: { run: 'orders', stage: 'check' }, value: 4 },
      ],
    });

    observer.add(await finished('refunds'));
    expect(await collect('sluice.run.oldest')).toMatchObject({
      descriptor: { unit: 's' },
      dataPoints: [{ attributes: { run: 'orders' } }, { attributes: { run: 'refunds' } }],
    });

    observer.close();
    expect(await collect('sluice.run.oldest')).toBeUndefined();
  });

  it("reports a histogram's buckets as counters, which add up", async () => {
    const { meter, collect } = sdk();
    observeMetrics(await finished(), { meter });
    const { isMonotonic, dataPoints } = await collect('sluice.stage.duration.bucket');
    expect([isMonotonic, dataPoints.at(-1)]).toMatchObject([
      true,
      { attributes: { run: 'orders', stage: 'check', le: '+Inf' }, value: 5 },
    ]);
  });

  it('reports workflows, and goes on without them while their database is silent', async () => {
    const { meter, collect } = sdk();
    const workflows = await createWorkflowService({ database: ':memory:' });
    onTestFinished(workflows.close);
    await workflows.register({ name: 'one', vertices: { only: { actor: 'any' } } });
    observeMetrics(await finished(), { meter, workflows });
    expect(await collect('sluice.workflow.started')).toMatchObject({
      dataPoints: [{ attributes: { workflow: 'one' }, value: 0 }],
    });

    const asked = vi.spyOn(workflows, 'workflows').mockImplementation(never);
    expect(await collect('sluice.run.oldest')).toBeDefined();
    asked.mockRestore();
  });

  it('refuses what is not a meter', () => {
    expect(() => observeMetrics([], { meter: new MeterProvider() })).toThrow(
      'meter takes an OpenTelemetry Meter',
    );
  });
});
