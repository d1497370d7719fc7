import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { prepareJob, runJob } from '../../../../../support/jobs.js';
import { openStream } from '../../../../../support/nats.js';
import { startNats } from '../../../../../support/servers/index.js';
import { dataFolder, deadLetter, jmespath, linesIn, showId } from '../shared/helpers.js';
import { exactRecord, exactRecordAgain, startEndless, until, use } from '../shared/helpers.js';

let server;
let connections;
beforeAll(async () => {
  server = await startNats();
  connections = { bus: { type: 'nats', host: server.host, port: server.port } };
});
afterAll(() => server.stop());

async function open(records = []) {
  const stream = await openStream(server, records);
  onTestFinished(stream.close);
  const input = (options = {}) =>
    use('nats.read_stream', {
      connection: 'bus',
      stream_name: stream.name,
      flush_ms: 5,
      ...options,
    });
  return { ...stream, input };
}

test('every value is kept through a stream', async () => {
  const { name, input } = await open();
  const steps = [use('nats.write', { connection: 'bus', subject: `${name}.in` })];
  await runJob({ steps }, { input: [exactRecord], connections });
  const { run, written } = await startEndless({ input: input() }, { connections });
  await until(() => written.length > 0);
  await run.drain();
  expect(written).toEqual([exactRecordAgain]);
});

describe('nats.read_stream', () => {
  test('makes its consumer, rejects a bad message alone, and acknowledges all', async () => {
    const { name, input, js, manager } = await open([{ a: 1 }, 7, { a: 2 }]);
    await js.publish(`${name}.in`, new Uint8Array([255]));
    const job = { input: input(), steps: [showId], ...deadLetter };
    const started = await startEndless(job, { connections });
    const info = () => manager.consumers.info(name, 'sluice_test');
    await until(async () => (await info()).ack_floor.stream_seq === 4);
    await started.run.drain();
    expect(started.written).toMatchObject([
      { a: 1, id: '1' },
      { a: 2, id: '3' },
    ]);
    expect(linesIn(started, 'dead.jsonl').map(({ value }) => JSON.parse(value))).toEqual([
      { sequence: 2, subject: `${name}.in`, text: '7' },
      { sequence: 4, subject: `${name}.in`, base64: '/w==' },
    ]);
  });

  test('reads only its subject', async () => {
    const { name, input, js } = await open([{ a: 1 }]);
    await js.publish(`${name}.other`, '{"a":2}');
    const job = { input: input({ subject: `${name}.other` }) };
    const { written } = await startEndless(job, { connections });
    await until(() => written.length > 0);
    expect(written).toEqual([{ a: 2 }]);
  });

  test('in a preview shows what is unread, and leaves the server as it was', async () => {
    const { name, input, consumer, info, manager } = await open([{ a: 1 }, { a: 2 }, 7, { a: 3 }]);
    await (await consumer.next()).ackAck();
    const previewOf = async (options) =>
      (await (await prepareJob({ input: input(options) }, { connections })).job.preview())[0];
    expect(await previewOf({ consumer: 'c' })).toMatchObject({
      records: [{ a: 2 }, { a: 3 }],
      rejected: [{ value: { text: '7' } }],
    });
    expect((await previewOf({})).records).toHaveLength(3);
    expect((await info()).delivered.stream_seq).toBe(1);
    expect(await manager.consumers.list(name).next()).toHaveLength(1);
  });

  test.each([
    [{ stream_name: 'nope' }, "There is no stream 'nope'"],
    [{ consumer: 'c', subject: 'x' }, "The consumer 'c' reads >"],
  ])('refuses %j', async (options, message) => {
    const input = (await open()).input(options);
    await expect(runJob({ input }, { connections })).rejects.toThrow(message);
  });

  test('takes a consumer with max_deliver only if it is allowed to', async () => {
    const { name, input, manager } = await open([{ a: 1 }]);
    await manager.consumers.update(name, 'c', { max_deliver: 3 });
    const refused = runJob({ input: input({ consumer: 'c' }) }, { connections });
    await expect(refused).rejects.toThrow('set allow_max_deliver: true');
    const job = { input: input({ consumer: 'c', allow_max_deliver: true }) };
    const { written } = await startEndless(job, { connections });
    await until(() => written.length > 0);
    expect(written).toEqual([{ a: 1 }]);
  });
});

describe('nats.write', () => {
  test('publishes in order, once for each id, and rejects a bad subject alone', async () => {
    const { name, messages } = await open();
    const options = { connection: 'bus', subject: jmespath('to'), message_id: jmespath('n') };
    const [a, b] = [1, 2].map((n) => ({ to: `${name}.${n}`, n }));
    const input = [{ ...a, __$$msg_id: '0' }, { to: `${name}.>`, n: 3 }, a, b];
    const job = { steps: [use('nats.write', options)], ...deadLetter };
    const ran = await runJob(job, { input, connections, files: dataFolder });
    expect((await messages()).map((message) => [message.subject, message.json()])).toEqual([
      [a.to, a],
      [b.to, b],
    ]);
    expect(linesIn(ran, 'dead.jsonl')).toMatchObject([{ value: JSON.stringify(input[1]) }]);
  });

  test('names a server that it cannot reach, but not the password', async () => {
    const gone = await startNats();
    await gone.stop();
    const bus = { type: 'nats', host: gone.host, port: gone.port, user: 'me', password: 's3cret' };
    const steps = [use('nats.write', { connection: 'bus', subject: 'a' })];
    const { message } = await runJob({ steps }, { connections: { bus } }).catch((error) => error);
    expect(message).toContain(`Cannot connect to 'bus' at ${gone.host}:${gone.port}`);
    expect(message).not.toContain('s3cret');
  });
});
