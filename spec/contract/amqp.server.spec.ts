import { readAmqp, toAmqp } from 'rx-sluice/amqp';
import { sinkChecks, sourceChecks } from 'rx-sluice/testing';
import { afterAll, beforeAll, expect, vi } from 'vitest';
import { connectTo, openQueue, parse, tapOn } from '../support/amqp.js';
import { startRabbitMq } from '../support/servers/brokers.js';
import { describeContract, SILENCE_MS } from './suite.js';

let server;
beforeAll(async () => {
  server = await startRabbitMq();
});
afterAll(() => server.stop());

const faults = { silenceMs: SILENCE_MS };
const unconnected = { createConfirmChannel() {}, waitForConnect() {} };

/** A queue, to which `connect` makes further connections. */
async function open(records = []) {
  const queue = await openQueue(server, records);
  const others = [];
  return {
    ...queue,
    async connect(place, silenceMs = 0) {
      others.push(await connectTo(place, { heartbeat: (2 * silenceMs) / 1000 }));
      return others.at(-1);
    },
    close: () => Promise.all([queue, ...others].map((one) => one.close())),
  };
}

describeContract(sourceChecks, {
  readAmqp: {
    batchSize: 5,
    holds: 100,
    faults,
    endless: true,
    acknowledges: true,
    commits: true,
    badOptions: {
      connection: () => readAmqp(Promise.resolve(), { queue: 'a' }),
      prefetch: () => readAmqp(unconnected, { queue: 'a', prefetch: 0 }),
    },
    async open(records) {
      const { queue, info, connect, close } = await open(records);
      const tap = await tapOn(server);
      const options = { queue, decode: parse };
      return {
        source: readAmqp(await connect(tap), { ...options, batchSize: 5, flushMs: 20 }),
        async launch(via, silenceMs) {
          // A process takes longer to start than the server to see that the last one has died.
          const isUnread = async () => expect((await info()).consumerCount).toBe(0);
          await vi.waitFor(isUnread, { timeout: 60_000, interval: 10 });
          return readAmqp(await connect(await via(tap), silenceMs), { ...options, flushMs: 50 });
        },
        fetched: () => tap.sent.size,
        acknowledged: () => tap.acknowledged,
        close: () => close().finally(tap.stop),
      };
    },
  },
});

describeContract(sinkChecks, {
  toAmqp: {
    batchSize: 2,
    holds: 12,
    faults,
    badOptions: {
      connection: () => toAmqp({}, { queue: 'a' }),
      routingKey: () => toAmqp(unconnected, { exchange: 'a', routingKey: 'é'.repeat(128) }),
    },
    async open() {
      const { queue, connection, take, connect, close } = await open();
      let stored = Promise.resolve([]);
      return {
        sink: toAmqp(connection, { queue }),
        launch: async (via, silenceMs) =>
          toAmqp(await connect(await via(server), silenceMs), { queue }),
        // One call after another, since each takes messages out of the queue.
        stored: () =>
          (stored = stored.then(async (earlier) => [
            ...earlier,
            ...(await take()).map(({ content }) => JSON.parse(content)),
          ])),
        close,
      };
    },
  },
});
