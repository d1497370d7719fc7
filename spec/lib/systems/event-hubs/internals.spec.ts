import { readEventHub } from 'rx-sluice/event-hubs';
import { expect, it, onTestFinished } from 'vitest';
import { guardLink } from '../../../../lib/systems/event-hubs/internals.js';
import { clientOf, MemoryStore } from '../../../support/event-hubs/client.js';
import { startHub } from '../../../support/event-hubs/hub.js';
import { tally } from '../../../support/tally.js';

it("finds and mends a partition's link among the SDK's private fields", async () => {
  const hub = await startHub([[1]]);
  onTestFinished(hub.stop);
  const client = clientOf(hub, new MemoryStore());
  onTestFinished(() => client.close());
  const reading = tally(readEventHub(client, { batchSize: 1 }));
  await reading.reach(1);
  const mended = [];
  client._context.connection._connection.each_receiver((link) => {
    if (Object.hasOwn(link, 'add_credit')) mended.push(link.credit);
  });
  expect(mended, "The SDK's links have changed: mend internals.ts.").toEqual([expect.any(Number)]);
  await reading.run.drain();
});

it('refuses a version of the SDK that lacks them', () => {
  expect(() => guardLink({}, '0', () => undefined)).toThrow('is not supported. Install version');
});
