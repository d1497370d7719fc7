import { run } from 'rx-sluice';
import { readRedisStream } from 'rx-sluice/redis';
import { expect, it } from 'vitest';
import { counted, countsIn, embedded, eventually } from '../../support/exact.js';
import { meddle, started, totalIn, windowed } from '../../support/exact.js';
import { numbers, useRedis } from '../../support/redis.js';

const rig = useRedis();
const range = (from, to) => Array.from({ length: to - from }, (_, at) => from + at);
const read = (options = {}) => readRedisStream(rig.client(), { ...numbers, ...options });
const count = (db, options = {}) =>
  run(counted(read({ snapshot: true, ...options }), countsIn(db)));

it('passes over entries that a server which lost its group gives as new, whoever reads them', async () => {
  const db = await embedded();
  await rig.add('s', range(0, 50));
  await count(db);
  await rig.redis.xgroup('DESTROY', 's', 'g');
  await rig.add('s', range(50, 60));
  await started(counted(read({ snapshot: true, consumer: 'other' }), countsIn(db))).done;
  expect([await totalIn(db), await rig.pending('s')]).toEqual([60, 0]);
});

it('counts the entries of a stream that was made again with the same ids', async () => {
  const db = await embedded();
  await rig.add('s', range(0, 5));
  await count(db);
  await rig.redis.del('s');
  for (const n of range(0, 5)) await rig.redis.xadd('s', `1-${n}`, 'n', 100 + n);
  await count(db);
  expect(await totalIn(db)).toBe(10);
});

it.each([[undefined], [(n) => n]])(
  'tells two streams of one group apart, with id %s',
  async (id) => {
    const db = await embedded();
    await Promise.all(['s', 't'].map((stream) => rig.add(stream, range(0, 5))));
    await count(db, { id });
    await count(db, { id, stream: 't' });
    expect(await totalIn(db)).toBe(10);
  },
);

it('goes by `id`, and gives onError the entry of a record that has none', async () => {
  const [db, letters] = [await embedded(), []];
  await rig.add('s', range(0, 10));
  const id = (n) => (n === 7 ? undefined : n % 3);
  await count(db, { id, onError: (letter) => void letters.push(letter) });
  expect([await totalIn(db), await rig.pending('s')]).toEqual([3, 0]);
  expect(letters).toMatchObject([{ value: { id: '1-7' }, error: { name: 'StateError' } }]);
});

it('reads again after a rollback', async () => {
  const db = await embedded();
  let calls = 0;
  const before = (n) => n === 15 && calls++ === 0 && meddle(db);
  await rig.add('s', range(0, 10));
  const handle = started(counted(read(), countsIn(db), before));
  await eventually(() => totalIn(db)).toBe(10);
  await rig.add('s', range(10, 30));
  await eventually(() => totalIn(db)).toBe(1030);
  await handle.drain();
  expect([calls, await rig.pending('s')]).toEqual([2, 0]);
});

it('makes no entry late that a reader held when it died', async () => {
  const db = await embedded();
  await rig.add('s', range(0, 5));
  const { windows, late, seen, run } = windowed(read({ claimAfterMs: 1000 }), db);
  await eventually(() => rig.pending('s').then((held) => [held, seen.length], String)).toEqual([
    0, 5,
  ]);
  const stranding = rig.redis.multi();
  for (const n of range(5, 15)) stranding.xadd('s', `1-${n}`, 'n', n);
  await stranding.xreadgroup('GROUP', 'g', 'dead', 'STREAMS', 's', '>').exec();
  await rig.add('s', range(15, 31));
  await eventually(() => windows.length).toBe(3);
  await run.drain();
  expect(seen.indexOf(30)).toBeLessThan(seen.indexOf(5));
  expect({ windows, late }).toEqual({ windows: [0, 10, 20].map((at) => [at, 10]), late: [] });
});

it('keeps a watermark for each stream, and leaves open windows to the next snapshot', async () => {
  const db = await embedded();
  const snapshot = async () => {
    const options = { stream: ['s', 't'], snapshot: true };
    const { run, windows, late } = windowed(read(options), db);
    await run.done;
    return { windows, late };
  };
  await Promise.all([rig.add('s', range(0, 31)), rig.add('t', range(0, 15))]);
  expect(await snapshot()).toEqual({ windows: [[0, 20]], late: [] });
  await rig.add('t', range(15, 31));
  expect(await snapshot()).toEqual({ windows: [10, 20].map((at) => [at, 20]), late: [] });
});
