import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Producer } from '@platformatic/kafka';
import { batch, pull, run } from 'rx-sluice';
import { readKafka, toKafka } from 'rx-sluice/kafka';
import { firstValueFrom, Subject } from 'rxjs';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { certificateIn } from '../support/certificate.js';
import { started } from '../support/exact.js';
import { lettersIn, prepareJob, runJob } from '../support/jobs.js';
import { openTopic, parse, range, reach, until, warmedUp } from '../support/kafka.js';
import { kafkaTool, LOGIN, startKafka } from '../support/servers/kafka.js';
import { startProxy } from '../support/servers/proxy.js';
import { expectTraceToPass } from '../support/tracing.js';

let server, dir, ca;
beforeAll(async () => {
  dir = mkdtempSync(join(tmpdir(), 'rx-sluice-keys-'));
  await certificateIn(dir);
  ca = readFileSync(join(dir, 'cert'), 'utf8');
  writeFileSync(join(dir, 'both'), readFileSync(join(dir, 'key'), 'utf8') + ca);
  server = await warmedUp(await startKafka({ keystore: join(dir, 'both') }));
});
afterAll(async () => {
  await server?.stop();
  rmSync(dir, { recursive: true });
});

async function open(options) {
  const topic = await openTopic(server, options);
  onTestFinished(topic.close);
  return topic;
}

const texts = (messages, field) => messages.map((message) => message[field]?.toString() ?? null);

describe('toKafka', () => {
  it('passes a trace on to a reader', async () => {
    const { sink, read } = await open();
    await expectTraceToPass(sink(), read());
  });

  it('stores a batch once whose answer was lost', async () => {
    const [{ sink, all }, proxy, batches] = [await open(), await startProxy(server), new Subject()];
    onTestFinished(proxy.stop);
    const writing = started(batches.pipe(sink({}, { via: proxy, metadataMaxAge: 3_600_000 })));
    batches.next([0]);
    await until(() => expect(writing.stats().stages.at(-1).emitted).toBe(1));
    proxy.slow({ down: 1 });
    batches.next([1, 2]);
    await until(async () => expect(await all()).toHaveLength(3));
    proxy.cut();
    proxy.slow(Infinity);
    batches.next([3]);
    batches.complete();
    const { stages } = await writing.done;
    expect([await all({ decode: parse }), stages.at(-1).retried > 0]).toEqual([[0, 1, 2, 3], true]);
  });

  it("keeps each key's order among concurrent writes over a link that is cut again and again", async () => {
    const [{ sink, all }, proxy] = [await open({ partitions: 3 }), await startProxy(server)];
    onTestFinished(proxy.stop);
    const encode = (n) => (n % 500 === 499 && setImmediate(proxy.cut), String(n));
    const options = {
      key: (n) => n % 7,
      encode,
      concurrency: 3,
      retry: { attempts: 100, delayMs: 1 },
    };
    await run(pull(range(3000)).pipe(batch({ size: 50 }), sink(options, { via: proxy })));
    const stored = await all({ decode: parse });
    for (const key of range(7))
      expect(stored.filter((n) => n % 7 === key)).toEqual(range(3000).filter((n) => n % 7 === key));
  });

  it('gives onError the records that are at fault, and stores the others', async () => {
    const { topic, add, all } = await open({
      configs: { 'cleanup.policy': 'compact', 'max.message.bytes': 2000 },
    });
    const good = (id) => ({ id, topic, key: id, value: 'x'.repeat(900), partition: 0 });
    const faults = [
      [{ value: 'x'.repeat(3000) }, 'MESSAGE_TOO_LARGE'],
      [{ key: null }, 'INVALID_RECORD'],
      [{ value: '\ud800' }, "a record's value takes well-formed text"],
      [{ key: {} }, "a record's key takes"],
      [{ topic: 'a b' }, "a record's topic takes"],
      [{ topic: 'missing' }, 'there is no topic missing'],
      [{ partition: 1 }, 'has no partition 1'],
      [{ headers: { n: 1 } }, 'the header n takes'],
    ];
    const [errors, pick] = [[], (name) => (record) => record[name]];
    await add(
      faults.flatMap(([fault], at) => [good(at), { ...good(-1), ...fault }]),
      {
        ...Object.fromEntries(
          ['topic', 'key', 'partition', 'headers'].map((name) => [name, pick(name)]),
        ),
        encode: pick('value'),
        onError: ({ error }) => errors.push(error.message),
      },
    );
    expect(errors).toEqual(faults.map(([, words]) => expect.stringContaining(words)));
    expect(texts(await all(), 'key')).toEqual(range(faults.length).map(String));
  });

  it('fails for a fixed topic that does not exist, whatever onError says', async () => {
    const { add } = await open();
    await expect(add([1], { topic: 'missing', onError: 'skip' })).rejects.toThrow(
      'toKafka: there is no topic missing.',
    );
  });

  it('spreads messages with no key over the partitions', async () => {
    const { sink, all } = await open({ partitions: 3 });
    await run(pull(range(30)).pipe(batch({ size: 10 }), sink()));
    expect(new Set((await all()).map(({ partition }) => partition)).size).toBe(3);
  });
});

describe("Kafka's console tools", () => {
  const tool = (main, topic, args, input) =>
    kafkaTool(
      `org.apache.kafka.tools.${main}`,
      ['--bootstrap-server', server.address, '--topic', topic, ...args],
      input,
    );
  const properties = (...all) => all.flatMap((one) => ['--property', one]);
  // Long enough for several blocks of each compression.
  const orders = range(300).map((n) => ({
    key: `ké${'y'.repeat(n % 5)}${n}`,
    value: `${n} ${'é'.repeat(200)}`,
  }));
  const sorted = (lines) => lines.toSorted();
  const described = (messages) =>
    sorted(
      messages.map(
        ({ partition, headers, key, value }) => `${partition} ${headers.from} ${key} ${value}`,
      ),
    );
  const ours = {
    key: ({ key }) => key,
    encode: ({ value }) => value,
    headers: () => ({ from: 'shop' }),
  };

  it.each(['gzip', 'snappy', 'lz4', 'zstd'])(
    'write in %s what readKafka reads, to the partitions that toKafka picks',
    async (codec) => {
      const [theirs, own] = [await open({ partitions: 3 }), await open({ partitions: 3 })];
      const args = [
        ...[
          '--compression-codec',
          codec,
          '--batch-size',
          '1000000',
          '--timeout',
          '60000',
          '--request-timeout-ms',
          '50000',
        ],
        ...properties('parse.key=true', 'parse.headers=true', 'null.marker=NULL'),
      ];
      const lines = [
        ...orders.map(({ key, value }) => `from:shop\t${key}\t${value}\n`),
        'from:shop\tgone\tNULL\n',
      ];
      await tool('ConsoleProducer', theirs.topic, args, lines.join(''));
      await own.add([...orders, { key: 'gone', value: null }], ours);
      const read = await theirs.all();
      expect(read).toHaveLength(301);
      expect(described(read)).toEqual(described(await own.all()));
    },
  );

  it('read what toKafka writes in each compression, from the offset that readKafka has left', async () => {
    const { topic, add, all } = await open();
    await add([{ key: 'read', value: 'already' }], ours);
    await all({ group: topic });
    const codecs = ['none', 'gzip', 'snappy', 'lz4'];
    for (const compression of codecs)
      await add([...orders, { key: 'gone', value: null }], { ...ours, compression });
    const lines = [
      ...orders.map(({ key, value }) => `from:shop\t${key}\t${value}\n`),
      'from:shop\tgone\tnull\n',
    ];
    const args = [
      '--group',
      topic,
      '--max-messages',
      '1204',
      ...properties('print.key=true', 'print.headers=true'),
    ];
    expect(await tool('consumer.ConsoleConsumer', topic, args)).toBe(lines.join('').repeat(4));
  });
});

describe('SASL over TLS', () => {
  const secure = (options) =>
    new Producer(
      reach({ address: `${server.host}:${server.securePort}` }, { tls: { ca }, ...options }),
    );

  it.each(['PLAIN', 'SCRAM-SHA-512'])('writes and reads with %s', async (mechanism) => {
    const [{ topic }, client] = [await open(), secure({ sasl: { mechanism, ...LOGIN } })];
    await run(pull([[1, 2]]).pipe(toKafka(client, { topic })));
    const source = readKafka(client, { topic, group: topic, decode: parse, snapshot: true });
    expect(await firstValueFrom(source)).toEqual([1, 2]);
  });

  it('fails at once for a wrong password, which it does not show, or an unknown certificate', async () => {
    const failureOf = (options) =>
      run(readKafka(secure(options), { topic: 't', group: 'g' })).catch(({ message }) => message);
    const sasl = { mechanism: 'PLAIN', username: LOGIN.username, password: 'wrong one' };
    expect(await failureOf({ sasl })).toMatch(
      /^readKafka: cannot connect to Kafka at .*SASL_AUTHENTICATION_FAILED/,
    );
    expect(await failureOf({ sasl })).not.toContain('wrong one');
    expect(await failureOf({ sasl, tls: {} })).toContain('self-signed certificate');
  });
});

describe('jobs', () => {
  const expression = (text) => ({ expression: text, language: 'jmespath' });
  const connected = (settings = { brokers: server.address }) => ({
    connections: { bus: { type: 'kafka', ...settings } },
    files: { 'ca.pem': ca, 'data/.keep': '' },
  });
  const reading = (topic, options) => ({
    input: { uses: 'kafka.read', with: { connection: 'bus', topic, snapshot: true, ...options } },
  });

  it('write and read records, keys and tombstones, over TLS', async () => {
    const { topic, all } = await open();
    const { username: user, password } = LOGIN;
    const project = connected({
      brokers: [`${server.host}:${server.securePort}`],
      user,
      password,
      cacert: 'ca.pem',
    });
    const options = {
      key: expression('id'),
      tombstone: expression('gone'),
      headers: expression('tags'),
      compression: 'lz4',
    };
    const input = [
      { id: 1, big: 2n ** 63n, tags: { a: 'b' } },
      { id: 2, gone: true },
    ];
    await runJob(
      { steps: [{ uses: 'kafka.write', with: { connection: 'bus', topic, ...options } }] },
      { ...project, input },
    );
    expect((await all()).map(({ headers }) => headers)).toEqual([{ a: [Buffer.from('b')] }, {}]);
    const job = reading(topic, { group: topic, key_field: 'k' });
    expect((await runJob(job, project)).written).toEqual([
      { ...input[0], k: '1' },
      { k: '2', tombstone: true },
    ]);
    expect((await runJob(job, project)).written).toEqual([]);
  });

  it('keep a message that is no record as a dead letter, with its place', async () => {
    const { topic, add } = await open();
    await add(['{"a":1}', '['], { encode: String });
    const job = {
      ...reading(topic),
      dead_letter: { uses: 'files.write_jsonl', with: { file: 'letters.jsonl' } },
    };
    const { written, dir: project } = await runJob(job, connected());
    expect(written).toEqual([{ a: 1 }]);
    const [{ value }] = lettersIn(join(project, 'data', 'letters.jsonl'));
    expect(JSON.parse(value)).toEqual({ topic, partition: 0, offset: 1, key: null, text: '[' });
  });

  it('preview what the group would read, and leave its offsets', async () => {
    const { topic, add, offsets } = await open();
    await add([{ a: 1 }]);
    const { job } = await prepareJob(reading(topic, { group: topic }), connected());
    expect(JSON.stringify(await job.preview())).toContain('{"a":1}');
    expect(await offsets()).toEqual([0]);
  });

  it('are refused for a missing topic or a wrong password', async () => {
    await expect(runJob(reading('missing'), connected())).rejects.toThrow(
      "There is no topic 'missing'.",
    );
    const wrong = {
      brokers: `${server.host}:${server.securePort}`,
      user: 'u',
      password: 'p',
      cacert: 'ca.pem',
    };
    await expect(runJob(reading('t'), connected(wrong))).rejects.toThrow(
      /Cannot connect to 'bus' at .*Authentication failed/,
    );
  });
});
