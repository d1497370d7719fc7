import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { headers } from '@nats-io/transport-node';
import { readJetStream } from 'rx-sluice/nats';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { deferred, never, sorted, upTo } from '../../support/flow.js';
import { openStream, parse } from '../../support/nats.js';
import { reading } from '../../support/queues.js';
import { startNats } from '../../support/servers/index.js';
import { HOST, startServer } from '../../support/servers/server.js';
import { tally } from '../../support/tally.js';

let server;
const opened = [];
beforeAll(async () => {
  server = await startNats();
});
afterAll(async () => {
  await Promise.all(opened.map(({ close }) => close()));
  await server.stop();
});

async function open(records, consumer?) {
  opened.push(await openStream(server, records, { consumer }));
  return opened.at(-1);
}
const read = ({ consumer }, options?) =>
  readJetStream(consumer, { batchSize: 10, flushMs: null, decode: parse, ...options });
const sizes = ({ batches }) => batches.map(({ length }) => length);

describe('records', () => {
  it('are plain data by default', async () => {
    const { consumer, js, name } = await open();
    const sent = headers();
    sent.append('Trace', 'é');
    await js.publish(`${name}.a`, Uint8Array.of(0, 255), { headers: sent });
    const reading = tally(readJetStream(consumer, { batchSize: 1 }));
    await reading.reach(1);
    expect(reading.records()).toStrictEqual([
      {
        stream: name,
        sequence: 1,
        subject: `${name}.a`,
        data: Buffer.of(0, 255),
        headers: { Trace: ['é'] },
        storedAt: expect.any(Date),
        deliveryCount: 1,
      },
    ]);
  });

  const refuseOdd = async (message) => {
    if (parse(message) % 2) throw new Error('odd');
    return parse(message);
  };

  it('that decode fails on go to onError, and are acknowledged', async () => {
    const stream = await open(upTo(5));
    const letters = [];
    const onError = ({ value, error }) => letters.push([value.sequence, error.message]);
    const reading = tally(read(stream, { batchSize: 3, fetchSize: 5, decode: refuseOdd, onError }));
    await reading.reach(3);
    await reading.run.drain();
    expect(reading.batches).toEqual([[0, 2, 4]]);
    expect(letters).toEqual([2, 4].map((sequence) => [sequence, 'odd']));
    expect(await stream.info()).toMatchObject({ num_ack_pending: 0, num_pending: 0 });
  });

  it('that decode fails on fail the run by default, and stay unacknowledged', async () => {
    const stream = await open(upTo(10));
    const { message } = await tally(read(stream, { decode: refuseOdd })).ended;
    expect(message).toContain(`message 2 of the stream ${stream.name} cannot be decoded: odd`);
    expect((await stream.info()).ack_floor.stream_seq).toBe(0);
  });
});

describe("the consumer's settings", () => {
  it.each([
    [{ max_ack_pending: 25 }, 10],
    [{ max_ack_pending: 10 }, 10],
    [{ max_batch: 3 }, 10],
  ])('%j leave batches exact', async (settings, size) => {
    const reading = tally(read(await open(upTo(60), settings), { fetchSize: 30 }));
    await reading.reach(60);
    expect(sizes(reading)).toEqual(Array(60 / size).fill(size));
    expect(reading.records()).toEqual(upTo(60));
  });

  it('with max_ack_pending below batchSize give smaller batches, without a timer', async () => {
    const reading = tally(read(await open(upTo(40), { max_ack_pending: 4 })));
    await reading.reach(40);
    expect(sizes(reading)).toEqual(Array(10).fill(4));
  });

  it.each(['none', 'all'])('are refused with ack_policy %s, before a pull', async (ack_policy) => {
    const stream = await open(upTo(3), { ack_policy });
    const error = await tally(read(stream)).ended;
    expect(error.name).toBe('OptionError');
    expect(error.message).toContain(`ack_policy is '${ack_policy}'`);
    expect((await stream.info()).num_pending).toBe(3);
  });

  it('are refused with max_deliver, unless that is allowed', async () => {
    const stream = await open(upTo(3), { max_deliver: 2 });
    expect((await tally(read(stream)).ended).message).toMatch(/max_deliver is 2.*allowMaxDeliver/);
    expect((await stream.info()).num_pending).toBe(3);
    tally(read(stream, { allowMaxDeliver: true }));
    await expect.poll(async () => (await stream.info()).num_pending).toBe(0);
  });

  it('that allow no pull of a second fail the run at once', async () => {
    const { message } = await tally(read(await open([], { max_expires: 1e8 }))).ended;
    expect(message).toMatch(/consumer c .* exceeded maxrequestexpires/);
  });
});

describe('deadlines', () => {
  it('are extended for running, batched and buffered messages', async () => {
    const stream = await open(upTo(45), { ack_wait: 900e6 });
    const reading = tally(read(stream, { fetchSize: 45 }), never);
    await expect.poll(async () => (await stream.info()).num_ack_pending).toBe(45);
    // A rival gets whatever is overdue while its pull lasts.
    expect(await stream.consumer.next({ expires: 2000 })).toBeNull();
    expect(reading.run.stats().state).toBe('running');
  });

  it('are not extended past maxExtendMs', async () => {
    const stream = await open(upTo(100), { ack_wait: 150e6, max_ack_pending: 10 });
    tally(read(stream, { batchSize: 1, fetchSize: 10, maxExtendMs: 100 }), never);
    await expect.poll(async () => (await stream.info()).num_ack_pending).toBe(10);
    expect((await stream.consumer.next({ expires: 20_000 })).redelivered).toBe(true);
  });
});

describe('ending', () => {
  it('by abort hands every message back once, though a pull is open', async () => {
    const stream = await open(upTo(15), { ack_wait: 3600e9 });
    const first = tally(read(stream), never);
    const isPulling = { num_ack_pending: 15, num_waiting: 1 };
    await expect.poll(stream.info, { timeout: 200_000 }).toMatchObject(isPulling);
    first.run.abort();
    await first.ended;
    const second = tally(readJetStream(stream.consumer, { batchSize: 15 }));
    await second.reach(15);
    expect(second.records().map(({ deliveryCount }) => deliveryCount)).toEqual(Array(15).fill(2));
  });

  it('by drain, while messages flow in, leaves no duplicate and nothing pending', async () => {
    const stream = await open();
    const first = tally(read(stream));
    const isHalfway = deferred();
    const publishing = (async () => {
      for (const id of upTo(300)) {
        await stream.add([id]);
        if (id === 100) isHalfway.resolve();
      }
    })();
    await isHalfway.promise;
    await first.run.drain();
    expect((await stream.info()).num_ack_pending).toBe(0);
    await publishing;
    const second = tally(read(stream, { batchSize: 1 }));
    await second.reach(300 - first.records().length);
    expect([...first.records(), ...second.records()]).toEqual(upTo(300));
  });
});

it('two processes share the work', async () => {
  const stream = await open(
    upTo(200).map((id) => ({ id })),
    { ack_wait: 2e9 },
  );
  const hold = deferred();
  const here = tally(read(stream), () => hold.promise);
  await expect.poll(async () => (await stream.info()).num_ack_pending).toBeGreaterThan(0);

  await stream.manager.streams.add({ name: 'checked', subjects: ['checked.>'] });
  const env = {
    ...process.env,
    NATS_URL: `${server.host}:${server.port}`,
    STREAM: stream.name,
    CONSUMER: 'c',
  };
  const args = ['--import', 'tsx', 'docs/examples/nats/relay.ts'];
  const there = promisify(execFile)(process.execPath, args, { env });
  try {
    await expect.poll(async () => (await stream.info()).num_pending, { timeout: 200_000 }).toBe(0);
  } finally {
    there.child.kill('SIGTERM');
  }
  await there;
  hold.resolve();
  await here.run.drain();

  const relayed = (await stream.messages('checked')).map((message) => message.json());
  expect(Math.min(relayed.length, here.records().length)).toBeGreaterThan(0);
  expect(sorted([...relayed, ...here.records()].map(({ id }) => id))).toEqual(upTo(200));
  expect((await stream.info()).num_ack_pending).toBe(0);
});

describe('messages that the stream has removed unread', () => {
  const removed = (from, to) => `before they were read, between the sequences ${from} and ${to}.`;
  const cut = ({ manager, name }, max_msgs) => manager.streams.update(name, { max_msgs });

  /** The first three of eight are read. */
  async function behind(consumer?) {
    const stream = await open(upTo(3));
    await stream.manager.consumers.add(stream.name, {
      durable_name: 'd',
      ack_policy: 'explicit',
      ...consumer?.(stream),
    });
    const own = { ...stream, consumer: await stream.js.consumers.get(stream.name, 'd') };
    const first = tally(read(own, { batchSize: 3 }));
    await first.reach(3);
    await first.run.drain();
    await stream.add([3, 4, 5, 6, 7]);
    return own;
  }

  it('fail every run, until that is accepted', async () => {
    const stream = await behind();
    await cut(stream, 2);
    expect((await tally(read(stream)).ended).message).toContain(removed(4, 6));
    expect((await tally(read(stream)).ended).message).toContain("set ifOutOfRange to 'earliest'");
    const { seen, logs } = reading(read(stream, { batchSize: 2, ifOutOfRange: 'earliest' }));
    await expect.poll(() => seen).toEqual([6, 7]);
    expect(logs).toEqual([expect.stringContaining(removed(4, 6))]);
  });

  it.each([
    ['some', (stream) => cut(stream, 2)],
    ['all', ({ manager, name }) => manager.streams.purge(name)],
  ])('fail a slow reader, if %s of the rest are gone', async (_, remove) => {
    const [stream, hold] = [await open(upTo(200)), deferred()];
    const slow = tally(read(stream, { batchSize: 2 }), () => hold.promise);
    await expect.poll(async () => (await stream.info()).num_ack_pending).toBeGreaterThan(0);
    await remove(stream);
    hold.resolve();
    expect((await slow.ended).message).toContain('has removed messages before they were read');
  });

  it('are logged for a consumer with a filter', async () => {
    const stream = await behind(({ name }) => ({ filter_subject: `${name}.in` }));
    await cut(stream, 2);
    const { seen, logs } = reading(read(stream, { batchSize: 2 }));
    await expect.poll(() => seen).toEqual([6, 7]);
    expect(logs).toEqual([expect.stringContaining(`${removed(4, 6)} They may have matched`)]);
  });

  it('cannot be noticed without leave to ask about the stream, as it says', async () => {
    const user = '{ user: a, permissions: { publish: { deny: "$JS.API.STREAM.INFO.*" } } }';
    const strict = await startServer('nats-server', {
      prepare: (dir) =>
        writeFileSync(join(dir, 'conf'), `authorization { users: [${user}] }\nno_auth_user: a`),
      args: (dir, port) => ['-c', 'conf', '-a', HOST, '-p', port, '-js', '-sd', dir],
      ready: /Server is ready/,
    });
    onTestFinished(strict.stop);
    const stream = await openStream(strict, upTo(10));
    onTestFinished(stream.close);
    const { run, seen, logs } = reading(read(stream));
    await expect.poll(() => seen).toEqual(upTo(10));
    await run.drain();
    expect(logs).toEqual([expect.stringContaining('cannot notice')]);
  });

  it('are not those that were read, nor one that was deleted by name', async () => {
    const stream = await behind();
    await cut(stream, 5);
    await stream.manager.streams.deleteMessage(stream.name, 6);
    const { seen, logs } = reading(read(stream, { batchSize: 2 }));
    await expect.poll(() => seen).toEqual([3, 4, 6, 7]);
    expect(logs).toEqual([]);
  });
});
