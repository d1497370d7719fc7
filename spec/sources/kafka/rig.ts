import { parallel, run, sink, unbatch } from 'rx-sluice';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { started } from '../../support/exact.js';
import { openTopic, warmedUp } from '../../support/kafka.js';
import { startKafka } from '../../support/servers/kafka.js';

export let server;
beforeAll(async () => {
  server = await warmedUp(await startKafka());
});
afterAll(() => server.stop());

export async function open(options) {
  const topic = await openTopic(server, options);
  onTestFinished(topic.close);
  return topic;
}

export const byRest = (count) => ({ partition: (n) => n % count });
export const ascending = (numbers) => numbers.toSorted((a, b) => a - b);
export const snapshot = (source, options) => run(source.pipe(sink(() => undefined)), options);

export function gate() {
  let release;
  const passed = new Promise((resolve) => (release = resolve));
  return { passed, release };
}

/** Reads numbers one by one. `before` is awaited for each. */
export function reading(source, before = () => undefined, options = {}) {
  const [begun, seen] = [[], []];
  const handle = async (n) => {
    begun.push(n);
    await before(n);
    seen.push(n);
  };
  return {
    begun,
    seen,
    run: started(source.pipe(unbatch(), parallel(handle, { concurrency: 8 })), options),
  };
}
