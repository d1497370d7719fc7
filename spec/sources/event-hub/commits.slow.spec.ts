import { expect, it } from 'vitest';
import { counted, countsIn, embedded, meddle } from '../../support/exact.js';
import { started, totalIn, windowed } from '../../support/exact.js';
import { eventually, range, setUp } from './setup.js';

it.each([
  ['is behind', (store) => store.checkpoints.clear()],
  ['is ahead', (store) => (store.checkpoints.get('0').offset = String(8 * 14))],
])("goes on from the store's position when the checkpoint %s", async (_, move) => {
  const [db, { hub, store, read }] = [await embedded(), await setUp([range(0, 10), range(0, 5)])];
  const first = started(counted(read(), countsIn(db)));
  await eventually(() => totalIn(db)).toBe(15);
  await first.drain();
  expect([store.reached(0), store.reached(1)]).toEqual([9, 4]);
  move(store);
  hub.add(0, ...range(10, 10));
  const second = started(counted(read({ startPosition: 'latest' }), countsIn(db)));
  await eventually(() => store.reached(0)).toBe(19);
  await second.drain();
  expect(await totalIn(db)).toBe(25);
});

it("reads again after a rollback, from what 'latest' first meant", async () => {
  const [db, { hub, read }] = [await embedded(), await setUp([range(0, 3), range(0, 3)])];
  let calls = 0;
  const before = (n) => n === 105 && calls++ === 0 && meddle(db);
  const run = started(counted(read({ startPosition: 'latest' }), countsIn(db), before));
  await eventually(() => hub.attached).toBe(2);
  hub.add(0, ...range(3, 10));
  await eventually(() => totalIn(db)).toBe(10);
  hub.add(1, ...range(105, 10));
  await eventually(() => totalIn(db)).toBe(1020);
  await run.drain();
  expect(calls).toBe(2);
});

it('counts each event once while two consumers take partitions from each other', async () => {
  const [db, { hub, read }] = [await embedded(), await setUp([[], [], [], []])];
  // The SDK takes up a partition whose link was stolen only once its claim has expired.
  const loadBalancingOptions = {
    strategy: 'greedy',
    updateIntervalInMs: 50,
    partitionOwnershipExpirationIntervalInMs: 1000,
  };
  const consumer = () => started(counted(read({}, { loadBalancingOptions }), countsIn(db)));
  const runs = [consumer()];
  for (const round of range(0, 8)) {
    for (const partition of range(0, 4)) hub.add(partition, ...range(50 * round, 50));
    if (round === 1) runs.push(consumer());
    if (round > 2) hub.steal(round % 4);
    // Not the checkpoint: events that are committed after their partition is lost do not move that.
    await eventually(() => totalIn(db)).toBeGreaterThanOrEqual(200 * (round + 1));
  }
  await Promise.all(runs.map((run) => run.drain()));
  expect(await totalIn(db)).toBe(1600);
});

it('makes no event late in a partition that a dead consumer still owns', async () => {
  const [db, { store, read }] = [await embedded(), await setUp([range(0, 31), range(0, 31)])];
  const claim = { partitionId: '1', ownerId: 'dead', etag: 'a', lastModifiedTimeInMs: Date.now() };
  store.owners.set('1', claim);
  const { windows, late, run } = windowed(read(), db);
  await eventually(() => store.reached(0)).toBe(30);
  expect(windows).toEqual([]);
  store.owners.delete('1');
  await eventually(() => windows.length).toBe(3);
  await run.drain();
  expect({ windows, late }).toEqual({ windows: [0, 10, 20].map((at) => [at, 20]), late: [] });
});
