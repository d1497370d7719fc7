import { once } from 'node:events';
import { defer, retry } from 'rxjs';
import { parallel, unbatch } from 'rx-sluice';
import { describe, expect, test, vi } from 'vitest';
import {
  counted,
  countsIn,
  embedded,
  eventually,
  meddle,
  started,
  totalIn,
} from '../../../support/exact.js';
import { deferred, upTo } from '../../../support/flow.js';
import { tapOn } from '../../../support/mqtt.js';
import { expectExactCounts, firstsOf, idsOf, numbered, reading } from '../../../support/queues.js';
import { closing, open, ownServer, server, writer } from './rig.js';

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
