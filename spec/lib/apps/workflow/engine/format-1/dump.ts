import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { echo, serviceOn, split, until } from '../support.js';

const read = (name) => readFileSync(new URL(`${name}.sql`, import.meta.url), 'utf8');

export const dumpFor = (system) => read(system) + read('rows');

export async function expectToCarryOn(database) {
  const alerts = [];
  const service = await serviceOn(database, {
    actors: { split, echo, work: echo },
    deadAfterMs: 50,
    onAlert: (alert) => void alerts.push(alert),
  });
  const { id } = await service.start('fan', null, { idempotencyKey: 'first' });
  expect(await service.wait(id)).toMatchObject({ status: 'succeeded', input: ['a', 'b', 'c'] });
  expect(await service.results(id, 'sum')).toEqual([{ work: ['A', 'b', 'c'] }]);
  const [first] = (await service.audit({ instanceId: id })).items;
  expect(first).toMatchObject({ action: 'instance.started', at: '2026-12-26T07:54:33.020Z' });
  await until(() => expect(alerts.map((alert) => alert.id)).toContain('5b1f0c2e9a7d4c3b8e6f'));
}
