import { parallel, pull, sink } from 'rx-sluice';
import {
  ContractError,
  operatorChecks,
  sinkChecks,
  sourceChecks,
  verifyContract,
  type TestRecord,
} from 'rx-sluice/testing';

const checks = operatorChecks({
  make: (work) => parallel(work, { concurrency: 4, prefetch: 8 }),
  holds: 12,
  concurrency: 3, // Wrong: it runs four.
  order: 'none',
});

try {
  await verifyContract(checks);
} catch (error) {
  if (!(error instanceof ContractError)) throw error;
  console.log(error.message);
}

await verifyContract(
  sourceChecks({
    async open(records) {
      const acknowledged = new Set<number>();
      const unread = () => records.filter(({ id }) => !acknowledged.has(id));
      const launch = () => pull(unread, { ack: ({ id }) => acknowledged.add(id) });
      return { source: launch(), launch, acknowledged: () => acknowledged };
    },
    holds: 0,
    acknowledges: true,
    faults: {},
  }),
);

await verifyContract(
  sinkChecks({
    async open() {
      const table: TestRecord[] = [];
      const launch = () => sink((batch: TestRecord[]) => table.push(...batch));
      return { sink: launch(), launch, stored: () => table };
    },
    holds: 30, // Three batches of ten.
    faults: {},
  }),
);

// Prints:
// rule 2 (exact concurrency): never runs more handlers than its concurrency
//   4 handlers ran at once, not 3.
