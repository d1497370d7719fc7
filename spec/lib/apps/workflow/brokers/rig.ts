import { pull, run, sink, start } from 'rx-sluice';
import { expect, onTestFinished, vi } from 'vitest';

export const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

/** Runs a source into a sink that notes each value in `seen`, and then awaits `write`. */
export function consume(source, write = () => undefined) {
  const seen = [];
  const handle = start(source.pipe(sink((batch) => (seen.push(...batch), write(batch)))));
  handle.done.catch(() => undefined);
  onTestFinished(() => handle.abort());
  const sees = (count) =>
    Promise.race([handle.done, until(() => expect(seen.length).toBeGreaterThanOrEqual(count))]);
  return { seen, sees, handle };
}

export const report = (broker, ...batches) => run(pull(batches).pipe(broker.toServices()));

export const order = (broker, worker, ...orders) =>
  run(pull([orders.map((order) => ({ worker, order }))]).pipe(broker.toWorkers()));

/** The messages of the warnings from now on. */
export function warnings() {
  const messages = [];
  vi.spyOn(process, 'emitWarning').mockImplementation((message) => void messages.push(message));
  return messages;
}
