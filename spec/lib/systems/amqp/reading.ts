import { connect } from 'amqplib';
import { parallel, pull, run, sink, unbatch } from 'rx-sluice';
import { toAmqp } from 'rx-sluice/amqp';
import { describe, expect, test } from 'vitest';
import { parse } from '../../../support/amqp.js';
import { eventually, started } from '../../../support/exact.js';
import { deferred, sorted, stageOf, upTo } from '../../../support/flow.js';
import { firstsOf, idsOf, noting, numbered, reading } from '../../../support/queues.js';
import { startProxy } from '../../../support/servers/proxy.js';
import { closing, connectionTo, ofType, open, recordsIn, server, tapped } from './rig.js';

describe('readAmqp', () => {
  test.each([
    ['a classic queue', {}],
    ['a quorum queue', ofType('quorum')],
    ['a queue that goes with its last consumer', { autoDelete: true }],
  ])('keeps the order of %s while its prefetch grows', async (_, options) => {
    const { source } = await open(numbered(5000), options);
    const sizes = [];
    const { seen } = reading(source(), (batch) => sizes.push(batch.length));
    await eventually(() => seen.length).toBe(5000);
    expect(idsOf(seen)).toEqual(upTo(5000));
    expect(Math.max(...sizes)).toBeGreaterThan(8);
  });

  test('holds no more than a fixed prefetch, lets batches leave at that, and tells its lag', async () => {
    const { source } = await open(numbered(100));
    const [{ connection, sent }, hold] = [await tapped(), deferred()];
    const { run, seen } = reading(
      source({ prefetch: 10, flushMs: null }, connection),
      () => hold.promise,
    );
    const lag = () => stageOf(run.stats(), 'readAmqp').lag;
    await eventually(() => lag() >= 90 && lag() < 100).toBe(true);
    await eventually(() => sent.size).toBe(10);
    hold.resolve();
    await eventually(() => idsOf(seen)).toEqual(upTo(100));
    await eventually(lag).toBe(0);
  });

  test('acknowledges what is finished beside a message that is not', async () => {
    const { source, take } = await open(numbered(30));
    const { connection, acknowledged } = await tapped();
    const work = ({ id }) => (id === 3 ? new Promise(() => undefined) : id);
    const run = started(
      source({ batchSize: 1 }, connection).pipe(unbatch(), parallel(work, { concurrency: 5 })),
    );
    await eventually(() => acknowledged.size).toBe(29);
    run.abort();
    const left = [];
    await eventually(async () => (left.push(...(await take())), recordsIn(left))).toEqual([
      { id: 3 },
    ]);
  });

  test('hands back a flood of large messages after small ones, and reads them in order', async () => {
    const { source, add, info } = await open();
    const hold = deferred();
    const decode = (message) => ({ id: parse(message).id, again: message.redelivered });
    // Until `decode` has made the first record, nothing is taken from what has arrived.
    const { seen } = reading(
      source({ prefetch: 500, decode: (message) => hold.promise.then(() => decode(message)) }),
    );
    await eventually(info).toMatchObject({ consumerCount: 1 });
    await add([{ id: 0 }, ...numbered(49, 1, { text: 'x'.repeat(1e6) })]);
    await eventually(info).toMatchObject({ consumerCount: 0 });
    hold.resolve();
    await eventually(() => idsOf(seen)).toEqual(upTo(50));
    expect(seen.slice(0, 30).filter(({ again }) => again)).toEqual([]);
  });

  test('uses no tag of a lost channel on the next', async () => {
    const { source, info } = await open(numbered(4));
    const proxy = closing(await startProxy(server), (one) => one.stop());
    const [first, again, begun, finished] = [deferred(), deferred(), [], []];
    const work = (message) => (
      begun.push(message),
      message.redelivered ? again.promise : first.promise
    );
    const made = source({ batchSize: 1, decode: undefined }, await connectionTo(proxy));
    const run = started(
      made.pipe(
        unbatch(),
        parallel(work, { concurrency: 8 }),
        sink((one) => finished.push(one)),
      ),
    );
    await eventually(() => begun.length).toBe(4);
    proxy.cut();
    await eventually(() => begun.length).toBe(8);
    first.resolve(1);
    await eventually(() => finished.length).toBe(4);
    run.abort();
    await eventually(info).toMatchObject({ messageCount: 4 });
  });

  test('lets no newer message overtake those that the server keeps for its lost connection', async () => {
    const { source } = await open(numbered(100));
    const proxy = closing(await startProxy(server), (one) => one.stop());
    const connection = await connectionTo(proxy);
    const socket = (await connection.createChannel()).connection.stream;
    const { seen, logs } = reading(source({ prefetch: 10, batchSize: 1 }, connection), () => {
      if (socket.destroyed) return;
      // Only the client learns that the link is gone.
      proxy.freeze();
      socket.destroy(new Error('lost'));
    });
    await eventually(() => logs).toContainEqual(expect.stringContaining('has yet to notice'));
    proxy.cut();
    await eventually(() => firstsOf(seen)).toEqual(upTo(100));
  });

  test('sends a message that cannot be decoded to onError, or fails with its place', async () => {
    const { queue, source, add, info } = await open();
    await add([Buffer.from('{')], { messageId: 'm1' });
    await add(numbered(1));
    await expect(reading(source()).run.done).rejects.toThrow(
      `readAmqp: the message 'm1' of the queue ${queue} cannot be decoded`,
    );
    await eventually(info).toMatchObject({ consumerCount: 0, messageCount: 2 });
    const letters = [];
    const { run, seen } = reading(source({ onError: ({ value }) => letters.push(value) }));
    await eventually(() => seen).toEqual([{ id: 0 }]);
    await run.drain();
    expect(letters).toMatchObject([
      { routingKey: queue, data: Buffer.from('{'), redelivered: true },
    ]);
    expect(await info()).toMatchObject({ messageCount: 0 });
  });

  test('loses no message of a quorum queue to more failed runs than it allows deliveries', async () => {
    const { queue, source, using, info } = await open([], ofType('quorum'));
    const headers = { big: { '!': 'long', value: 2n ** 60n + 1n } };
    await using(async (channel) => {
      await channel.bindQueue(queue, 'amq.direct', `to-${queue}`);
      for (const id of upTo(3)) {
        channel.publish('amq.direct', `to-${queue}`, Buffer.from(`${id}`), { headers });
      }
      await channel.waitForConfirms();
    });
    const { logs, log } = noting();
    const failing = source({ decode: undefined }).pipe(sink(() => Promise.reject(new Error('no'))));
    for (let runs = 0; runs < 23; runs++) {
      await expect(run(failing, { log })).rejects.toThrow('no');
      await eventually(async () => (await info()).messageCount).toBeGreaterThanOrEqual(3);
    }
    expect(logs).toContainEqual(expect.stringContaining('moved to the end of the queue'));
    const { seen } = reading(source({ decode: undefined }));
    await eventually(() => sorted([...new Set(seen.map(parse))])).toEqual(upTo(3));
    for (const { exchange, routingKey, properties } of seen) {
      expect([exchange, routingKey]).toEqual(['amq.direct', `to-${queue}`]);
      expect(properties.headers.big).toBe(2n ** 60n + 1n);
      expect(properties.headers).not.toHaveProperty('x-sluice-origin');
    }
  });

  test.each([
    ['is told to leave it', { deliveryLimit: null }, false],
    ['may not publish a copy', {}, true],
  ])('handles a message that is close to the limit, if it %s', async (_, options, isDenied) => {
    const { source, using, queue, info } = await open(numbered(1), ofType('quorum'));
    for (let count = 0; count < 19; count++) {
      await eventually(info).toMatchObject({ messageCount: 1 });
      await using((channel) => channel.get(queue));
    }
    let place = server;
    if (isDenied) {
      await server.evaluate(`rabbit_auth_backend_internal:add_user(<<"r">>, <<"r">>, <<"t">>),
        rabbit_auth_backend_internal:set_permissions(<<"r">>, <<"/">>, <<".*">>, <<"^$">>, <<".*">>, <<"t">>).`);
      place = { host: `r:r@${server.host}`, port: server.port };
    }
    const decode = ({ properties }) => properties.headers['x-delivery-count'];
    const { seen, logs } = reading(source({ ...options, decode }, await connectionTo(place)));
    await eventually(() => seen).toEqual([19]);
    expect(logs.some((line) => line.includes('cannot be published again'))).toBe(isDenied);
  });

  test('keeps every digit of the integers in headers, wherever its frames are cut', async () => {
    const { queue, connection, source } = await open();
    const big = 2n ** 63n - 1n;
    const headers = {
      ...{ small: 5, float: 1e300, text: 'a\uFFFD', yes: true, none: null, big, 7: -big },
      ...{ at: { '!': 'timestamp', value: big }, deep: { list: ['a', 2n ** 53n + 1n, { big }] } },
      padding: 'x'.repeat(3000),
    };
    const properties = () => ({ headers, contentEncoding: 'identity' });
    await run(pull([numbered(200)]).pipe(toAmqp(connection, { queue, properties })));
    const { seen } = reading(source({ prefetch: 200, decode: (one) => one.properties.headers }));
    await eventually(() => seen.length).toBe(200);
    expect(seen).toEqual(seen.map(() => headers));
  });

  test('fails when the server cancels it, since its queue is deleted', async () => {
    const { queue, source, using } = await open(numbered(1));
    const { run, seen } = reading(source());
    await eventually(() => seen.length).toBe(1);
    await using((channel) => channel.deleteQueue(queue));
    await expect(run.done).rejects.toThrow(`readAmqp: there is no queue '${queue}' in vhost '/'`);
  });

  test('fails when its connection is closed', async () => {
    const { source } = await open(numbered(1));
    const connection = await connectionTo(server);
    const { run, seen } = reading(source({}, connection));
    await eventually(() => seen.length).toBe(1);
    await connection.close();
    await expect(run.done).rejects.toThrow('the connection cannot be used');
  });

  test('refuses a stream, and a connection that would not recover', async () => {
    const { source, add, info } = await open([], ofType('stream'));
    const plain = closing(await connect(`amqp://${server.host}:${server.port}`), (one) =>
      one.close(),
    );
    expect(() => source({}, plain)).toThrow('{ recovery: true }');
    const { run } = reading(source());
    await eventually(async () => (await add(numbered(1)), await info(), run.stats().state)).toBe(
      'failed',
    );
    await expect(run.done).rejects.toThrow('is a stream');
  });
});
