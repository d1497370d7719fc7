import { Producer } from '@platformatic/kafka';
import { readKafka, toKafka } from 'rx-sluice/kafka';
import { sinkChecks, sourceChecks } from 'rx-sluice/testing';
import { afterAll, beforeAll } from 'vitest';
import { openTopic, parse, reach, warmedUp } from '../support/kafka.js';
import { startKafka } from '../support/servers/kafka.js';
import { describeContract, SILENCE_MS } from './suite.js';

let server;
beforeAll(async () => {
  server = await warmedUp(await startKafka());
});
afterAll(() => server.stop());

const shared = { faults: { silenceMs: SILENCE_MS }, quietMs: 100 };
const client = () => new Producer(reach({ address: '127.0.0.1:1' }));
const through = async (via, silenceMs) => ({
  via: await via(server),
  ...(silenceMs && { requestTimeout: silenceMs }),
});

describeContract(sourceChecks, {
  readKafka: {
    ...shared,
    batchSize: 5,
    holds: 15,
    endless: true,
    acknowledges: true,
    commits: true,
    badOptions: {
      client: () => readKafka('127.0.0.1:1', { topic: 'a' }),
      topic: () => readKafka(client(), { topic: 'a b', group: 'g' }),
      group: () => readKafka(client(), { topic: 'a' }),
    },
    async open(records) {
      const { add, read, offsets, evict, close } = await openTopic(server);
      await add(records);
      return {
        source: read({ batchSize: 5, decode: parse }),
        async launch(via, silenceMs) {
          await evict();
          return read({ flushMs: 50, decode: parse }, await through(via, silenceMs));
        },
        acknowledged: async () => records.slice(0, (await offsets())[0]).map(({ id }) => id),
        close,
      };
    },
  },
});

describeContract(sinkChecks, {
  toKafka: {
    ...shared,
    batchSize: 2,
    holds: 12,
    badOptions: {
      client: () => toKafka({}, { topic: 'a' }),
      topic: () => toKafka(client(), { topic: '..' }),
    },
    async open() {
      const { sink, all, close } = await openTopic(server);
      return {
        sink: sink(),
        launch: async (via, silenceMs) => sink({}, await through(via, silenceMs)),
        stored: () => all({ decode: parse }),
        close,
      };
    },
  },
});
