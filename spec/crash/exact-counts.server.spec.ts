import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as wait } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { eventually, totalIn } from '../support/exact.js';
import { upTo } from '../support/flow.js';
import { openStream } from '../support/nats.js';
import { useRedis } from '../support/redis.js';
import { startNats } from '../support/servers/index.js';
import { open, tempDatabase } from '../support/sqlite.js';

const ROUND = 280;
const rig = useRedis();
let nats;
beforeAll(async () => (nats = await startNats()));
afterAll(() => nats.stop());

const addressOf = ({ host, port }) => ({ host, port });

function startCounter(settings) {
  const child = fork(new URL('counter.js', import.meta.url), [JSON.stringify(settings)], {
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const exited = once(child, 'exit');
  return { exited, end: (signal) => (child.kill(signal), exited) };
}

const systems = {
  'Redis with a Redis store': async () => ({
    settings: { server: addressOf(rig.server), name: 's' },
    add: (numbers) => rig.add('s', numbers),
    pending: () => rig.pending('s'),
    async total() {
      const texts = await rig.redis.mget(upTo(7).map((key) => `sluice:state:s:${key}`));
      return texts.reduce((sum, text) => sum + (text ? JSON.parse(text.slice(2))[0] : 0), 0);
    },
  }),
  async 'JetStream with a SQLite store'() {
    const consumer = { ack_wait: 1e9, max_ack_pending: 100 };
    const [stream, file] = [await openStream(nats, [], { consumer }), tempDatabase()];
    onTestFinished(stream.close);
    const db = await open(file, []);
    return {
      settings: { server: addressOf(nats), name: stream.name, file },
      add: stream.add,
      pending: () => stream.info().then((info) => info.num_ack_pending + info.num_pending),
      total: () => totalIn(db),
    };
  },
};

describe.each(Object.entries(systems))('the counts of %s sum exactly', (_, openSystem) => {
  it.each([1, 2])('with %i at a time of processes that are killed', async (processes) => {
    const { settings, add, pending, total } = await openSystem();
    const counters = upTo(processes).map(() => startCounter(settings));
    const delays = fc.sample(fc.nat(150), { numRuns: 4, unbiased: true });
    let added = 0;
    const addRound = () => add(upTo(ROUND).map(() => added++));
    for (const [turn, delayMs] of delays.entries()) {
      const before = await total();
      await addRound();
      await eventually(total).toBeGreaterThan(before);
      await addRound();
      // The delay only picks the moment of the kill.
      await wait(delayMs);
      expect(await counters[turn % processes].end('SIGKILL')).toEqual([null, 'SIGKILL']);
      counters[turn % processes] = startCounter(settings);
    }
    await eventually(total).toBeGreaterThanOrEqual(added);
    await eventually(pending).toBe(0);
    await Promise.all(counters.map(({ end }) => end('SIGKILL')));
    expect(await total()).toBe(added);
  });
});

it('two snapshots of one Redis stream count each entry once between them', async () => {
  const { settings, add, pending, total } = await systems['Redis with a Redis store']();
  await add(upTo(2000));
  const counters = upTo(2).map(() => startCounter({ ...settings, snapshot: true }));
  expect(await Promise.all(counters.map(({ exited }) => exited))).toEqual([
    [0, null],
    [0, null],
  ]);
  expect([await total(), await pending()]).toEqual([2000, 0]);
});
