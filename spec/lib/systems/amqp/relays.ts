import { toAmqp } from 'rx-sluice/amqp';
import { expect, test } from 'vitest';
import { eventually } from '../../../support/exact.js';
import { deferred, upTo } from '../../../support/flow.js';
import { firstsOf, numbered, reading, runExample } from '../../../support/queues.js';
import { ofType, open, server } from './rig.js';

test('a relay loses nothing and keeps the order when the server is killed', async () => {
  const [from, to] = [await open([], ofType('quorum')), await open([], ofType('quorum'))];
  await from.add(numbered(1000), { persistent: true });
  // RabbitMQ saves the names of quorum queues late, and one that it has not saved is empty after a kill.
  expect(await server.evaluate('dets:sync(ra_directory_reverse).')).toBe('ok\n');
  const [killing, restarted] = [deferred(), deferred()];
  const { run, seen } = reading(
    from.source({ batchSize: 20 }).pipe(toAmqp(to.connection, { queue: to.queue })),
    ([{ id }]) => id > 300 && (killing.resolve(), restarted.promise),
  );
  await killing.promise;
  await server.restart();
  restarted.resolve();
  await expect.poll(() => firstsOf(seen).length, { timeout: 120_000 }).toBe(1000);
  await run.drain();
  const relayed = reading(to.source());
  await eventually(() => firstsOf(relayed.seen)).toEqual(upTo(1000));
});

test('the example relays orders', async () => {
  const [from, to] = [await open(numbered(20)), await open()];
  const env = { AMQP_URL: `amqp://${server.host}:${server.port}`, FROM: from.queue, TO: to.queue };
  const relayed = () =>
    expect.poll(to.info, { timeout: 120_000 }).toMatchObject({ messageCount: 20 });
  await runExample('docs/examples/amqp/relay.ts', env, relayed);
  expect((await to.take()).map(({ properties }) => properties.messageId)).toEqual(
    upTo(20).map(String),
  );
  expect(await from.info()).toMatchObject({ messageCount: 0 });
});
