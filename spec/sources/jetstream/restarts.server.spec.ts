import { setTimeout as sleep } from 'node:timers/promises';
import { jetstream } from '@nats-io/jetstream';
import { batch, parallel, unbatch } from 'rx-sluice';
import { readJetStream } from 'rx-sluice/nats';
import { retry, tap } from 'rxjs';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { deferred, never, upTo } from '../../support/flow.js';
import { openStream, parse } from '../../support/nats.js';
import { startNats } from '../../support/servers/index.js';
import { startProxy } from '../../support/servers/proxy.js';
import { tally } from '../../support/tally.js';

const HOUR = 3600e9;
const patiently = { timeout: 200_000 };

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
  readJetStream(consumer, { flushMs: 20, decode: parse, ...options });

/** Takes messages as another reader would. */
async function take({ consumer }, count) {
  const taken = [];
  for await (const message of await consumer.fetch({ max_messages: count })) taken.push(message);
  return taken;
}

describe('what another reader has not finished', () => {
  it('comes before anything newer if that reader is dead', async () => {
    const stream = await open(upTo(150), { ack_wait: 1e9 });
    await take(stream, 100);
    const reading = tally(read(stream));
    await reading.reach(150);
    expect(reading.records()).toEqual(upTo(150));
  });

  it('comes in the order of the stream, whichever is due first', async () => {
    const stream = await open(upTo(30), { ack_wait: 1e9 });
    const taken = await take(stream, 20);
    taken[3].ack();
    for (const message of taken.slice(10).reverse()) message.nak();
    const reading = tally(read(stream));
    await reading.reach(29);
    expect(reading.records()).toEqual(upTo(30).toSpliced(3, 1));
  });

  it('is waited for only until it is finished', async () => {
    const stream = await open(upTo(10), { ack_wait: HOUR });
    const [taken] = await take(stream, 1);
    const reading = tally(read(stream));
    await expect.poll(async () => (await stream.info()).num_ack_pending).toBeGreaterThan(1);
    expect(reading.records()).toEqual([]);
    taken.ack();
    await reading.reach(9);
  });

  it('comes first, and early, if it is handed back during the wait', async () => {
    const stream = await open(upTo(50), { ack_wait: HOUR });
    const taken = await take(stream, 5);
    const reading = tally(read(stream));
    await expect.poll(async () => (await stream.info()).num_ack_pending).toBeGreaterThan(5);
    for (const message of taken) message.nak();
    await reading.reach(50);
    expect(reading.records()).toEqual(upTo(50));
  });

  it('comes first after a retry() that leaves a pull open', async () => {
    const stream = await open([0], { ack_wait: HOUR });
    const failed = deferred();
    let batches = 0;
    const failOnce = tap(() => {
      if (++batches === 1) throw (failed.resolve(), new Error('once'));
    });
    const reading = tally(read(stream, { fetchSize: 5 }).pipe(failOnce, retry(1)));
    await failed.promise;
    await stream.add(upTo(20).slice(1));
    await reading.reach(20);
    expect(reading.records()).toEqual(upTo(20));
  });

  it('comes first, and with no wait, after retry()', async () => {
    const stream = await open(upTo(200), { ack_wait: HOUR });
    let batches = 0;
    const failOnce = tap(() => {
      if (++batches === 3) throw new Error('once');
    });
    const reading = tally(read(stream, { batchSize: 10, fetchSize: 50 }).pipe(failOnce, retry(1)));
    await reading.reach(200);
    expect([...new Set(reading.records())]).toEqual(upTo(200));
  });
});

describe('a link', () => {
  async function openThroughProxy(records, consumer?) {
    const proxy = await startProxy(server);
    onTestFinished(proxy.stop);
    const stream = await open(records, consumer, proxy);
    const js = jetstream(stream.connection, { timeout: 250 });
    return { ...stream, proxy, consumer: await js.consumers.get(stream.name, 'c') };
  }

  it('on which one message takes seconds is not dead', async () => {
    const stream = await openThroughProxy(['x'.repeat(900_000), 'y']);
    stream.proxy.slow({ down: 250_000 });
    const reading = tally(read(stream, { decode: ({ sequence }) => sequence }));
    await reading.reach(2);
    expect(stream.proxy.bytes().down).toBeLessThan(1e6);
  });

  it('that goes silent is replaced, and what was lost on it comes before anything newer', async () => {
    const stream = await openThroughProxy([], { ack_wait: 2e9 });
    const direct = await open([]);
    const publish = (id) => direct.js.publish(`${stream.name}.in`, String(id));
    const reading = tally(read(stream, { fetchSize: 5 }));
    await expect.poll(async () => (await stream.info()).num_waiting).toBe(1);
    stream.proxy.freeze();
    await Promise.all(upTo(20).map(publish));
    await reading.reach(20);
    expect(reading.records()).toEqual(upTo(20));
  });
});

describe('max_ack_pending', () => {
  const gathering = (stream) =>
    tally(read(stream).pipe(unbatch(), batch({ size: 500, maxWaitMs: null })));

  it('flushes a larger batch further on', async () => {
    const reading = gathering(await open(upTo(192), { max_ack_pending: 64 }));
    await reading.reach(192);
    expect(reading.records()).toEqual(upTo(192));
  });

  it('does so too if other readers hold a part of it', async () => {
    const stream = await open([], { max_ack_pending: 64 });
    const rival = take(stream, 4);
    await expect.poll(async () => (await stream.info()).num_waiting).toBe(1);
    const reading = gathering(stream);
    await expect.poll(async () => (await stream.info()).num_waiting).toBe(2);
    await stream.add(upTo(100));
    await rival;
    await reading.reach(60);
    expect(reading.batches[0]).toHaveLength(60);
  });
});

it('reads ahead by bytes when messages turn large', async () => {
  const large = upTo(60).map((id) => String(id).padEnd(1e6));
  const stream = await open([...upTo(3000), ...large]);
  const isHeld = deferred();
  const holdLarge = (records) => typeof records.at(-1) === 'string' && (isHeld.resolve(), never());
  const { run } = tally(read(stream), holdLarge);
  await isHeld.promise;
  await expect.poll(() => run.stats().stages[0].blocked, patiently).toBeGreaterThan(0);
  expect((await stream.info()).num_pending).toBeGreaterThan(25);
});

it('acknowledges what has finished beside a slow record of its batch', async () => {
  const stream = await open(upTo(10));
  tally(
    read(stream).pipe(
      unbatch(),
      parallel((id) => (id === 2 ? never() : id)),
    ),
  );
  await expect.poll(stream.info, patiently).toMatchObject({ num_pending: 0, num_ack_pending: 1 });
});

it('keeps an ephemeral consumer alive through a long write', async () => {
  const { js, manager, name } = await open(upTo(100));
  const made = await manager.consumers.add(name, {
    ack_policy: 'explicit',
    inactive_threshold: 600e6,
  });
  const consumer = await js.consumers.get(name, made.name);
  // The server adds up to a second to the threshold.
  const written = sleep(3000);
  const reading = tally(read({ consumer }, { batchSize: 5 }), () => written);
  await reading.reach(100);
  expect(reading.records()).toEqual(upTo(100));
});
