import { discard, start } from 'rx-sluice';
import { expect, it } from 'vitest';
import { silentLog } from '../../../../lib/base/log.js';
import { useBlockingClock } from '../../../support/blocking-clock.js';
import { upTo } from '../../../support/flow.js';
import { finished, isRight, planted } from '../../../support/planted.js';

const FIRST_SEED = Number(process.env.SEED ?? 1000);

async function finishedInASecond(handle, clock) {
  const before = finished(handle);
  await clock.pass(1000);
  return finished(handle) - before;
}

it('names the planted cause in 95% of 108 random pipelines, and its settings speed them up', async () => {
  const clock = useBlockingClock();
  const [missed, gains] = [[], []];
  for (const seed of upTo(108).map((at) => FIRST_SEED + at)) {
    const plant = planted(seed, clock);
    const handle = start(plant.pipeline.pipe(discard()), { ...plant.options, log: silentLog });
    await clock.pass(600);
    const before = await finishedInASecond(handle, clock);
    const found = handle.diagnose();
    if (!isRight(found, plant))
      missed.push(`${seed}, ${plant.cause} in ${plant.stage}: ${found.advice}`);
    if (found.cause === 'saturated' && found.settings) {
      handle.tune(found.stage, found.settings);
      gains.push((await finishedInASecond(handle, clock)) / before);
    }
    handle.abort();
  }
  expect(missed.length, missed.join('\n')).toBeLessThanOrEqual(5);
  expect(gains.length).toBeGreaterThan(5);
  expect(Math.min(...gains)).toBeGreaterThan(1.1);
});
