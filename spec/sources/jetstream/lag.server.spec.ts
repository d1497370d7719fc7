import { readJetStream } from 'rx-sluice/nats';
import { expect, it, onTestFinished } from 'vitest';
import { exported } from '../../lib/apps/monitor/support.js';
import { deferred, upTo } from '../../support/flow.js';
import { openStream } from '../../support/nats.js';
import { startNats } from '../../support/servers/index.js';
import { tally } from '../../support/tally.js';

it("is the consumer's undelivered messages, falls to 0, and is exported", async () => {
  const server = await startNats();
  onTestFinished(() => server.stop());
  const { consumer, close } = await openStream(server, upTo(300), {});
  onTestFinished(close);
  const written = deferred();
  const { run } = tally(readJetStream(consumer, { batchSize: 10 }), () => written.promise);
  const lag = () => run.stats().stages[0].lag;
  const scraped = await exported(run, 'sluice_stage_lag');
  const patiently = { timeout: 200_000 };

  const lagAndHeld = async () => lag() + (await consumer.info()).num_ack_pending;
  await expect.poll(() => run.stats().stages[1].active, patiently).toBe(1);
  await expect.poll(lagAndHeld, patiently).toBe(300);
  const scrapedAndHeld = async () => (await scraped()) + (await consumer.info()).num_ack_pending;
  await expect.poll(scrapedAndHeld, patiently).toBe(300);
  expect(lag()).toBeGreaterThan(200);
  written.resolve();
  await expect.poll(lag, patiently).toBe(0);
  expect(await scraped()).toBe(0);
  await run.drain();
});
