import { jetstream } from '@nats-io/jetstream';
import { readJetStream, toJetStream } from 'rx-sluice/nats';
import { sinkChecks, sourceChecks } from 'rx-sluice/testing';
import { afterAll, beforeAll } from 'vitest';
import { connectTo, openStream, parse } from '../support/nats.js';
import { startNats } from '../support/servers/index.js';
import { describeContract, SILENCE_MS } from './suite.js';

let server;
beforeAll(async () => {
  server = await startNats();
});
afterAll(() => server.stop());

const faults = { silenceMs: SILENCE_MS };

/** A stream, to which `connect` makes further clients. */
async function open(records = []) {
  const stream = await openStream(server);
  // Large records that are sent all at once would outlast the client's timeout.
  const step = records[0]?.text ? 4 : 500;
  for (let at = 0; at < records.length; at += step) await stream.add(records.slice(at, at + step));
  const others = [];
  return {
    ...stream,
    async connect(via, timeout) {
      others.push(await connectTo(await via(server)));
      return jetstream(others.at(-1), timeout && { timeout });
    },
    close: () => Promise.all([stream, ...others].map((one) => one.close())),
  };
}

describeContract(sourceChecks, {
  readJetStream: {
    batchSize: 5,
    holds: 15,
    faults,
    endless: true,
    acknowledges: true,
    commits: true,
    badOptions: {
      consumer: () => readJetStream(Promise.resolve()),
      fetchSize: () => readJetStream({ fetch() {} }, { fetchSize: 0 }),
    },
    async open(records) {
      const { name, manager, consumer, info, connect, close } = await open(records);
      return {
        source: readJetStream(consumer, { batchSize: 5, flushMs: 20, decode: parse }),
        async launch(via, timeout) {
          // After a kill, a reader waits this long for what was outstanding.
          await manager.consumers.update(name, 'c', { ack_wait: 3 * SILENCE_MS * 1e6 });
          const own = await (await connect(via, timeout)).consumers.get(name, 'c');
          return readJetStream(own, { flushMs: 50, decode: parse });
        },
        fetched: async () => (await info()).delivered.stream_seq,
        async acknowledged() {
          const { delivered, num_ack_pending } = await info();
          return records.slice(0, delivered.stream_seq - num_ack_pending).map(({ id }) => id);
        },
        close,
      };
    },
  },
});

describeContract(sinkChecks, {
  toJetStream: {
    batchSize: 2,
    holds: 12,
    faults,
    badOptions: {
      client: () => toJetStream({}, { subject: 'a' }),
      subject: () => toJetStream({ jetstreamManager() {} }, { subject: 'a.*' }),
    },
    async open() {
      const { js, name, messages, connect, close } = await open();
      return {
        sink: toJetStream(js, { subject: `${name}.out` }),
        launch: async (via, timeout) =>
          toJetStream(await connect(via, timeout), { subject: `${name}.out` }),
        stored: async () => (await messages()).map((message) => message.json()),
        close,
      };
    },
  },
});
