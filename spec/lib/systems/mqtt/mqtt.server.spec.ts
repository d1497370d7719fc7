import { once } from 'node:events';
import { writeFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defer, retry } from 'rxjs';
import { parallel, pull, run, unbatch } from 'rx-sluice';
import { readMqtt, toMqtt } from 'rx-sluice/mqtt';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { counted, countsIn, embedded, eventually } from '../../../support/exact.js';
import { meddle, started, totalIn } from '../../../support/exact.js';
import { deferred, upTo } from '../../../support/flow.js';
import { prepareJob, runJob } from '../../../support/jobs.js';
import { connectTo, openSession, parse, tapOn } from '../../../support/mqtt.js';
import { expectExactCounts, firstsOf, idsOf, numbered } from '../../../support/queues.js';
import { reading, rejectsOf, runExample } from '../../../support/queues.js';
import { startMosquitto } from '../../../support/servers/brokers.js';
import { startProxy } from '../../../support/servers/proxy.js';
import { dataFolder, deadLetter, jmespath, linesIn } from '../../apps/job/blocks/shared/helpers.js';
import {
  exactRecord,
  exactRecordAgain,
  startEndless,
  use,
} from '../../apps/job/blocks/shared/helpers.js';
import { expectTraceToPass } from '../../../support/tracing.js';

let server;
let dir;
beforeAll(async () => {
  dir = mkdtempSync(join(tmpdir(), 'rx-sluice-acl-'));
  writeFileSync(join(dir, 'acl'), 'topic deny secret/#\ntopic readwrite #\n');
  server = await startMosquitto(['max_packet_size 200000', `acl_file ${join(dir, 'acl')}`]);
});
afterAll(async () => {
  await server.stop();
  rmSync(dir, { recursive: true });
});

const closing = (thing, close) => (onTestFinished(() => close(thing)), thing);
const ownServer = async (settings) => closing(await startMosquitto(settings), (one) => one.stop());
const writer = async (place = server, options = {}) =>
  closing(await connectTo(place, options), (client) => client.endAsync(true));

async function open(records = [], { name = undefined, at = server } = {}) {
  const session = closing(await openSession(at, records, name), (one) => one.close());
  const source = (options = {}, client = session.client()) =>
    readMqtt(client, { topic: session.topic, decode: parse, flushMs: 10, ...options });
  return { ...session, source };
}

describe('readMqtt', () => {
  test.each([4, 5])(
    'gives what a session has kept, with MQTT version %i',
    async (protocolVersion) => {
      const { source, client, received } = await open(numbered(500));
      // With no timer, only knowing that the broker waits lets a batch leave.
      const { run, seen } = reading(source({ flushMs: null }, client({ protocolVersion })));
      await eventually(() => idsOf(seen)).toEqual(upTo(500));
      await run.drain();
      expect(await received()).toEqual([]);
    },
  );

  test('gives plain messages, and a retained one only to a new subscription', async () => {
    const { name, source, publisher } = await open();
    const properties = { contentType: 'x/y', userProperties: { a: '1', b: ['2', '3'] } };
    const [topic, data] = [`kept-${name}`, Buffer.from([0, 255])];
    await publisher.publishAsync(topic, data, { qos: 1, retain: true, properties });
    const first = reading(source({ topic, decode: undefined }));
    await eventually(() => first.seen).toEqual([
      { topic, data, properties, qos: 1, retained: true, redelivered: false },
    ]);
    await first.run.drain();
    const client = (await open([], { name })).client();
    const subscribed = new Promise((resolve) =>
      client.on('packetreceive', ({ cmd }) => cmd === 'suback' && resolve()),
    );
    const second = reading(source({ topic, decode: ({ data }) => String(data) }, client));
    await subscribed;
    await publisher.publishAsync(topic, 'new', { qos: 1 });
    await eventually(() => second.seen).toEqual(['new']);
  });

  test('acknowledges in the order of arrival, and nothing past an unfinished message', async () => {
    const { source, client } = await open(numbered(10));
    const tap = closing(await tapOn(server), (one) => one.stop());
    const [hold, finished] = [deferred(), []];
    const work = async ({ id }) => finished.push(await (id === 3 ? hold.promise : id));
    started(
      source({ batchSize: 1 }, client({}, tap)).pipe(
        unbatch(),
        parallel(work, { concurrency: 10 }),
      ),
    );
    await eventually(() => [finished.length, tap.acknowledged]).toEqual([9, [0, 1, 2]]);
    hold.resolve(3);
    await eventually(() => tap.acknowledged).toEqual(upTo(10));
  });

  test('stops reading a flood while it is paused, and keeps its connection alive', async () => {
    const { source, client, add } = await open();
    const reader = client({ keepalive: 6 });
    const counts = { connect: 0, publish: 0, pingreq: 0 };
    for (const event of ['packetsend', 'packetreceive'])
      reader.on(event, ({ cmd }) => counts[cmd]++);
    const hold = deferred();
    const { seen, logs } = reading(source({}, reader), () => hold.promise);
    await once(reader, 'connect');
    // No window holds back messages of QoS 0.
    await add(numbered(800, 0, { text: 'x'.repeat(100_000) }), { qos: 0 });
    const pings = counts.pingreq;
    // Twice the keepalive, in which no answer can be read.
    await expect.poll(() => counts.pingreq, { timeout: 120_000 }).toBeGreaterThan(pings + 6);
    expect(counts.publish).toBeLessThan(600);
    hold.resolve();
    await eventually(() => seen.length).toBe(800);
    expect(counts.connect).toBe(1);
    expect(logs).toEqual([expect.stringContaining('has QoS 0')]);
  });

  test('sends a message that cannot be decoded to onError, or fails with its place', async () => {
    const { name, source, publisher, add, received } = await open();
    await publisher.publishAsync(`${name}/bad`, '{', { qos: 1 });
    await add(numbered(1));
    await expect(reading(source()).run.done).rejects.toThrow(
      `readMqtt: a message of the topic '${name}/bad' cannot be decoded`,
    );
    const letters = [];
    const { run, seen } = reading(source({ onError: ({ value }) => letters.push(value) }));
    await eventually(() => seen).toEqual([{ id: 0 }]);
    await run.drain();
    expect(letters).toMatchObject([{ topic: `${name}/bad`, redelivered: true }]);
    expect(await received()).toEqual([]);
  });

  test("takes no message of the session's earlier subscription for a record", async () => {
    const { name, source } = await open(numbered(1));
    await expect(reading(source({ topic: `other-${name}` })).run.done).rejects.toThrow(
      'still has an earlier subscription',
    );
  });

  test('under retry() gives again what a failure left unfinished', async () => {
    const { source } = await open(numbered(50));
    const [seen, made] = [[], source({ batchSize: 5 })];
    let failures = 2;
    const work = (record) =>
      record.id === 23 && failures-- > 0 ? Promise.reject(new Error('no')) : seen.push(record);
    started(
      defer(() => made).pipe(
        unbatch(),
        parallel(work, { concurrency: 1, retry: { attempts: 1 } }),
        retry(),
      ),
    );
    await eventually(() => firstsOf(seen)).toEqual(upTo(50));
  });

  test('refuses a client that another run is reading', async () => {
    const made = (await open(numbered(1))).source();
    const { seen } = reading(made);
    await eventually(() => seen.length).toBe(1);
    await expect(reading(made).run.done).rejects.toThrow('the client is being read');
  });

  test('fails when its client is ended', async () => {
    const { source, client } = await open(numbered(1));
    const reader = client();
    const { run, seen } = reading(source({}, reader));
    await eventually(() => seen.length).toBe(1);
    reader.end(true);
    await expect(run.done).rejects.toThrow('the client has been ended');
  });

  test('fails when another client takes its session', async () => {
    const { source } = await open(numbered(1));
    const first = reading(source());
    await eventually(() => first.seen.length).toBe(1);
    const second = reading(source());
    await expect(Promise.race([first.run.done, second.run.done])).rejects.toThrow(
      'Give each reader an id of its own',
    );
  });

  test.each([
    ['max_qos 0', 'only at QoS 0'],
    ['allow_anonymous false', 'Not authorized'],
  ])('fails on a broker with %s', async (setting, message) => {
    const { source, client } = await open();
    const made = source({}, client({}, await ownServer([setting])));
    await expect(reading(made).run.done).rejects.toThrow(message);
  });

  test('fails when the broker has forgotten its session', async () => {
    const at = await ownServer(['persistence false']);
    const { run, seen } = reading((await open(numbered(1), { at })).source());
    await eventually(() => seen.length).toBe(1);
    await at.restart();
    await expect(run.done).rejects.toThrow(/has forgotten the session.*set ifOutOfRange/);
  });

  test('may subscribe again, and say so, when the broker has forgotten its session', async () => {
    const at = await ownServer(['persistence false']);
    const { name, source } = await open(numbered(1), { at });
    const { seen, logs } = reading(source({ ifOutOfRange: 'earliest' }));
    await eventually(() => seen.length).toBe(1);
    await at.restart();
    await (await writer(at)).publishAsync(`${name}/in`, '{"id":1}', { qos: 1, retain: true });
    await eventually(() => idsOf(seen)).toEqual([0, 1]);
    expect(logs).toContainEqual(expect.stringContaining(`has forgotten the session '${name}'`));
  });

  test('says so too if the session is lost before its subscription is answered', async () => {
    const at = await ownServer(['persistence false']);
    const { source, client } = await open(numbered(1), { at });
    const reader = client();
    // The answer comes after all that the session has kept, which may take any time.
    vi.spyOn(reader, 'subscribe').mockImplementationOnce(() => reader);
    const { seen, logs } = reading(source({ ifOutOfRange: 'earliest' }, reader));
    await eventually(() => seen.length).toBe(1);
    await at.restart();
    await eventually(() => logs).toContainEqual(expect.stringContaining('has forgotten'));
  });

  test('fails when a full queue has dropped messages, or says how many', async () => {
    const at = await ownServer(['max_queued_messages 1000']);
    const strict = await open(numbered(1100), { at });
    const failing = reading(strict.source());
    await eventually(() => failing.seen.length).toBeGreaterThan(600);
    await strict.add(numbered(1, 1100));
    await expect(failing.run.done).rejects.toThrow(/dropped \d+ messages.*set ifOutOfRange/);

    const { source, add } = await open(numbered(1100), { at });
    const { seen, logs } = reading(source({ ifOutOfRange: 'earliest' }));
    await eventually(() => seen.length).toBeGreaterThan(600);
    await add(numbered(1, 1100));
    await eventually(() => seen.at(-1)).toEqual({ id: 1100 });
    expect(logs).toEqual([expect.stringContaining(`dropped ${1101 - seen.length} messages`)]);
  });

  test('with a store needs an id, and then counts each record once through a rollback', async () => {
    const [{ source, add }, db] = [await open(numbered(30)), await embedded()];
    await expect(started(counted(source(), countsIn(db))).done).rejects.toThrow(
      'Give it an id(record)',
    );
    started(counted(source({ id: ({ id }) => id }), countsIn(db)));
    await eventually(() => totalIn(db)).toBe(30);
    await meddle(db);
    await add(numbered(40, 20));
    await eventually(() => totalIn(db)).toBe(1060);
  });

  test('with a store counts exactly through kills', async () => {
    const { name, add } = await open();
    await expectExactCounts({ port: server.port, session: name }, add);
  });
});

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

describe('in a job', () => {
  const connections = () => ({ bus: { type: 'mqtt', host: server.host, port: server.port } });
  const input = ({ name, topic }, options = {}) =>
    use('mqtt.read', { connection: 'bus', topic, client_id: name, flush_ms: 5, ...options });

  test('every value is kept, and a bad topic or message is rejected alone', async () => {
    const session = await open([7]);
    const to = `${session.name}/out`;
    const steps = [use('mqtt.write', { connection: 'bus', topic: jmespath('to') })];
    const options = { connections: connections(), files: dataFolder };
    const wrote = await runJob(
      { steps, ...deadLetter },
      { ...options, input: [{ to: '#' }, { ...exactRecord, to }] },
    );
    expect(linesIn(wrote, 'dead.jsonl')).toMatchObject([{ value: '{"to":"#"}' }]);
    const read = await startEndless(
      { input: input(session, { topic_field: 'from' }), ...deadLetter },
      options,
    );
    await eventually(() => read.written).toEqual([{ ...exactRecordAgain, to, from: to }]);
    await read.run.drain();
    expect(JSON.parse(linesIn(read, 'dead.jsonl')[0].value)).toEqual({
      topic: `${session.name}/in`,
      text: '7',
    });
    expect(await session.received()).toEqual([]);
  });

  test('a drop is accepted only with allow_drops', async () => {
    const write = (version, more) =>
      runJob(
        { steps: [use('mqtt.write', { connection: 'bus', topic: 'nobody', ...more })] },
        { connections: { bus: { ...connections().bus, version } }, input: [{}] },
      );
    await expect(write(4)).rejects.toThrow('Use version 5, or set allow_drops: true');
    await expect(write(5)).rejects.toThrow('To accept that, set allow_drops: true');
    await write(4, { allow_drops: true });
  });

  test('a store goes by id', async () => {
    const session = await open([
      { n: 1, k: 'a' },
      { n: 1, k: 'b' },
      { n: 2, k: 'c' },
    ]);
    const job = {
      input: input(session, { id: jmespath('n') }),
      steps: [use('dedupe', { key: 'k', ttl_ms: 3_600_000 })],
    };
    const { written } = await startEndless(job, { connections: connections() });
    await eventually(() => written.map(({ k }) => k)).toEqual(['a', 'c']);
  });

  test('a preview shows what is retained, and leaves the session as it was', async () => {
    const session = await open();
    await session.add(numbered(1), { qos: 1, retain: true });
    const { job } = await prepareJob(
      { input: input(session, { batch_size: 1 }) },
      { connections: connections() },
    );
    expect((await job.preview())[0].records).toEqual([{ id: 0 }]);
    expect(await session.received()).toMatchObject([{ dup: false }]);
  });

  test('a broker that refuses the job is named, but not the password', async () => {
    const { host, port } = await ownServer(['allow_anonymous false']);
    const bus = { type: 'mqtt', host, port, user: 'me', password: 's3cret' };
    const job = { input: input({ name: 'a', topic: 'a' }) };
    const { message } = await runJob(job, { connections: { bus } }).catch((error) => error);
    expect(message).toContain(`Cannot connect to 'bus' at ${host}:${port}: Connection refused`);
    expect(message).not.toContain('s3cret');
  });
});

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
