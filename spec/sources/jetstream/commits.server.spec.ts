import { readJetStream } from 'rx-sluice/nats';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { counted, countsIn, embedded, eventually } from '../../support/exact.js';
import { meddle, started, totalIn, windowed } from '../../support/exact.js';
import { openStream, parse } from '../../support/nats.js';
import { startNats } from '../../support/servers/index.js';

let server;
beforeAll(async () => (server = await startNats()));
afterAll(() => server.stop());

const range = (from, to) => Array.from({ length: to - from }, (_, at) => from + at);
const read = ({ consumer }, options = {}) =>
  readJetStream(consumer, { flushMs: 5, decode: parse, ...options });

async function open(records, consumer = {}) {
  const stream = await openStream(server, records, { consumer });
  onTestFinished(stream.close);
  return stream;
}

it('counts the messages of a stream that was made again', async () => {
  const [db, stream] = [await embedded(), await open(range(0, 5))];
  const { manager, name } = stream;
  for (const total of [5, 10]) {
    const run = started(counted(read(stream), countsIn(db)));
    await eventually(() => totalIn(db)).toBe(total);
    await run.drain();
    await manager.streams.delete(name);
    await manager.streams.add({ name, subjects: [`${name}.>`] });
    await manager.consumers.add(name, { durable_name: 'c', ack_policy: 'explicit' });
    await stream.add(range(0, 5));
  }
});

it('commits at max_ack_pending with no timer to end a batch', async () => {
  const [db, stream] = [await embedded(), await open(range(0, 1000), { max_ack_pending: 10 })];
  const run = started(counted(read(stream, { flushMs: null }), countsIn(db)));
  await eventually(() => totalIn(db)).toBe(1000);
  await run.drain();
});

it('gets its messages again after a rollback, without waiting for ack_wait', async () => {
  const [db, stream] = [await embedded(), await open(range(0, 10), { ack_wait: 3600e9 })];
  let calls = 0;
  const before = (n) => n === 15 && calls++ === 0 && meddle(db);
  const run = started(counted(read(stream), countsIn(db), before));
  await eventually(() => totalIn(db)).toBe(10);
  await stream.add(range(10, 30));
  await eventually(() => totalIn(db)).toBe(1030);
  await run.drain();
  expect([calls, (await stream.info()).num_ack_pending]).toEqual([2, 0]);
});

it('makes no message late that a reader held when it died', async () => {
  const [db, stream] = [await embedded(), await open(range(0, 5), { ack_wait: 2e9 })];
  const { windows, late, seen, run } = windowed(read(stream), db);
  await eventually(() => seen.length).toBe(5);
  // Two pulls that are open at once take turns, and this one acknowledges nothing.
  const doomed = await stream.consumer.fetch({ max_messages: 3, expires: 5000 });
  await stream.add(range(5, 31));
  const taken = [];
  for await (const message of doomed) taken.push(message.json());
  await eventually(() => windows.length).toBe(3);
  await run.drain();
  expect(seen.indexOf(30)).toBeLessThan(seen.indexOf(taken[0]));
  expect({ windows, late }).toEqual({ windows: [0, 10, 20].map((at) => [at, 10]), late: [] });
});
