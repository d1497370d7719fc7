import { pull, run } from 'rx-sluice';
import { toMqtt } from 'rx-sluice/mqtt';
import { describe, expect, test } from 'vitest';
import { numbered, rejectsOf } from '../../../support/queues.js';
import { startProxy } from '../../../support/servers/proxy.js';
import { expectTraceToPass } from '../../../support/tracing.js';
import { open, server, writer } from './rig.js';

describe('toMqtt', () => {
  test('passes a trace on to a reader', async () => {
    const { name, source } = await open();
    await expectTraceToPass(toMqtt(await writer(), { topic: `${name}/in` }), source());
  });

  test('takes a message with no subscriber for lost, unless that is allowed or it is retained', async () => {
    const [{ name }, client] = [await open(), await writer()];
    const write = (options) =>
      rejectsOf([numbered(3)], (more) => toMqtt(client, { ...more, ...options }));
    const lone = `lone-${name}`;
    await expect(write({ topic: lone })).rejects.toThrow(/has no subscriber.*allowDrops: true/);
    expect(await write({ topic: ({ id }) => (id === 1 ? lone : `${name}/in`) })).toEqual([
      [1, expect.stringContaining(`${lone} has no subscriber`)],
    ]);
    expect(await write({ topic: lone, allowDrops: true })).toEqual([]);
    expect(await write({ topic: `kept-${name}`, retain: true })).toEqual([]);
  });

  test('rejects each bad record alone, and keeps the rest in order', async () => {
    const { name, received } = await open();
    const client = await writer();
    const records = [
      { id: 0 },
      { id: 1, to: `${name}/+` },
      { id: 2, to: `${name}/\u0001` },
      { id: 3, text: 'x'.repeat(200_000) },
      { id: 4, to: 'secret/a' },
      { id: 5, user: { n: 5 } },
      { id: 6, user: { n: 'six' } },
      { id: 7, user: {} },
    ];
    const topic = ({ to = `${name}/out` }) => to;
    const properties = ({ user }) => ({ userProperties: user });
    const rejects = await rejectsOf([records], (options) =>
      toMqtt(client, { ...options, topic, properties }),
    );
    expect(Object.fromEntries(rejects)).toEqual({
      1: expect.stringContaining("a record's topic"),
      2: expect.stringContaining("a record's topic"),
      3: expect.stringContaining('Maximum Packet Size'),
      4: expect.stringContaining('the topic secret/a: Publish error: Not authorized'),
      5: expect.stringContaining('userProperties'),
    });
    const stored = await received();
    expect(
      stored.map(({ payload, qos, properties }) => [
        JSON.parse(payload).id,
        qos,
        properties?.userProperties?.n,
      ]),
    ).toEqual([
      [0, 1, undefined],
      [6, 1, 'six'],
      [7, 1, undefined],
    ]);
  });

  test('fails the run, and blames no record, if it may not publish to its one topic', async () => {
    const client = await writer();
    const make = (options) => toMqtt(client, { ...options, topic: 'secret/a' });
    await expect(rejectsOf([numbered(2)], make)).rejects.toThrow('Not authorized');
  });

  test('gives up after its attempts, and fails at once for a client that is ended', async () => {
    const proxy = await startProxy(server);
    const client = await writer(proxy);
    await proxy.stop();
    const write = (retry) => run(pull([numbered(1)]).pipe(toMqtt(client, { topic: 'a', retry })));
    await expect(write({ attempts: 2 })).rejects.toThrow(/ECONN|not connected/);
    await client.endAsync(true);
    await expect(write({})).rejects.toThrow('the client has been ended');
  });
});
