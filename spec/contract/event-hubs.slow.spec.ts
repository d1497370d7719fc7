import { readEventHub } from 'rx-sluice/event-hubs';
import { sourceChecks } from 'rx-sluice/testing';
import { clientOf, MemoryStore } from '../support/event-hubs/client.js';
import { connectionStringFor, startHub } from '../support/event-hubs/hub.js';
import { HOST } from '../support/servers/server.js';
import { describeContract, SILENCE_MS } from './suite.js';

const options = { batchSize: 2, maxBatchSize: 2, prefetch: 20, flushMs: 20 };

describeContract(sourceChecks, {
  readEventHub: {
    batchSize: 2,
    holds: 20 + 6,
    faults: { silenceMs: SILENCE_MS },
    endless: true,
    acknowledges: true,
    commits: true,
    badOptions: {
      client: () => readEventHub('Endpoint'),
      startPosition: () =>
        readEventHub({ subscribe() {}, getPartitionIds() {} }, { startPosition: 'first' }),
    },
    async open(records) {
      const [hub, store] = [await startHub([records]), new MemoryStore()];
      const clients = [clientOf(hub, store)];
      const decode = ({ body }) => body;
      return {
        source: readEventHub(clients[0], { ...options, decode }),
        async launch(via, timeoutInMs) {
          const { port } = await via({ host: HOST, port: hub.port });
          clients.push(
            clientOf({ connectionString: connectionStringFor(port) }, store, {
              loadBalancingOptions: {
                strategy: 'greedy',
                updateIntervalInMs: 50,
                partitionOwnershipExpirationIntervalInMs: 2 * SILENCE_MS,
              },
              retryOptions: { maxRetries: 0, timeoutInMs },
            }),
          );
          return readEventHub(clients.at(-1), { flushMs: 50, pollMs: SILENCE_MS / 2, decode });
        },
        fetched: () => hub.sent,
        acknowledged: () => records.slice(0, store.reached(0) + 1).map(({ id }) => id),
        close: () => Promise.all(clients.map((client) => client.close())).then(hub.stop),
      };
    },
  },
});
