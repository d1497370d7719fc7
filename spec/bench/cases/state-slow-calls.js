import { setTimeout as sleep } from 'node:timers/promises';
import { memoryState, pull, run, shard } from 'rx-sluice';
import { openSqlite, sqlState } from 'rx-sluice/sql';
import { emitted, perSecond } from '../measure.js';

const COUNT = 150_000;

let seed = 1;
const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
const records = Array.from({ length: COUNT }, (_, id) => ({
  id,
  key: random(10_000),
  ms: random(1000) === 0 ? 3000 : 1,
}));

export const title = '150,000 records at concurrency 16: 1 ms each, 1 in 1,000 3 s';
export const unit = 'records/s';
export const rounds = 1;

async function count({ ms }, { state }) {
  await sleep(ms);
  return (state.value = (state.value ?? 0) + 1);
}

const speedWith = (state) =>
  perSecond(COUNT, async () => {
    const source = pull(records, { ack: () => undefined, id: ({ id }) => id });
    return emitted(await run(source.pipe(shard(({ key }) => key, count, { state }))));
  });

export const contenders = {
  'with a store': () => speedWith(sqlState(openSqlite(':memory:'), 'counts')),
  without: () => speedWith(memoryState({ maxKeys: 10_000 })),
};

export const ratios = [{ of: 'with a store', to: 'without', atLeast: 0.8 }];
