import { parallel, unbatch } from 'rx-sluice';
import { readEventHub } from 'rx-sluice/event-hubs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { PartitionEnds } from '../../../lib/systems/event-hubs/lag.js';
import { clientOf, MemoryStore } from '../../support/event-hubs/client.js';
import { never, upTo } from '../../support/flow.js';
import { tally } from '../../support/tally.js';
import { eventually, setUp } from './setup.js';

const MB = Buffer.alloc(1e6, 'x');

function connect(hub, store?) {
  const client = clientOf(hub, store);
  onTestFinished(() => client.close());
  return client;
}
const bodies = (client, options?) =>
  readEventHub(client, { flushMs: 10, decode: ({ body }) => body, ...options });

describe('a reader that is shut out', () => {
  const SHUT_OUT = /could not read partition 0: another reader .* use another consumer group/;

  it('fails if it has no checkpoint store, and the other goes on', async () => {
    const { hub, read } = await setUp([[1]]);
    const owner = tally(read());
    await owner.reach(1);
    expect((await tally(bodies(connect(hub))).ended).message).toMatch(SHUT_OUT);
    hub.add(0, 2);
    await owner.reach(2);
  });

  it('fails if a higher epoch keeps the partition', async () => {
    const { hub, read } = await setUp([[1]]);
    const handlers = { processEvents: async () => undefined, processError: async () => undefined };
    const rival = connect(hub).subscribe('0', handlers, { ownerLevel: 5 });
    onTestFinished(() => rival.close());
    await eventually(() => hub.attached).toBe(1);
    expect((await tally(read()).ended).message).toMatch(SHUT_OUT);
  });
});

describe('an outage', () => {
  const retry = { delayMs: 1, maxDelayMs: 1 };
  const fault = (code) => Object.assign(new Error(code), { code, errno: -1, syscall: 'connect' });

  it.each(['ENOTFOUND', 'EHOSTUNREACH', 'EPIPE', 'ECONNABORTED'])(
    'with %s is waited out, with no duplicate',
    async (code) => {
      const { hub } = await setUp([[1]]);
      const client = connect(hub, new MemoryStore());
      const reading = tally(bodies(client, { retry, pollMs: 20, batchSize: 2, flushMs: null }));
      await eventually(() => reading.run.stats().stages[0].received).toBe(1);
      const open = vi.spyOn(client._context, 'readyToOpenLink');
      open.mockImplementation(() => Promise.reject(fault(code)));
      hub.cut();
      await eventually(() => open.mock.calls.length).toBeGreaterThan(40);
      open.mockRestore();
      hub.add(0, 2);
      await reading.reach(2);
      expect(reading.records()).toEqual([1, 2]);
    },
  );

  it('is not what a name is that was never found', async () => {
    const client = connect((await setUp([[1]])).hub);
    vi.spyOn(client, 'getPartitionIds').mockRejectedValue(fault('ENOTFOUND'));
    const { message } = await tally(bodies(client, { retry })).ended;
    expect(message).toBe('readEventHub: could not subscribe to hub: ENOTFOUND');
  });

  it('of the store is waited out', async () => {
    const { read, store } = await setUp([[1]]);
    const save = vi.spyOn(store, 'updateCheckpoint');
    for (let count = 0; count < 30; count++) save.mockRejectedValueOnce(fault('ECONNRESET'));
    tally(read({ retry }));
    await eventually(() => store.reached(0)).toBe(0);
  });
});

describe('large events', () => {
  it('are asked for a few at a time', async () => {
    const { hub, read } = await setUp([Array(200).fill(MB)]);
    const { run } = tally(read(), never);
    await eventually(() => run.stats().stages[0].blocked).toBeGreaterThan(0);
    await eventually(() => hub.credit()).toBe(0);
    expect(hub.sent).toBeLessThan(40);
  });

  it('stop the socket if they come on credit that was given for small ones', async () => {
    const { hub } = await setUp([upTo(500)]);
    const client = connect(hub, new MemoryStore());
    let isStalled = false;
    const decode = ({ sequenceNumber, body }) => ({ sequenceNumber, body });
    const paused = () => eventually(() => client._context.connection._connection.socket.isPaused());
    const reading = tally(bodies(client, { decode, pollMs: 20 }), async () => {
      if (isStalled) await paused().toBe(true);
      isStalled = false;
    });
    await reading.reach(500);
    await eventually(() => hub.credit()).toBeGreaterThan(100);
    isStalled = true;
    hub.add(0, ...Array(100).fill(MB));
    await reading.reach(600);
    expect(reading.records().map(({ sequenceNumber }) => sequenceNumber)).toEqual(upTo(600));
  });
});

it('a checkpoint reaches the last finished event before a slow one of its batch', async () => {
  const { read, store } = await setUp([upTo(10)]);
  tally(
    read().pipe(
      unbatch(),
      parallel((id) => (id === 7 ? never() : id)),
    ),
  );
  await eventually(() => store.reached(0)).toBe(6);
});

it('lag asks about 25 partitions of the hub at a time, in turn', async () => {
  const getPartitionProperties = vi.fn(async () => ({ lastEnqueuedSequenceNumber: 9 }));
  const ends = new PartitionEnds({ getPartitionProperties });
  const half = new Map(upTo(32).map((id) => [String(id), 7]));
  const lags = [];
  for (let look = 0; look < 3; look++) lags.push(await ends.lag(half, 64));
  expect(lags).toEqual([undefined, undefined, 64]);
  expect(getPartitionProperties).toHaveBeenCalledTimes(3 * 12);
});
