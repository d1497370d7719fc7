import { fork } from 'node:child_process';
import { once } from 'node:events';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { upTo } from '../support/flow.js';
import { useRedis } from '../support/redis.js';

const RECORDS = 10_000;
const ids = upTo(RECORDS).map((index) => index + 1);
const paid = ids.filter((id) => id % 10 !== 0);
const rig = useRedis();

/** Seeded numbers of saved records, one in each of the first four eighths of the stream. */
const points = fc
  .sample(fc.integer({ min: 1, max: RECORDS / 8 }), { numRuns: 4, unbiased: true })
  .map((offset, turn) => (turn * RECORDS) / 8 + offset);

/**
 * Runs a consumer that saves into `tables`, and gives its exit code and signal. It is killed in the
 * first write after every table has `killAt` records, and no write is stored from then on.
 */
function consume(shape, tables, killAt = Infinity) {
  const { host, port } = rig.server;
  const child = fork(new URL('stock-consumer.js', import.meta.url), [
    JSON.stringify({ host, port, shape }),
  ]);
  onTestFinished(() => child.kill('SIGKILL'));
  child.on('message', ({ write, table, orders }) => {
    const isDue = Object.values(tables).every(({ size }) => size >= killAt);
    if (isDue && orders.length > 0) child.kill('SIGKILL');
    if (child.killed) return;
    for (const { id, tax } of orders) tables[table].set(id, tax);
    child.send(write, () => undefined);
  });
  return once(child, 'exit');
}

/** The paid orders that Redis has given out and no longer holds as pending. */
async function acknowledged() {
  const [[, [group]], [, pending]] = await rig.redis
    .multi()
    .xinfo('GROUPS', 's')
    .xpending('s', 'g', '-', '+', RECORDS)
    .exec();
  const numberOf = (entryId) => Number(entryId.split('-')[1]);
  const last = numberOf(group[group.indexOf('last-delivered-id') + 1]);
  const held = new Set(pending.map(([entryId]) => numberOf(entryId)));
  return paid.filter((id) => id <= last && !held.has(id));
}

function expectSaved(tables, wanted) {
  for (const [name, table] of Object.entries(tables)) {
    const lost = wanted.filter((id) => table.get(id) !== id / 5);
    expect(lost, `lost from ${name}`).toEqual([]);
  }
}

describe('stock operators behind readRedisStream lose nothing to SIGKILL, and leave none pending', () => {
  it.each([
    ['bufferCount', 'before concatMap', ['orders']],
    ['bufferTime', 'before concatMap', ['orders']],
    ['groupBy', 'and concatMap in each group', ['orders']],
    ['share', 'and bufferTime in one branch', ['orders', 'archive']],
  ])('with %s %s', async (shape, _, names) => {
    await rig.add('s', ids);
    const tables = Object.fromEntries(names.map((name) => [name, new Map()]));

    for (const point of points) {
      expect(await consume(shape, tables, point)).toEqual([null, 'SIGKILL']);
      expect(await rig.pending('s')).toBeGreaterThan(0);
      expectSaved(tables, await acknowledged());
    }
    // A consumer that acknowledged nothing before its end would lose nothing either.
    expect((await acknowledged()).length).toBeGreaterThan(0);

    expect(await consume(shape, tables)).toEqual([0, null]);
    expectSaved(tables, paid);
    expect(Object.values(tables).map(({ size }) => size)).toEqual(names.map(() => paid.length));
    expect(await rig.pending('s')).toBe(0);
  });
});
