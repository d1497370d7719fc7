import { connect } from 'amqplib';
import { parallel, pull, run, sink, unbatch } from 'rx-sluice';
import { readAmqp, toAmqp } from 'rx-sluice/amqp';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { connectTo, openQueue, parse, tapOn } from '../../../support/amqp.js';
import { counted, countsIn, embedded, eventually } from '../../../support/exact.js';
import { meddle, started, totalIn, windowed } from '../../../support/exact.js';
import { deferred, sorted, stageOf, upTo } from '../../../support/flow.js';
import { prepareJob, runJob } from '../../../support/jobs.js';
import { expectExactCounts, firstsOf, idsOf, noting, numbered } from '../../../support/queues.js';
import { reading, rejectsOf, runExample } from '../../../support/queues.js';
import { startRabbitMq } from '../../../support/servers/brokers.js';
import { startProxy } from '../../../support/servers/proxy.js';
import {
  dataFolder,
  deadLetter,
  jmespath,
  linesIn,
  showId,
} from '../../apps/job/blocks/shared/helpers.js';
import {
  exactRecord,
  exactRecordAgain,
  startEndless,
  use,
} from '../../apps/job/blocks/shared/helpers.js';
import { expectTraceToPass } from '../../../support/tracing.js';

let server;
beforeAll(async () => {
  server = await startRabbitMq(['max_message_size = 2000000']);
});
afterAll(() => server.stop());

const ofType = (type) => ({ arguments: { 'x-queue-type': type } });
const closing = (thing, close) => (onTestFinished(() => close(thing)), thing);
const connectionTo = async (place, options) =>
  closing(await connectTo(place, options), (one) => one.close());
const recordsIn = (messages) => messages.map(({ content }) => JSON.parse(content));

async function open(records = [], options = {}) {
  const opened = closing(await openQueue(server, records, options), (one) => one.close());
  const source = (more = {}, connection = opened.connection) =>
    readAmqp(connection, { queue: opened.queue, decode: parse, flushMs: 10, ...more });
  return { ...opened, source };
}

async function tapped() {
  const tap = closing(await tapOn(server), (one) => one.stop());
  return { ...tap, connection: await connectionTo(tap) };
}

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

describe('readAmqp with a store', () => {
  test("counts each message id once, through a publisher's repeats and a rollback", async () => {
    const [{ source, add }, db] = [await open(numbered(30)), await embedded()];
    started(counted(source(), countsIn(db)));
    await eventually(() => totalIn(db)).toBe(30);
    await meddle(db);
    await add(numbered(40, 20));
    await eventually(() => totalIn(db)).toBe(1060);
  });

  test('counts other data under an id that was used before', async () => {
    const [{ source, add }, db] = [await open(), await embedded()];
    await add([{ n: 1 }, { n: 1 }, { n: 2 }], { messageId: 'same' });
    const seen = [];
    started(counted(source(), countsIn(db), ({ n }) => seen.push(n)));
    await eventually(() => sorted(seen)).toEqual([1, 2]);
  });

  test('fails on a message with no id, unless it is given one', async () => {
    const [{ source }, db] = [await open([{ n: 1 }, { n: 1 }, { n: 2 }]), await embedded()];
    const refused = started(counted(source({ onError: 'skip' }), countsIn(db)));
    await expect(refused.done).rejects.toThrow('has no messageId');
    const seen = [];
    started(counted(source({ id: ({ n }) => n }), countsIn(db), ({ n }) => seen.push(n)));
    await eventually(() => sorted(seen)).toEqual([1, 2]);
  });

  test('closes no window while another reader may hold older records', async () => {
    const [{ queue, source, add, connection }, db] = [await open(numbered(2)), await embedded()];
    const other = await connection.createChannel();
    await other.prefetch(2);
    const held = [];
    await other.consume(queue, (message) => held.push(message));
    await eventually(() => held.length).toBe(2);
    await add([{ id: 25 }]);
    const { windows, late, seen, run } = windowed(source({ decode: (one) => parse(one).id }), db);
    await eventually(() => [seen, run.stats().commits.count > 0]).toEqual([[25], true]);
    await other.close();
    await eventually(() => sorted(seen)).toEqual([0, 1, 25]);
    await add([{ id: 26 }]);
    await eventually(() => windows).toEqual([[0, 2]]);
    expect(late).toEqual([]);
  });

  test('counts exactly through kills', async () => {
    const { queue, add } = await open();
    await expectExactCounts({ port: server.port, queue }, add);
  });
});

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

describe('in a job', () => {
  const connections = (more = {}) => ({
    bus: { type: 'amqp', host: server.host, port: server.port, ...more },
  });
  const input = (queue, options = {}) =>
    use('amqp.read', { connection: 'bus', queue, flush_ms: 5, ...options });

  test('every value is kept, and a bad route or message is rejected alone', async () => {
    const { queue, info } = await open([7]);
    const routing = { exchange: '', routing_key: jmespath('to'), message_id: jmespath('to') };
    const steps = [use('amqp.write', { connection: 'bus', ...routing })];
    const options = { connections: connections(), files: dataFolder };
    const records = [{ to: 'nowhere' }, { ...exactRecord, to: queue }];
    const wrote = await runJob({ steps, ...deadLetter }, { ...options, input: records });
    expect(linesIn(wrote, 'dead.jsonl')).toMatchObject([{ value: '{"to":"nowhere"}' }]);
    const read = await startEndless({ input: input(queue), ...deadLetter }, options);
    await eventually(() => read.written).toEqual([{ ...exactRecordAgain, to: queue }]);
    await read.run.drain();
    expect(JSON.parse(linesIn(read, 'dead.jsonl')[0].value)).toEqual({
      queue,
      routing_key: queue,
      text: '7',
    });
    expect(await info()).toMatchObject({ messageCount: 0 });
  });

  test('a preview needs leave, and hands back what it has shown', async () => {
    const { queue, info } = await open(numbered(2));
    async function previewOf(options) {
      const job = { input: input(queue, options), steps: [showId] };
      return (await prepareJob(job, { connections: connections() })).job.preview();
    }
    await expect(previewOf({})).rejects.toThrow('Set allow_preview: true');
    expect((await previewOf({ allow_preview: true }))[1].records).toMatchObject([
      { id: '0' },
      { id: '1' },
    ]);
    await eventually(info).toMatchObject({ messageCount: 2 });
  });

  test.each([
    [{ input: input('nowhere') }, "There is no queue 'nowhere'"],
    [
      { steps: [use('amqp.write', { connection: 'bus', exchange: 'no' })] },
      "There is no exchange 'no'",
    ],
    [{ steps: [use('amqp.write', { connection: 'bus' })] }, 'Give either queue, or exchange'],
  ])('refuses %j', async (job, message) => {
    await expect(runJob(job, { connections: connections() })).rejects.toThrow(message);
  });

  test('a server that refuses the job is named, but not the password', async () => {
    const options = { connections: connections({ user: 'me', password: 's3cret' }) };
    const { message } = await runJob({ input: input('a') }, options).catch((error) => error);
    expect(message).toMatch(`Cannot connect to 'bus' at ${server.host}:${server.port}: Handshake`);
    expect(message).not.toContain('s3cret');
  });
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
