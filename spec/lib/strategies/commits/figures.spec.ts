// What stats() and diagnose() say of a run with a store.
import { aggregate, pull, run, shard, start } from 'rx-sluice';
import { openSqlite, sqlState } from 'rx-sluice/sql';
import { Subject } from 'rxjs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { silentLog } from '../../../../lib/base/log.js';

function store() {
  const db = openSqlite(':memory:');
  onTestFinished(() => db.destroy());
  return sqlState(db, 'figures');
}

it('stats() has the last commit, the watermark, the keys held and the late records', async () => {
  const input = new Subject();
  const windows = aggregate({
    time: (at) => at,
    window: { sizeMs: 1000 },
    graceMs: 500,
    initial: () => 0,
    reduce: (count) => count + 1,
  });
  const began = Date.now();
  const handle = start(input.pipe(windows), { state: store(), log: silentLog });
  const figures = () => handle.stats().stages[0];
  for (const at of [10, 1200, 2100]) input.next(at);
  await vi.waitFor(
    () => expect(figures()).toMatchObject({ watermark: 1600, keys: 2, late: 0 }),
    50_000,
  );
  input.next(20);
  input.complete();
  const { commits, stages } = await handle.done;
  expect(stages[0]).toMatchObject({ keys: 0, late: 1, emitted: 3 });
  expect(commits).toMatchObject({ rollbacks: 0, overdueMs: 0 });
  expect(commits.lastAt).toBeGreaterThanOrEqual(began);
});

it('the keys held include those of earlier runs', async () => {
  const state = store();
  const seeing = (...keys) =>
    run(pull(keys).pipe(shard(String, (_, context) => (context.state.value = true), { state })));
  await seeing('a', 'b');
  expect((await seeing('b', 'c')).stages[1].keys).toBe(3);
});

it('diagnose() names the record that holds a commit', async () => {
  const orders = [1, 2, 3].map((id) => ({ id, customer: `c${id}`, card: 'secret' }));
  const handler = ({ id }) => (id === 2 ? new Promise(() => undefined) : id);
  const stage = shard(({ customer }) => customer, handler, { name: 'charge', state: store() });
  const handle = start(pull(orders).pipe(stage));
  onTestFinished(() => handle.abort());
  await vi.waitFor(() => expect(handle.diagnose().cause).toBe('commit'), 50_000);
  expect(handle.diagnose()).toMatchObject({
    stage: 'charge',
    key: 'c2',
    record: orders[1],
    advice: expect.stringMatching(
      /^The record 2 of key 'c2' has been in charge for \d+ s, and the next commit waits/,
    ),
  });
});
