import { expect, it } from 'vitest';
import { deferred, upTo } from '../../support/flow.js';
import { tally } from '../../support/tally.js';
import { eventually, setUp } from './setup.js';

it('is the events past those handed over, and grows while the pipeline is stuck', async () => {
  const { read, hub } = await setUp([upTo(200)]);
  const written = deferred();
  const { run } = tally(read({ batchSize: 1, maxBatchSize: 1 }), () => written.promise);
  const source = () => run.stats().stages[0];
  // One more event is on offer than the source has taken.
  const all = () => source().lag + source().received + 1;

  await eventually(() => source().blocked).toBeGreaterThan(0);
  await eventually(all).toBe(200);
  hub.add(0, ...upTo(50));
  await eventually(all).toBe(250);
  written.resolve();
  await eventually(() => source().lag).toBe(0);
  expect(source().received).toBe(250);
});
