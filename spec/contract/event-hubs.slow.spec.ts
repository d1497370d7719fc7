import { readEventHub } from 'rx-sluice/event-hubs';
import { sourceChecks } from 'rx-sluice/testing';
import { clientOf, MemoryStore } from '../support/event-hubs/client.js';
import { startHub } from '../support/event-hubs/hub.js';
import { describeContract } from './suite.js';

const options = { batchSize: 2, maxBatchSize: 2, prefetch: 20, flushMs: 20 };

describeContract(sourceChecks, {
  readEventHub: {
    batchSize: 2,
    holds: 20 + 6,
    endless: true,
    acknowledges: true,
    badOptions: {
      client: () => readEventHub('Endpoint'),
      startPosition: () =>
        readEventHub({ subscribe() {}, getPartitionIds() {} }, { startPosition: 'first' }),
    },
    async open(records) {
      const [hub, store] = [await startHub([records]), new MemoryStore()];
      const client = clientOf(hub, store);
      return {
        source: readEventHub(client, { ...options, decode: ({ body }) => body }),
        fetched: () => hub.sent,
        acknowledged: () => records.slice(0, store.reached(0) + 1).map(({ id }) => id),
        close: () => client.close().then(hub.stop),
      };
    },
  },
});
