import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { batch, discard, generate, parallel, shard, sink, start } from 'rx-sluice';
import { serveMetrics, serveMonitor } from 'rx-sluice/monitor';
import { onTestFinished } from 'vitest';

/** Starts a run that the end of the test aborts. */
export function started(pipeline, name = 'orders') {
  const handle = start(pipeline, { name });
  onTestFinished(() => handle.abort());
  return handle;
}

/** An endless run, held back by the two slots of its stage `slow`. */
export const slowRun = (name?) =>
  started(
    generate((n) => n).pipe(
      parallel((n) => n, { name: 'quick' }),
      parallel((n) => setTimeout(50, n), { name: 'slow', concurrency: 2 }),
      discard(),
    ),
    name,
  );

/** Its sink `upsert` is the bottleneck, and has one slot for the order that `shard` keeps. */
export const orderedRun = () =>
  started(
    generate((n) => n).pipe(
      shard(
        (n) => n % 7,
        (n) => n,
      ),
      batch({ size: 10 }),
      sink(() => setTimeout(20), { name: 'upsert' }),
    ),
  );

/** Its sink `store` is refused until `mend()`. */
export function runInOutage() {
  let isDown = true;
  const refusal = new Error('fetch failed', { cause: new Error('connect ECONNREFUSED') });
  const write = () => (isDown ? Promise.reject(refusal) : setTimeout(5));
  const retry = { attempts: 1_000_000, delayMs: 50, maxDelayMs: 50 };
  const handle = started(generate((n) => n).pipe(sink(write, { name: 'store', retry })));
  return { handle, mend: () => (isDown = false) };
}

export async function monitored(runs, options?, serve = serveMonitor) {
  const monitor = await serve(runs, options);
  onTestFinished(monitor.close);
  return monitor;
}

// Unlike fetch, node:http lets a test set Host.
async function respond({ url }, path, { body, ...options }) {
  const [response] = await once(request(new URL(path, url), options).end(body), 'response');
  return response;
}

export async function ask(monitor, path, options = {}) {
  const response = await respond(monitor, path, options);
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

export const post = (monitor, path, order, headers = {}) =>
  ask(monitor, path, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: typeof order === 'string' ? order : JSON.stringify(order),
  });

export async function* framesOf(monitor) {
  const input = await respond(monitor, 'events', {});
  try {
    for await (const line of createInterface({ input })) yield JSON.parse(line);
  } finally {
    input.on('error', () => undefined).destroy();
  }
}

export async function frameWhere(monitor, matches = (frame) => frame) {
  for await (const frame of framesOf(monitor)) if (matches(frame)) return frame;
}

/** Gives a function that asks `serveMetrics` for the first value of a metric. */
export async function exported(handle, name) {
  const server = await monitored(handle, {}, serveMetrics);
  const sample = new RegExp(`^${name}\\{.* (\\S+)$`, 'm');
  return async () => Number(sample.exec((await ask(server, '')).body)?.[1]);
}
