import { once } from 'node:events';
import { toMqtt } from 'rx-sluice/mqtt';
import { expect, test } from 'vitest';
import { eventually } from '../../../support/exact.js';
import { upTo } from '../../../support/flow.js';
import { connectTo } from '../../../support/mqtt.js';
import { firstsOf, numbered, reading, runExample } from '../../../support/queues.js';
import { startProxy } from '../../../support/servers/proxy.js';
import { closing, open, ownServer, server, writer } from './rig.js';

test.each([4, 5])(
  'a relay loses nothing and keeps the order through a restart and a cut, with version %i',
  async (protocolVersion) => {
    const at = await ownServer();
    const [from, to] = [await open(numbered(600), { at }), await open([], { at })];
    const proxy = closing(await startProxy(at), (one) => one.stop());
    const sink = toMqtt(await writer(proxy, { protocolVersion }), {
      topic: `${to.name}/out`,
      allowDrops: protocolVersion === 4,
    });
    const faults = [() => at.restart(), proxy.cut];
    const { run, seen } = reading(
      from.source({ batchSize: 5 }, from.client({ protocolVersion }, proxy)).pipe(sink),
      ([{ id }]) => (id > 500 - 200 * faults.length ? faults.shift()?.() : undefined),
    );
    await eventually(() => firstsOf(seen).length).toBe(600);
    await run.drain();
    expect(faults).toEqual([]);
    expect(firstsOf((await to.received()).map(({ payload }) => JSON.parse(payload)))).toEqual(
      upTo(600),
    );
  },
);

test('the example raises alarms', async () => {
  const [meters, alarms] = [
    await connectTo(server, { clientId: 'alarms', clean: false, protocolVersion: 4 }),
    await writer(),
  ];
  await meters.subscribeAsync('meters/+', { qos: 1 });
  await meters.endAsync();
  await alarms.subscribeAsync('alarms/#');
  for (const watts of [100, 4000])
    await alarms.publishAsync('meters/7', JSON.stringify({ watts }), { qos: 1 });
  const alarm = once(alarms, 'message');
  await runExample(
    'docs/examples/mqtt/alarms.ts',
    { MQTT_URL: `mqtt://${server.host}:${server.port}` },
    () => alarm,
  );
  expect((await alarm).slice(0, 2).map(String)).toEqual(['alarms/7', '{"meter":"7","watts":4000}']);
});
