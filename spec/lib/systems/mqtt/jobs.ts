import { describe, expect, test } from 'vitest';
import { certificateIn } from '../../../support/certificate.js';
import { eventually } from '../../../support/exact.js';
import { prepareJob, runJob } from '../../../support/jobs.js';
import { numbered } from '../../../support/queues.js';
import { tempDir } from '../../../support/temp-dir.js';
import {
  dataFolder,
  deadLetter,
  jmespath,
  linesIn,
  exactRecord,
  exactRecordAgain,
  startEndless,
  use,
} from '../../apps/job/blocks/shared/helpers.js';
import { open, ownServer, server } from './rig.js';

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

  test("TLS carries records both ways, with the client's certificate and the broker's", async () => {
    const { cert, key } = await certificateIn(tempDir());
    const files = [`cafile ${cert}`, `certfile ${cert}`, `keyfile ${key}`];
    const { host, port } = await ownServer([...files, 'require_certificate true']);
    const through = (more) => ({ connections: { bus: { type: 'mqtt', host, port, ...more } } });
    const steps = [use('mqtt.write', { connection: 'bus', topic: 'a', retain: true })];
    const write = (more) => runJob({ steps }, { ...through(more), input: numbered(1) });
    await expect(write({ cert, key })).rejects.toThrow(/self.signed certificate/);
    const trusted = { cacert: cert, cert, key };
    await write(trusted);
    const job = { input: input({ name: 'a', topic: 'a' }) };
    const { written } = await startEndless(job, through(trusted));
    await eventually(() => written).toEqual(numbered(1));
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
