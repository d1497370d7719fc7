import { createScheduler, scheduled } from 'rx-sluice';
import { operatorChecks } from 'rx-sluice/testing';
import { concatMap, defer, from, identity, pipe } from 'rxjs';
import { describeContract } from './suite.js';

const slots = (partitions) => createScheduler({ partitions });

describeContract(operatorChecks, {
  scheduled: {
    make: (work) => scheduled(slots(4), ([record], context) => work(record, context)),
    batchSize: 4,
    holds: 16 + 4,
    concurrency: 4,
    badOptions: {
      maxPartitionsPerBatch: () => scheduled(slots(1), identity, { maxPartitionsPerBatch: 0 }),
      pool: () => scheduled(slots(1), identity, { pool: 'unknown' }),
    },
  },
  'scheduled with more partitions than slots, retry, timeoutMs and rateLimit': {
    make: (work) =>
      scheduled(slots(2), ([record], context) => work(record, context), {
        partitionBy: ({ id }) => id,
        prefetch: 1,
        retry: { attempts: 6, delayMs: 1 },
        timeoutMs: 60_000,
        rateLimit: { limit: 200, perMs: 5 },
      }),
    batchSize: 5,
    holds: 5 + 5,
    concurrency: 2,
    retries: true,
  },
  'scheduled with a handler that returns an Observable': {
    make: (work) =>
      scheduled(slots(3), (part, context) =>
        from(part).pipe(concatMap((record) => defer(async () => work(record, context)))),
      ),
    batchSize: 8,
    holds: 16 + 8,
    concurrency: 3,
  },
  'scheduled twice on one scheduler': {
    make: (work) => {
      const scheduler = slots(2);
      return pipe(
        scheduled(scheduler, ([record], context) => work(record, context)),
        scheduled(scheduler, (part) => from(part)),
      );
    },
    batchSize: 2,
    holds: 2 * (16 + 2),
    concurrency: 2,
  },
});
