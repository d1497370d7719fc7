// What a step is built of, whether it runs in the job's thread or in workers.
import { map, pipe, type MonoTypeOperatorFunction, type OperatorFunction } from 'rxjs';
import { unbatch } from '../../../../operators/unbatch.js';
import type { JobRecord } from '../../../config/records/record.js';
import { downstreamOf } from '../../../kernel/flow/downstream.js';
import { Run } from '../../../kernel/runs/run.js';
import { Flow } from '../../../kernel/stock/flow.js';
import type { HandlerOptions } from '../../../strategies/handlers/options.js';
import type { StepOptions } from '../model/step-schema.js';

export type Batches = MonoTypeOperatorFunction<JobRecord[]>;

export type Attempts = Pick<HandlerOptions<unknown>, 'rateLimit' | 'retry' | 'timeoutMs'>;

export const attemptsOf = ({ rate_limit: rate, retry, timeout_ms }: StepOptions): Attempts => ({
  rateLimit: rate && { limit: rate.limit, perMs: rate.per_ms },
  retry: retry && {
    attempts: retry.attempts,
    delayMs: retry.delay_ms,
    maxDelayMs: retry.max_delay_ms,
  },
  timeoutMs: timeout_ms,
});

/** Names a helping stage after its step. */
export const partOf = (label: string, part: string): { name: string } => ({
  name: `${label} (${part})`,
});

/** Makes a batch of each record. */
export const singly = (label: string): Batches =>
  pipe(
    // Such a step is slow, and a drain has to finish whatever waits here.
    unbatch({ ...partOf(label, 'split'), prefetch: 1 }),
    map((record) => [record]),
  );

/** Lets an operator know its run, which keeps the types that a source has declared, and if it is endless. */
export function withRun<T, R>(make: (run: Run) => OperatorFunction<T, R>): OperatorFunction<T, R> {
  return (upstream) =>
    new Flow<R>((subscriber) => {
      const run = downstreamOf(subscriber).anchor?.member.run ?? new Run();
      return upstream.pipe(make(run)).subscribe(subscriber);
    });
}

/** For a writer in a run of its own, so that it waits out an outage as the job's run would. */
export function within<T>(
  job: Pick<Run, 'log' | 'isEndless'>,
  write: MonoTypeOperatorFunction<T>,
): MonoTypeOperatorFunction<T> {
  return withRun((own) => {
    own.log = job.log;
    own.isEndless = job.isEndless;
    return write;
  });
}

export function counting<T>(add: (records: number) => void): OperatorFunction<T[], T[]> {
  return map((records) => {
    add(records.length);
    return records;
  });
}
