import { readEventHub } from 'rx-sluice/event-hubs';
import { expect, it, onTestFinished } from 'vitest';
import { guardLinks } from '../../../../lib/systems/event-hubs/internals.js';
import { clientOf, MemoryStore } from '../../../support/event-hubs/client.js';
import { connectionStringFor, startHub } from '../../../support/event-hubs/hub.js';
import { startProxy } from '../../../support/servers/proxy.js';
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

it('replaces a connection that goes silent', async () => {
  const hub = await startHub([[1]]);
  const proxy = await startProxy(hub);
  const client = clientOf(
    { connectionString: connectionStringFor(proxy.port) },
    new MemoryStore(),
    {
      retryOptions: { maxRetries: 0, timeoutInMs: 900 },
    },
  );
  onTestFinished(hub.stop);
  onTestFinished(proxy.stop);
  onTestFinished(() => client.close());
  const options = { batchSize: 1, pollMs: 50, decode: ({ body }) => body };
  const reading = tally(readEventHub(client, options));
  await reading.reach(1);
  proxy.freeze();
  hub.add(0, 2);
  await reading.reach(2);
  expect(reading.records()).toEqual([1, 2]);
});

it('refuses a version of the SDK that lacks them', () => {
  expect(() => guardLinks({}, {})).toThrow('is not supported. Install version');
});
