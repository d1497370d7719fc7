import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { promisify } from 'node:util';
import { readEventHub } from 'rx-sluice/event-hubs';
import { ExactNumber } from 'rx-sluice/files';
import { describe, expect, it, onTestFinished } from 'vitest';
import { clientOf, MemoryStore } from '../../support/event-hubs/client.js';
import { connectionStringFor, enqueuedAt } from '../../support/event-hubs/hub.js';
import { deferred, never, sorted, upTo } from '../../support/flow.js';
import { tally } from '../../support/tally.js';
import { eventually, range, setUp } from './setup.js';

describe('records', () => {
  it('are plain data by default', async () => {
    const { read } = await setUp([[], [{ a: 1 }]]);
    const reading = tally(read({ decode: undefined }));
    await reading.reach(1);
    const place = { partitionId: '1', sequenceNumber: 0, offset: '0', enqueuedAt: enqueuedAt(0) };
    expect(reading.records()).toEqual([
      { ...place, properties: {}, systemProperties: {}, body: { a: 1 } },
    ]);
  });

  it('keep long numbers, and bytes that are not UTF-8', async () => {
    const latin1 = Buffer.from('"Köln"', 'latin1');
    const { read } = await setUp([[Buffer.from('[9007199254740993,0.10000000000000001]'), latin1]]);
    const reading = tally(read({}));
    await reading.reach(2);
    const numbers = ['9007199254740993', '0.10000000000000001'].map((one) => new ExactNumber(one));
    expect(reading.records()).toEqual([numbers, latin1]);
  });

  it("come in exact batches whatever the SDK's are, each partition in order", async () => {
    const { read } = await setUp([upTo(100), range(100, 100)]);
    const reading = tally(read({ batchSize: 25, maxBatchSize: 7, flushMs: null }));
    await reading.reach(200);
    expect(reading.batches.map(({ length }) => length)).toEqual(Array(8).fill(25));
    expect(reading.records().filter((id) => id < 100)).toEqual(upTo(100));
    expect(reading.records().filter((id) => id >= 100)).toEqual(range(100, 100));
  });

  const refuseOdd = async ({ body }) => (body % 2 ? Promise.reject(new Error('odd')) : body);

  it('that decode fails on go to onError, and the checkpoint passes them', async () => {
    const { read, store } = await setUp([upTo(4)]);
    const letters = [];
    const reading = tally(
      read({ decode: refuseOdd, onError: ({ value }) => letters.push(value.body) }),
    );
    await eventually(() => store.reached(0)).toBe(3);
    expect({ records: reading.records(), letters }).toEqual({ records: [0, 2], letters: [1, 3] });
  });

  it('that decode fails on fail the run by default', async () => {
    const { read, store } = await setUp([upTo(4)]);
    const { message } = await tally(read({ decode: refuseOdd })).ended;
    expect(message).toBe('readEventHub: event 1 of partition 0 cannot be decoded: odd');
    expect(store.reached(0)).toBeLessThan(1);
  });
});

describe('startPosition', () => {
  it('may be a time, and yields to a checkpoint', async () => {
    const { read, store } = await setUp([upTo(5), range(10, 5)]);
    await store.updateCheckpoint({ partitionId: '1', sequenceNumber: 0, offset: '0' });
    const reading = tally(read({ startPosition: enqueuedAt(2) }));
    await reading.reach(6);
    expect(sorted(reading.records())).toEqual([3, 4, 11, 12, 13, 14]);
  });

  it("'latest' reads all of a partition that is added later", async () => {
    const partitions = [upTo(5)];
    const { read, hub } = await setUp(partitions);
    const reading = tally(read({ startPosition: 'latest', pollMs: 20 }));
    await eventually(() => hub.attached).toBe(1);
    partitions.push([7, 8]);
    await eventually(() => hub.attached).toBe(2);
    hub.add(1, 9);
    await eventually(() => reading.records()).toEqual([7, 8, 9]);
  });

  it("'latest' means the same to a reader that takes over before any event is finished", async () => {
    const { read, hub } = await setUp([upTo(5), []]);
    const first = tally(read({ startPosition: 'latest', pollMs: 20 }));
    await eventually(() => hub.attached).toBe(2);
    await first.run.drain();
    hub.add(0, 5);
    hub.add(1, 6);
    const second = tally(read({ startPosition: 'latest', pollMs: 20 }));
    await second.reach(2);
    expect(sorted(second.records())).toEqual([5, 6]);
  });

  it("'latest' skips nothing that comes while the connection is away", async () => {
    const { read, hub } = await setUp([upTo(5), []]);
    const reading = tally(read({ startPosition: 'latest', pollMs: 20 }));
    await eventually(() => hub.attached).toBe(2);
    hub.cut();
    hub.add(0, 5);
    hub.add(1, 6);
    await reading.reach(2);
    expect(sorted(reading.records())).toEqual([5, 6]);
  });
});

describe('prefetch', () => {
  it('holds over all partitions, also after idle polls and a trickle', async () => {
    const { read, hub } = await setUp(upTo(8).map(() => []));
    let isStalled = false;
    const reading = tally(
      read({ prefetch: 160, batchSize: 10, pollMs: 10 }),
      () => isStalled && never(),
    );
    for (const id of upTo(15)) {
      hub.add(0, id);
      await reading.reach(id + 1);
    }
    expect(hub.credit()).toBeLessThanOrEqual(160);
    isStalled = true;
    for (const partition of upTo(8)) hub.add(partition, ...upTo(1000));
    await eventually(() => [hub.credit(), hub.sent > 80]).toEqual([0, true]);
    // The sink, the stages before it and the source hold up to six batches.
    expect(hub.sent - 15).toBeLessThanOrEqual(160 + 60);
  });
});

describe('failures', () => {
  it('rides out a cut connection, with no duplicate', async () => {
    const { read, hub } = await setUp([upTo(300)]);
    let batches = 0;
    const options = { batchSize: 10, prefetch: 60, pollMs: 20 };
    const reading = tally(read(options), () => ++batches === 5 && hub.cut());
    await reading.reach(300);
    expect(reading.records()).toEqual(upTo(300));
    expect(hub.attached).toBeGreaterThan(1);
  });

  it.each([
    ['amqp:unauthorized-access', 14],
    ['com.microsoft:server-busy', 3],
  ])('fails the run on %s, naming the partition', async (condition, attempts) => {
    const { read, hub } = await setUp([[1]]);
    hub.refusal = { condition, description: 'Not now.' };
    const { message } = await tally(read({ retry: { attempts }, onError: 'skip' })).ended;
    expect(message).toBe('readEventHub: could not read partition 0: Not now.');
  });

  /** A port of ours where no hub answers. */
  async function readFromNoHub(onConnection, options?) {
    const server = createServer(onConnection).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    const connectionString = connectionStringFor(server.address().port);
    const client = clientOf({ connectionString }, new MemoryStore());
    onTestFinished(() => client.close());
    return tally(readEventHub(client, options));
  }

  it.each(['drain', 'abort'])('ends on %s though the connection never opened', async (ending) => {
    const connected = deferred();
    const reading = await readFromNoHub(connected.resolve);
    const socket = await connected.promise;
    onTestFinished(() => void socket.destroy());
    void reading.run[ending]();
    expect((await reading.ended).name === 'AbortError').toBe(ending === 'abort');
  });

  it('fails when it cannot connect', async () => {
    const hangUp = (socket) => socket.destroy();
    const reading = await readFromNoHub(hangUp, { retry: { attempts: 2, delayMs: 1 } });
    expect((await reading.ended).message).toMatch(/^readEventHub: could not subscribe to hub: ./);
  });
});

it('the example prints the events, and exits on SIGTERM', async () => {
  const { hub } = await setUp([[{ a: 1 }]]);
  const env = { ...process.env, EVENT_HUB_CONNECTION_STRING: hub.connectionString };
  const args = ['--import', 'tsx', 'docs/examples/event-hubs/print.ts'];
  const example = promisify(execFile)(process.execPath, args, { env });
  example.child.stdout.once('data', () => example.child.kill('SIGTERM'));
  expect(await example).toEqual({ stdout: '0: {"a":1}\n', stderr: '' });
});
