// Sources that a test feeds by hand, and runs that it watches. Use fake timers.
import { aggregate, start, unbatch } from 'rx-sluice';
import { connectorSource } from 'rx-sluice/connector';
import { tap } from 'rxjs';
import { onTestFinished, vi } from 'vitest';
import { silentLog } from '../../../../lib/base/log.js';
import { pause } from './world.js';

export const pass = (ms) => vi.advanceTimersByTimeAsync(ms);

/** An endless log of records, read by position. A record's `partition` is 'a' by default. */
export function feed({ name = 'feed', partitions = ['a'], split = unbatch, ...hooks } = {}) {
  const log = [];
  const own = {
    read: 0,
    isOver: false,
    add: (...records) => void log.push(...records),
    at: (...times) => own.add(...times.map((at) => ({ at }))),
    source: connectorSource(name, { flushMs: 1 }, (context) => ({
      async *read(signal) {
        const from = await Promise.all(partitions.map((one) => context.position(one)));
        own.read = Math.max(...from.map((position) => Number(position ?? 0)));
        while (!signal.aborted && !(own.isOver && own.read === log.length)) {
          if (own.read < log.length) yield { records: [log[own.read]], next: ++own.read };
          else await pause(20);
        }
      },
      tracking: { scope: name, positionOf: ({ next }) => `${next}` },
      partitionOf: ({ records }) => records[0].partition ?? 'a',
      partitions: () => partitions,
      isOngoing: true,
      ...hooks,
    })).pipe(split()),
  };
  return own;
}

/** Starts a pipeline. `results` fills as it emits, and `error` is set if it fails. */
export function watch(pipeline, options = {}) {
  const results = [];
  const handle = start(pipeline.pipe(tap((one) => results.push(one))), {
    log: silentLog,
    ...options,
  });
  const watched = { ...handle, results, error: undefined };
  handle.done.catch((error) => (watched.error = error));
  onTestFinished(() => handle.abort());
  return watched;
}

export const counts = (options = {}) =>
  aggregate({
    key: ({ key }) => key,
    time: ({ at }) => at,
    window: { sizeMs: 100 },
    graceMs: 0,
    initial: () => 0,
    reduce: (count) => count + 1,
    ...options,
  });

/** Windows, as `start: value`. */
export const briefly = (windows) => windows.map(({ start, value }) => `${start}: ${value}`);
