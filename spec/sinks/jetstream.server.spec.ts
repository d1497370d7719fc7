import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { headers } from '@nats-io/transport-node';
import { jetstream } from '@nats-io/jetstream';
import { pull, run, TimeoutError } from 'rx-sluice';
import { readJetStream, toJetStream } from 'rx-sluice/nats';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { tracked, upTo } from '../support/flow.js';
import { openStream } from '../support/nats.js';
import { startNats } from '../support/servers/index.js';
import { startProxy } from '../support/servers/proxy.js';
import { HOST, startServer } from '../support/servers/server.js';
import { expectTraceToPass } from '../support/tracing.js';

let server;
beforeAll(async () => {
  server = await startNats();
});
afterAll(() => server.stop());

async function open(stream?, through = server) {
  const opened = await openStream(through, [], { stream });
  onTestFinished(opened.close);
  const stored = async () => (await opened.messages()).map((message) => message.json());
  return { ...opened, stored, subject: `${opened.name}.out` };
}

it('passes a trace on to a reader', async () => {
  const { js, subject, consumer } = await open();
  await expectTraceToPass(toJetStream(js, { subject }), readJetStream(consumer, { flushMs: 10 }));
});

it('takes the subject, id, data and headers from the record', async () => {
  const { js, name, messages } = await open();
  const sink = toJetStream(js, {
    subject: ({ town }) => `${name}.${town}`,
    messageId: ({ id }) => id,
    encode: ({ town }) => town,
    headers({ town }) {
      const made = headers();
      made.set('Town', town);
      return made;
    },
  });
  const records = [
    { id: 0, town: 'Malmö' },
    { id: 1n, town: 'Oslo' },
    { id: 0, town: 'Again' },
  ];
  await run(pull([records]).pipe(sink));
  const seen = (await messages()).map((m) => [m.subject, m.string(), m.header.get('Town')]);
  expect(seen).toEqual(['Malmö', 'Oslo'].map((town) => [`${name}.${town}`, town, town]));
});

it('names each record that cannot be stored, and stores the rest once, in order', async () => {
  const { js, name, subject, stored } = await open({ max_msg_size: 500 });
  const bad = [
    [{ pad: 'x'.repeat(600) }, /exceeds maximum/],
    [{ pad: 'x'.repeat(2 ** 20) }, /max_payload/],
    [{ to: 'elsewhere' }, /no stream takes the subject elsewhere/],
    ...['a b', 'a\r\nb', '*', '>', '', 'x'.repeat(5000)].map((word) => [
      { to: `${name}.${word}` },
      /a record's subject/,
    ]),
    [{ to: `$JS.API.STREAM.PURGE.${name}` }, /a record's subject/],
    [{ id: null }, /messageId/],
    [{ id: 'a\r\nb' }, /header/],
  ];
  const good = upTo(300).map((id) => ({ id }));
  const batch = good.toSpliced(245, 0, ...bad.map(([fields], at) => ({ id: -1 - at, ...fields })));
  const letters = [];
  const sink = toJetStream(js, {
    subject: ({ to = subject }) => to,
    messageId: ({ id }) => id,
    onError: (letter) => letters.push(letter),
  });
  await run(pull([batch]).pipe(sink));
  expect(await stored()).toEqual(good);
  expect(letters.map(({ value }) => value)).toEqual(batch.slice(245, 245 + bad.length));
  bad.forEach(([, says], at) => expect(letters[at].error.message).toMatch(says));
});

it('fails on a rejected record by default, and acknowledges nothing of its batch', async () => {
  const { js, subject } = await open();
  const { source, log } = tracked([[1, undefined]]);
  const error = await run(source.pipe(toJetStream(js, { subject }))).catch((failure) => failure);
  expect([error.name, [...error.rejected.keys()], log.acked]).toEqual([
    'PartialWriteError',
    [1],
    [],
  ]);
});

it('never skips records for a missing or full stream', async () => {
  const { js, subject } = await open({ max_msgs: 1, discard: 'new' });
  const options = { onError: 'skip', retry: { attempts: 2, delayMs: 1 } };
  const write = (to) => run(pull([[1, 2]]).pipe(toJetStream(js, { ...options, subject: to })));
  await expect(write('nowhere')).rejects.toThrow('no stream takes the subject nowhere');
  await expect(write(subject)).rejects.toThrow('maximum messages exceeded');
});

it('names a subject without a stream, also if the clients have two copies of their core', async () => {
  const { js } = await open();
  // The client then does not know the connection's error, and passes it on as it is.
  const publish = js.publish.bind(js);
  js.publish = (...args) =>
    publish(...args).catch((error) =>
      Promise.reject(error.name === 'JetStreamNotEnabled' ? error.cause : error),
    );
  const written = run(pull([[1]]).pipe(toJetStream(js, { subject: 'nowhere' })));
  await expect(written).rejects.toThrow('no stream takes the subject nowhere');
});

it('never skips records for a sealed stream', async () => {
  const { js, manager, name, subject } = await open();
  await manager.streams.update(name, { sealed: true });
  const sink = toJetStream(js, { subject, onError: 'skip' });
  await expect(run(pull([[1, 2]]).pipe(sink))).rejects.toThrow('sealed stream');
});

it('retries when the account is full, and skips nothing', async () => {
  const accounts = 'accounts { A { jetstream { max_file: 10K }, users: [{ user: a }] } }';
  const limited = await startServer('nats-server', {
    prepare: (dir) => writeFileSync(join(dir, 'conf'), `${accounts}\nno_auth_user: a`),
    args: (dir, port) => ['-c', 'conf', '-a', HOST, '-p', port, '-js', '-sd', dir],
    ready: /Server is ready/,
  });
  onTestFinished(limited.stop);
  const { js, name, close } = await openStream(limited, ['x'.repeat(9000)]);
  onTestFinished(close);
  const encode = vi.fn(() => 'x'.repeat(2000));
  const options = { subject: `${name}.out`, encode, retry: { attempts: 2, delayMs: 1 } };
  const sink = toJetStream(js, { ...options, onError: 'skip' });
  await expect(run(pull([[1]]).pipe(sink))).rejects.toThrow('limits exceeded for account');
  expect(encode).toHaveBeenCalledTimes(2);
});

it('rejects only the record whose header expects another sequence', async () => {
  const { js, subject, stored } = await open();
  const expecting = headers();
  expecting.set('Nats-Expected-Last-Sequence', '9');
  const options = { subject, headers: (id) => (id === 2 ? expecting : undefined) };
  await run(pull([[1, 2, 3]]).pipe(toJetStream(js, { ...options, onError: 'skip' })));
  expect(await stored()).toEqual([1, 3]);
});

it('has at most about 4 MB of large records under way at once', async () => {
  const { js, manager, name, subject } = await open();
  const publish = js.publish.bind(js);
  let [underWay, most] = [0, 0];
  js.publish = (...message) => {
    most = Math.max(most, ++underWay);
    return publish(...message).finally(() => underWay--);
  };
  await run(pull([upTo(12)]).pipe(toJetStream(js, { subject, encode: () => 'x'.repeat(1e6) })));
  expect(most).toBeLessThanOrEqual(5);
  expect((await manager.streams.info(name)).state.messages).toBe(12);
});

it('rides out a restart, in order and with each id once', async () => {
  const { connection, subject, stored } = await open();
  async function* batches() {
    for (const at of upTo(10)) {
      if (at === 5) await server.kill().then(() => void server.start());
      yield upTo(20).map((id) => 20 * at + id);
    }
  }
  const options = { subject, messageId: (id) => id, onError: 'skip' };
  await run(pull(batches).pipe(toJetStream(jetstream(connection, { timeout: 1000 }), options)));
  expect(await stored()).toEqual(upTo(200));
});

async function openThroughProxy() {
  const proxy = await startProxy(server);
  onTestFinished(proxy.stop);
  const stream = await open({}, proxy);
  return { ...stream, proxy, js: jetstream(stream.connection, { timeout: 250 }) };
}

it('stores each record once over a link on which a batch outlasts the timeout', async () => {
  const { js, subject, stored, proxy } = await openThroughProxy();
  const records = upTo(50).map((id) => String(id).padEnd(20_000));
  proxy.slow({ up: 500_000 });
  await run(pull([records]).pipe(toJetStream(js, { subject })));
  expect(await stored()).toEqual(records);
});

it('replaces a silent connection, and goes on from the first record with no answer', async () => {
  const { js, subject, stored, proxy } = await openThroughProxy();
  const freeze = vi.fn().mockImplementationOnce(proxy.freeze);
  const encode = (id) => (id === 250 && freeze(), String(id));
  await run(pull([upTo(300)]).pipe(toJetStream(js, { subject, encode })));
  expect(await stored()).toEqual(upTo(300));
});

it.each([
  ['whose subject is full', { max_msgs_per_subject: 1, discard_new_per_subject: true }, 'a'],
  ['that is larger than the stream', { max_bytes: 1000 }, 'x'.repeat(1000)],
])('gives a record %s to onError', async (_what, limits, refused) => {
  const { js, name, stored } = await open({ ...limits, discard: 'new' });
  const letters = [];
  const sink = toJetStream(js, {
    subject: (word) => `${name}.${word[0]}`,
    onError: ({ value, error }) => letters.push([value, error.code]),
  });
  await run(pull([['a', refused, 'b']]).pipe(sink));
  expect([await stored(), letters]).toEqual([['a', 'b'], [[refused, 10077]]]);
});

it.each([
  ['a batch', [[7, 7, 8]]],
  ['single values', [7, 7, 8]],
])('stores %s once though acknowledgements are lost', async (_, items) => {
  const { js, subject, stored } = await open();
  const publish = js.publish.bind(js);
  let calls = 0;
  js.publish = (...message) => {
    const isLost = ++calls <= 3;
    return publish(...message).then((ack) =>
      isLost ? Promise.reject(new TimeoutError('lost')) : ack,
    );
  };
  await run(pull(items).pipe(toJetStream(js, { subject, retry: { delayMs: 1 } })));
  expect(await stored()).toEqual([7, 7, 8]);
});

it('stores a record again after one that it has overtaken', async () => {
  const { js, subject, stored } = await open();
  vi.spyOn(js, 'publish').mockRejectedValueOnce(new TimeoutError('lost'));
  await run(pull([[1, 2]]).pipe(toJetStream(js, { subject, retry: { delayMs: 1 } })));
  expect(await stored()).toEqual([2, 1, 2]);
});

it("keeps an id in the user's headers, but not one that it has made for another message", async () => {
  const { js, subject, stored, messages } = await open();
  const write = (records, given) =>
    run(pull([records]).pipe(toJetStream(js, { subject, headers: () => given })));
  await write([1, 2], headers());
  await write([3, 4], (await messages())[0].header);
  const own = headers();
  own.set('Nats-Msg-Id', 'mine');
  await write([5, 6], own);
  expect(await stored()).toEqual([1, 2, 3, 4, 5]);
});
