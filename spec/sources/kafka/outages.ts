import { parallel } from 'rx-sluice';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Cluster } from '../../../lib/systems/kafka/cluster.js';
import { started } from '../../support/exact.js';
import { parse, range, until } from '../../support/kafka.js';
import { ascending, byRest, gate, open, reading, server } from './rig.js';

it('a partition with no leader is an outage, though the others and the group go on', async () => {
  const { read, add, offsets } = await open({ partitions: 2 });
  const events = [];
  const onEvent = ({ type }) => void (type !== 'retry' && events.push(type));
  const source = read({ decode: parse, retry: { maxDelayMs: 100 } });
  const { seen } = reading(source, undefined, { onEvent });
  await add([0, 1], byRest(2));
  await until(async () => expect(await offsets()).toEqual([1, 1]));
  const { leaderOf } = Cluster.prototype;
  const spy = vi.spyOn(Cluster.prototype, 'leaderOf').mockImplementation(function (place) {
    return place.partition === 1 ? { node: -1, epoch: -1 } : leaderOf.call(this, place);
  });
  onTestFinished(() => spy.mockRestore());
  events.length = 0;
  await until(() => expect(events).toContain('outage'));
  await add([2], byRest(2));
  await until(async () => expect(await offsets()).toEqual([2, 1]));
  expect(events.at(-1)).toBe('outage');
  spy.mockRestore();
  await add([3], byRest(2));
  await until(() => expect([ascending(seen), events.at(-1)]).toEqual([range(4), 'recovery']));
});

it('a relay waits for a broker that is killed, and loses nothing', async () => {
  const [from, to] = [await open(), await open()];
  const slow = gate();
  await from.add(range(100));
  const hold = parallel(async (numbers) => (numbers.includes(50) && (await slow.passed), numbers), {
    concurrency: 1,
  });
  const relay = started(from.read({ decode: parse, batchSize: 10 }).pipe(hold, to.sink()));
  await until(async () => expect((await from.offsets())[0]).toBeGreaterThan(0));
  await server.kill();
  slow.release();
  await server.start();
  await from.add([100], { retry: { attempts: 100 } });
  await until(async () => expect(await from.offsets()).toEqual([101]));
  await relay.drain();
  expect([...new Set(await to.all({ decode: parse }))]).toEqual(range(101));
});
