import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { tempDir } from '../../../../support/temp-dir.js';
import { echo, finish, serviceOn, single, until } from '../engine/support.js';
import { served } from '../http/support.js';

const DAY_MS = 86_400_000;
const actors = { work: echo };

const idsIn = async (service) => (await service.instances()).items.map(({ id }) => id);

/** Moves the date, and leaves timers alone. */
function setDate(iso) {
  vi.useFakeTimers({ toFake: ['Date'] });
  vi.setSystemTime(iso);
}

test('nothing is deleted until retentionMs is set, and then only what is older', async () => {
  const database = join(tempDir(), 'flows.db');
  setDate('2030-01-01');
  const first = await serviceOn(database, { actors });
  const old = await finish(first, single());
  await first.close();
  setDate('2040-01-01');
  const second = await serviceOn(database, { actors });
  const young = await finish(second, single());
  expect(await idsIn(second)).toEqual([young.id, old.id]);
  await second.close();

  const third = await serviceOn(database, { actors, retentionMs: 30 * DAY_MS });
  await until(async () => expect(await idsIn(third)).toEqual([young.id]));
  const [entry] = (await third.audit({ newestFirst: true })).items;
  expect(entry).toMatchObject({ action: 'instance.pruned', by: 'retention' });
});

test("a schedule's latest instance stays, or a restart would run it again", async () => {
  const database = join(tempDir(), 'flows.db');
  const openOn = (day) => (setDate(day), serviceOn(database, { actors }));
  const first = await openOn('2030-01-15');
  await first.register(single({}, { schedules: [{ cron: '0 0 1 * *' }] }));
  expect((await first.workflows())[0].nextRuns).toEqual(['2030-02-01T00:00:00.000Z']);
  await first.close();
  for (const [day, succeeded] of [
    ['2030-02-10', 1],
    ['2030-03-10', 2],
  ]) {
    const service = await openOn(day);
    await until(async () =>
      expect((await service.workflows())[0].counts).toMatchObject({ succeeded }),
    );
    await service.close();
  }

  const last = await openOn('2030-03-20');
  const [march] = await idsIn(last);
  expect(await last.prune({ olderThanMs: DAY_MS })).toEqual({ instances: 1 });
  expect(await idsIn(last)).toEqual([march]);
});

test('a client prunes more than one request takes, and keeps to its limit', async () => {
  const { service, client } = await served();
  const asked = [];
  let left = 1700;
  vi.spyOn(service, 'as').mockReturnValue({
    async prune({ limit }) {
      asked.push(limit);
      const instances = Math.min(limit, left);
      left -= instances;
      return { instances };
    },
  });
  expect(await client.prune({ olderThanMs: 0, limit: 600 })).toEqual({ instances: 600 });
  expect(await client.prune({ olderThanMs: 0 })).toEqual({ instances: 1100 });
  expect(asked).toEqual([500, 100, 500, 500, 500]);
});

test('a retention of next to nothing is refused', async () => {
  await expect(serviceOn(':memory:', { retentionMs: 30 })).rejects.toThrow(/retentionMs takes/);
});
