import { randomUUID } from 'node:crypto';
import { BroadcastChannel } from 'node:worker_threads';
import { workers } from 'rx-sluice';
import { operatorChecks } from 'rx-sluice/testing';
import { catchError, defer, finalize, throwError } from 'rxjs';
import { inline } from '../operators/workers/support.js';
import { describeContract } from './suite.js';

const RELAY = new URL('../operators/workers/relay.js', import.meta.url);
const ECHO = inline('export default (record) => record');

/** Real threads, whose step calls `work` here. A failure comes back as the object that was thrown. */
const relayed = (options) => (work) => (source) =>
  defer(() => {
    const calls = new BroadcastChannel(randomUUID());
    const failures = [];
    calls.onmessage = async ({ data: { record, threadId } }) => {
      let failure = null;
      try {
        await work(record);
      } catch (error) {
        failure = failures.push(error) - 1;
      }
      const answers = new BroadcastChannel(`${calls.name}:${threadId}`);
      answers.postMessage(failure);
      answers.close();
    };
    return source.pipe(
      workers(RELAY, { ...options, data: calls.name }),
      catchError((error) => throwError(() => failures[error.failure] ?? error)),
      finalize(() => calls.close()),
    );
  });

const timeoutMs = 50_000;

describeContract(operatorChecks, {
  'workers in threads': {
    make: relayed({ count: 2 }),
    holds: 2 * 512 + 16,
    concurrency: 2,
    order: 'none',
    timeoutMs,
    badOptions: {
      count: () => workers(ECHO, { count: 0 }),
      kind: () => workers(ECHO, { kind: 'fibre' }),
    },
  },
  'workers with key and retry': {
    make: relayed({ count: 2, key: ({ key }) => key, prefetch: 20, retry: { delayMs: 1 } }),
    holds: 2 * 512 + 20,
    concurrency: 2,
    order: 'key',
    retries: true,
    timeoutMs,
  },
  'workers in a process, ordered': {
    make: () => workers(ECHO, { kind: 'process', count: 1, ordered: true }),
    holds: 512 + 16,
    timeoutMs,
  },
});
