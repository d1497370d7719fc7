import { pull, run } from 'rx-sluice';
import { toAmqp } from 'rx-sluice/amqp';
import { describe, expect, test } from 'vitest';
import { eventually, started } from '../../../support/exact.js';
import { deferred, upTo } from '../../../support/flow.js';
import { firstsOf, idsOf, noting, numbered, reading, rejectsOf } from '../../../support/queues.js';
import { expectTraceToPass } from '../../../support/tracing.js';
import { exactRecord } from '../../apps/job/blocks/shared/helpers.js';
import { connectionTo, ofType, open, recordsIn, server } from './rig.js';

describe('toAmqp', () => {
  test('passes a trace on to a reader', async () => {
    const { connection, queue, source } = await open();
    await expectTraceToPass(toAmqp(connection, { queue }), source());
  });

  test('writes lasting messages with ids of their own, and keeps their properties', async () => {
    const { queue, connection, source } = await open();
    const headers = {
      n: 5n,
      text: 'é',
      bytes: new Uint8Array([0, 255]),
      nested: { list: [1.5, null] },
    };
    const properties = () => ({ headers, correlationId: 'c', priority: 3 });
    await run(pull([[exactRecord, exactRecord]]).pipe(toAmqp(connection, { queue, properties })));
    const { seen } = reading(source({ decode: undefined }));
    await eventually(() => seen.length).toBe(2);
    expect(seen[0].properties).toMatchObject({
      ...{ deliveryMode: 2, contentType: 'application/json', correlationId: 'c', priority: 3 },
      headers: { ...headers, n: 5, bytes: Buffer.from([0, 255]) },
    });
    expect(seen[0].properties.messageId).not.toBe(seen[1].properties.messageId);
  });

  test('rejects each bad record alone, among them one that no queue takes', async () => {
    const { queue, connection, using, take } = await open();
    await using((channel) => channel.bindQueue(queue, 'amq.direct', queue));
    const records = [
      { id: 0 },
      { id: 1, to: 'nowhere' },
      { id: 2, to: 'x'.repeat(256) },
      { id: 3, with: { expiration: 'soon' } },
      { id: 4, text: 'x'.repeat(2_000_000) },
      { id: 5, with: { headers: { at: new Date() } } },
      { id: 6, with: { priority: 256 } },
      { id: 7 },
    ];
    const routing = {
      exchange: 'amq.direct',
      routingKey: ({ to = queue }) => to,
      properties: (one) => one.with,
    };
    const rejects = await rejectsOf([records], (options) =>
      toAmqp(connection, { ...options, ...routing }),
    );
    expect(Object.fromEntries(rejects)).toEqual({
      1: "toAmqp: no queue is bound to the routing key 'nowhere' of the exchange 'amq.direct'.",
      2: expect.stringContaining("a record's routingKey"),
      3: expect.stringContaining('invalid expiration'),
      4: expect.stringContaining('is larger than'),
      5: expect.stringContaining('headers.at is an instance of Date'),
      6: expect.stringContaining('256'),
    });
    expect(firstsOf(recordsIn(await take()))).toEqual([0, 7]);
  });

  test.each([
    [{ queue: 'nowhere' }, "there is no queue 'nowhere'"],
    [{ exchange: 'nowhere' }, "there is no exchange 'nowhere'"],
    [{ exchange: 'amq.direct', routingKey: 'nowhere' }, 'no queue is bound'],
  ])('fails the run, and blames no record, for %j', async (place, message) => {
    const connection = await connectionTo(server);
    const make = (options) => toAmqp(connection, { ...options, ...place });
    await expect(rejectsOf([numbered(2)], make)).rejects.toThrow(message);
  });

  test("waits for a full queue, and stores each record once and in its key's order", async () => {
    const { queue, connection, source } = await open([], {
      maxLength: 5,
      overflow: 'reject-publish',
    });
    const key = ({ id }) => id % 10;
    const retry = { attempts: 10_000, delayMs: 1, maxDelayMs: 5 };
    const refused = deferred();
    const when = () => (refused.resolve(), true);
    const writing = run(
      pull([numbered(100)]).pipe(toAmqp(connection, { queue, key, retry: { ...retry, when } })),
    );
    await refused.promise;
    const { seen } = reading(source({ prefetch: 2 }));
    await writing;
    await eventually(() => seen.length).toBe(100);
    const byKey = (records) => idsOf(records.toSorted((a, b) => key(a) - key(b)));
    expect(byKey(seen)).toEqual(byKey(numbered(100)));
  });

  test('waits while the server blocks publishers, says so, and sends nothing twice', async () => {
    const { queue, take } = await open();
    const [connection, { logs, log }] = [await connectionTo(server), noting()];
    const alarm = '{resource_limit, memory, node()}';
    await server.evaluate(`rabbit_alarm:set_alarm({${alarm}, []}).`);
    const writing = run(pull([numbered(20)]).pipe(toAmqp(connection, { queue })), { log });
    try {
      await eventually(() => logs).toContainEqual(
        expect.stringContaining('blocks publishers: low on memory'),
      );
    } finally {
      await server.evaluate(`rabbit_alarm:clear_alarm(${alarm}).`);
    }
    await writing;
    expect(idsOf(recordsIn(await take()))).toEqual(upTo(20));
    expect(logs.at(-1)).toContain('toAmqp goes on');
  });
});

test('toAmqp says so when a queue confirms nothing, and goes on once it does', async () => {
  const { connection, queue, source } = await open([], ofType('quorum'));
  const process = `'%2F_${queue}'`;
  await server.evaluate(`sys:suspend(${process}).`);
  const errors = [];
  const writing = started(pull([numbered(3)]).pipe(toAmqp(connection, { queue })), {
    onEvent: ({ error }) => errors.push(error?.message),
  });
  await eventually(() => errors).toContain('RabbitMQ confirms nothing on this channel');
  await server.evaluate(`sys:resume(${process}).`);
  await writing.done;
  const { seen } = reading(source());
  await eventually(() => firstsOf(seen)).toEqual(upTo(3));
});
