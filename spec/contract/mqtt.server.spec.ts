import { connect } from 'mqtt';
import { readMqtt, toMqtt } from 'rx-sluice/mqtt';
import { sinkChecks, sourceChecks } from 'rx-sluice/testing';
import { afterAll, beforeAll } from 'vitest';
import { connectTo, openSession, parse, tapOn } from '../support/mqtt.js';
import { startMosquitto } from '../support/servers/brokers.js';
import { describeContract, SILENCE_MS } from './suite.js';

let server;
beforeAll(async () => {
  server = await startMosquitto();
});
afterAll(() => server.stop());

const faults = { silenceMs: SILENCE_MS };
const keepaliveFor = (silenceMs) => (silenceMs ? (3 * silenceMs) / 1000 : 60);
const unconnected = () =>
  connect('mqtt://127.0.0.1', { manualConnect: true, clean: false, clientId: 'a' });

describeContract(sourceChecks, {
  readMqtt: {
    batchSize: 5,
    holds: 20,
    faults,
    endless: true,
    acknowledges: true,
    commits: true,
    badOptions: {
      client: () => readMqtt({}, { topic: 'a' }),
      topic: () => readMqtt(unconnected(), { topic: 'a/#/b' }),
    },
    async open(records) {
      const { topic, client, close } = await openSession(server, records);
      const tap = await tapOn(server);
      const options = { topic, decode: parse, id: ({ id }) => id };
      return {
        source: readMqtt(client({}, tap), { ...options, batchSize: 5, flushMs: 20 }),
        launch: async (via, silenceMs) =>
          readMqtt(client({ keepalive: keepaliveFor(silenceMs) }, await via(tap)), {
            ...options,
            flushMs: 50,
          }),
        fetched: () => tap.sent.size,
        acknowledged: () => tap.acknowledged,
        close: () => Promise.all([close(), tap.stop()]),
      };
    },
  },
});

describeContract(sinkChecks, {
  toMqtt: {
    batchSize: 2,
    holds: 12,
    faults,
    badOptions: {
      client: () => toMqtt({}, { topic: 'a' }),
      topic: () => toMqtt(unconnected(), { topic: 'a/+' }),
    },
    async open() {
      const { name, received, close } = await openSession(server);
      const clients = [];
      async function sinkAt(place, keepalive = 60) {
        clients.push(await connectTo(place, { keepalive }));
        return toMqtt(clients.at(-1), { topic: `${name}/out` });
      }
      return {
        sink: await sinkAt(server),
        launch: async (via, silenceMs) => sinkAt(await via(server), keepaliveFor(silenceMs)),
        stored: async () => (await received()).map(({ payload }) => JSON.parse(payload)),
        close: () => Promise.all([close(), ...clients.map((client) => client.endAsync(true))]),
      };
    },
  },
});
