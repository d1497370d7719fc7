import { jetstream } from '@nats-io/jetstream';
import { readJetStream } from 'rx-sluice/nats';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { upTo } from '../../support/flow.js';
import { openStream, parse } from '../../support/nats.js';
import { startNats } from '../../support/servers/index.js';
import { startProxy } from '../../support/servers/proxy.js';
import { tally } from '../../support/tally.js';

let server;
beforeAll(async () => {
  server = await startNats();
});
afterAll(() => server.stop());

async function open(records, consumer?, through = server) {
  const stream = await openStream(through, records, { consumer });
  onTestFinished(stream.close);
  return stream;
}
const read = ({ consumer }, options?) =>
  readJetStream(consumer, { batchSize: 10, flushMs: 20, decode: parse, ...options });

/** With a client that waits less long for an answer. */
async function impatient({ connection, name }) {
  return { consumer: await jetstream(connection, { timeout: 1000 }).consumers.get(name, 'c') };
}

it('rides out a restart of the server', async () => {
  const stream = await open(upTo(200), { ack_wait: 1e9 });
  let batches = 0;
  const reading = tally(read(await impatient(stream)), () => ++batches === 5 && server.restart());
  await reading.reach(200);
  const isDone = { num_ack_pending: 0, num_pending: 0 };
  await expect.poll(stream.info, { timeout: 200_000 }).toMatchObject(isDone);
  await reading.run.drain();
});

it('sends acknowledgements again that were lost, and ends only when they are confirmed', async () => {
  const proxy = await startProxy(server);
  onTestFinished(proxy.stop);
  const stream = await open(upTo(10), { ack_wait: 3600e9 }, proxy);
  const reading = tally(read(await impatient(stream), { flushMs: null }), proxy.freeze);
  await reading.reach(10);
  const drained = reading.run.drain();
  await expect(stream.connection.request('nobody', '', { timeout: 100 })).rejects.toThrow(
    'timeout',
  );
  proxy.cut();
  await drained;
  expect(await stream.info()).toMatchObject({ num_ack_pending: 0, num_redelivered: 0 });
});

it.each([
  ['consumer', ({ consumer }) => consumer.delete()],
  ['stream', ({ manager, name }) => manager.streams.delete(name)],
])('fails clearly when the %s is deleted', async (_what, remove) => {
  const stream = await open([]);
  const reading = tally(read(stream));
  await expect.poll(async () => (await stream.info()).num_waiting).toBe(1);
  await remove(stream);
  const expected = `the consumer c of the stream ${stream.name} no longer exists`;
  expect((await reading.ended).message).toContain(expected);
  expect((await tally(read(stream)).ended).message).toContain(expected);
});

it('counts the pulls that are refused, though the server answers all else', async () => {
  const stream = await open([], { max_waiting: 1 });
  stream.consumer.next().catch(() => undefined);
  await expect.poll(async () => (await stream.info()).num_waiting).toBe(1);
  const reading = tally(read(stream, { retry: { attempts: 3, delayMs: 1 } }));
  expect((await reading.ended).message).toMatch(/cannot be used: exceeded maxwaiting/);
});

it('fails when the caller closes the connection', async () => {
  const stream = await open([]);
  const reading = tally(read(stream));
  await expect.poll(async () => (await stream.info()).num_waiting).toBe(1);
  await stream.close();
  expect((await reading.ended).message).toMatch(/cannot be used: closed connection/);
});

it('fails when an outage outlasts its retries, whatever onError says', async () => {
  const proxy = await startProxy(server);
  const stream = await open([], {}, proxy);
  const options = { retry: { attempts: 2, delayMs: 1 }, onError: 'skip' };
  const reading = tally(read(await impatient(stream), options));
  await expect.poll(async () => (await stream.info()).num_waiting).toBe(1);
  await proxy.stop();
  expect((await reading.ended).message).toMatch(/cannot be used/);
});
