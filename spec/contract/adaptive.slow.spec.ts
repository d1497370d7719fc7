// The bounds are those of a fixed concurrency of `max`.
import { adaptive, parallel, shard, sink } from 'rx-sluice';
import { operatorChecks, sinkChecks } from 'rx-sluice/testing';
import { describeContract } from './suite.js';

const concurrency = adaptive({ min: 2, max: 8 });
const keyOf = ({ key }) => key;

describeContract(operatorChecks, {
  'adaptive parallel, ordered': {
    make: (work) => parallel(work, { concurrency, ordered: true }),
    holds: 24,
    concurrency: 8,
  },
  'adaptive shard': {
    make: (work) => shard(keyOf, work, { concurrency, prefetch: 20 }),
    holds: 28,
    concurrency: 8,
    order: 'key',
  },
});

describeContract(sinkChecks, {
  'adaptive sink with a key': {
    open(work) {
      const stored = [];
      const write = async (batch, context) => stored.push(...(await work(batch, context)));
      return { sink: sink(write, { concurrency, key: keyOf }), stored: () => stored };
    },
    holds: 160,
    concurrency: 8,
    order: 'key',
  },
});
