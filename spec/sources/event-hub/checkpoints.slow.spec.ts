import fc from 'fast-check';
import { parallel, unbatch } from 'rx-sluice';
import { describe, expect, it, vi } from 'vitest';
import { Ownership } from '../../../lib/systems/event-hubs/ownership.js';
import { deferred, sorted, upTo } from '../../support/flow.js';
import { reading as logged } from '../../support/queues.js';
import { tally } from '../../support/tally.js';
import { eventually, range, setUp } from './setup.js';

it('a slow event holds back the checkpoint of its own partition only', async () => {
  const { read, store } = await setUp([upTo(20), range(20, 20)]);
  const slow = deferred();
  const work = parallel((id) => (id === 7 ? slow.promise : id));
  const reading = tally(read({ batchSize: 1, maxBatchSize: 1 }).pipe(unbatch(), work));
  await reading.reach(39);
  await eventually(() => [store.reached(0), store.reached(1)]).toEqual([6, 19]);
  slow.resolve(7);
  await eventually(() => store.reached(0)).toBe(19);
});

it('events that expire unread fail the run, at a checkpoint or later, unless it may go on', async () => {
  const { read, hub } = await setUp([upTo(5)]);
  const first = tally(read());
  await first.reach(5);
  await first.run.drain();
  hub.oldest = 8;
  hub.add(0, ...range(5, 5));
  await expect(tally(read()).run.done).rejects.toThrow('from the sequence number 5 on');
  const { seen, logs, run } = logged(read({ ifOutOfRange: 'earliest' }));
  await eventually(() => seen).toEqual([8, 9]);
  hub.oldest = 12;
  hub.add(0, 10, 11, 12);
  await eventually(() => seen).toEqual([8, 9, 12]);
  await run.drain();
  expect(logs.flatMap((line) => /sequence number (\d+)/.exec(line)?.[1] ?? [])).toEqual([
    '5',
    '10',
  ]);
});

it('a quiet partition may be taken again and again before a poll of it ends', async () => {
  const { read, hub } = await setUp([[]]);
  const loadBalancingOptions = {
    strategy: 'greedy',
    updateIntervalInMs: 50,
    partitionOwnershipExpirationIntervalInMs: 200,
  };
  const { seen, logs } = logged(read({ pollMs: 600_000 }, { loadBalancingOptions }));
  for (let steals = 0; steals < 5; steals++) {
    await eventually(hub.credit).toBeGreaterThan(0);
    hub.steal(0);
  }
  hub.add(0, 7);
  await eventually(() => seen).toEqual([7]);
  expect(logs).toContainEqual(expect.stringContaining('keeps being taken away'));
});

it('a drain saves checkpoints before it lets go, and the next reader gets no duplicate', async () => {
  const { read, store } = await setUp([upTo(200), range(200, 200)]);
  const ownersAtSave = [];
  const save = store.updateCheckpoint.bind(store);
  store.updateCheckpoint = async (checkpoint) => {
    // As slow as a round of the balancer.
    const { etag } = store.owners.get(checkpoint.partitionId);
    await eventually(() => store.owners.get(checkpoint.partitionId).etag).not.toBe(etag);
    ownersAtSave.push(store.owners.get(checkpoint.partitionId).ownerId);
    await save(checkpoint);
  };
  const options = { batchSize: 10, maxBatchSize: 7 };
  const first = tally(read(options, { identifier: 'first' }), () => void first.run.drain());
  await first.run.done;
  expect(new Set(ownersAtSave)).toEqual(new Set(['first']));
  expect([...store.owners.values()].map(({ ownerId }) => ownerId)).not.toContain('first');

  const second = tally(read(options));
  await second.reach(400 - first.records().length);
  expect(sorted([...first.records(), ...second.records()])).toEqual(upTo(400));
});

it.each([
  ['polled', 5],
  ['held up', 500],
])('a partition that is taken while it is %s keeps its checkpoint', async (_state, count) => {
  const { read, hub, store, calls } = await setUp([upTo(count)]);
  const [isWriting, late] = [deferred(), deferred()];
  const loadBalancingOptions = { updateIntervalInMs: 3_600_000 };
  const source = read({ batchSize: 5, prefetch: 20, flushMs: null }, { loadBalancingOptions });
  const reading = tally(source, () => (isWriting.resolve(), late.promise));
  await isWriting.promise;
  await eventually(() => calls.size).toBe(count > 5 ? 1 : 0);
  hub.steal(0);
  await eventually(() => hub.detached).toBe(1);
  late.resolve();
  await reading.reach(5);
  await reading.run.drain();
  expect({ reached: store.reached(0), attached: hub.attached }).toEqual({
    reached: -1,
    attached: 1,
  });
});

it('two consumers share the partitions through the store, and lose nothing', async () => {
  const { read, hub, store } = await setUp(upTo(4).map((at) => range(100 * at, 50)));
  const first = tally(read({}, { identifier: 'a' }));
  await eventually(() => upTo(4).map((at) => store.reached(at))).toEqual([49, 49, 49, 49]);
  const second = tally(read({}, { identifier: 'b' }));
  await eventually(() => hub.attached).toBe(6);
  for (const at of upTo(4)) hub.add(at, ...range(100 * at + 50, 50));
  await Promise.all([first.reach(300), second.reach(100)]);
  await Promise.all([first.run.drain(), second.run.drain()]);
  expect(sorted([...first.records(), ...second.records()])).toEqual(upTo(400));
  expect(upTo(4).map((at) => store.reached(at))).toEqual([99, 99, 99, 99]);
});

it('a store that is away is retried, and one that refuses fails the run', async () => {
  const { read, hub, store } = await setUp([[1]]);
  const save = vi.spyOn(store, 'updateCheckpoint');
  save.mockRejectedValueOnce(Object.assign(new Error('Busy.'), { statusCode: 503 }));
  const reading = tally(read());
  await eventually(() => store.reached(0)).toBe(0);
  save.mockRejectedValueOnce(Object.assign(new Error('Denied.'), { statusCode: 403 }));
  hub.add(0, 2);
  const { message } = await reading.ended;
  expect(message).toBe('readEventHub: could not save the checkpoint of partition 0: Denied.');
});

describe('a lease', () => {
  const at = (sequenceNumber) => ({ sequenceNumber, offset: String(sequenceNumber) });

  it('saves the end of the unbroken run, until it is revoked', () =>
    fc.assert(
      fc.asyncProperty(fc.shuffledSubarray(upTo(12)), fc.nat(12), async (order, revokedAt) => {
        let saved = -1;
        const lease = new Ownership(
          async ({ sequenceNumber }) => void (saved = sequenceNumber),
          100,
        );
        const finishers = upTo(12).map((id) => lease.track([at(id)]).finish);
        for (const [step, id] of order.entries()) {
          if (step === revokedAt) lease.revoke();
          await finishers[id]();
        }
        const inTime = order.slice(0, revokedAt);
        expect(saved).toBe(upTo(13).find((id) => !inTime.includes(id)) - 1);
      }),
    ));

  it('does so within deliveries too', () =>
    fc.assert(
      fc.asyncProperty(fc.shuffledSubarray(upTo(12)), async (order) => {
        const saved = [-1];
        const lease = new Ownership(async (mark) => void saved.push(mark.sequenceNumber), 100);
        const deliveries = [0, 4, 8].map((from) => lease.track(range(from, 4).map(at)));
        const left = [4, 4, 4];
        for (const id of order) {
          const { finish, finishPart } = deliveries[id >> 2];
          await (--left[id >> 2] === 0 ? finish() : finishPart([id % 4]));
        }
        expect(saved).toEqual(sorted(saved));
        expect(saved.at(-1)).toBe(upTo(13).find((id) => !order.includes(id)) - 1);
      }),
    ));

  it.each(['finish', 'revoke', 'stick'])(
    'that is too far behind has room after %s',
    async (cure) => {
      const lease = new Ownership(async () => undefined, 2);
      const [finish, finishLater] = upTo(2).map((id) => lease.track([at(id)]).finish);
      const hasRoom = vi.fn();
      const room = lease.room().then(hasRoom);
      await finishLater();
      expect(hasRoom).not.toHaveBeenCalled();
      await (cure === 'finish' ? finish() : lease[cure]());
      await room;
    },
  );
});
