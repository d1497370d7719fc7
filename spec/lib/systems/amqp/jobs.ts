import { describe, expect, test } from 'vitest';
import { eventually } from '../../../support/exact.js';
import { prepareJob, runJob } from '../../../support/jobs.js';
import { numbered } from '../../../support/queues.js';
import {
  dataFolder,
  deadLetter,
  jmespath,
  linesIn,
  showId,
  exactRecord,
  exactRecordAgain,
  startEndless,
  use,
} from '../../apps/job/blocks/shared/helpers.js';
import { open, server, tls } from './rig.js';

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

  test('TLS carries records both ways, and refuses a server that is not trusted', async () => {
    const { queue } = await open();
    const through = (more) => ({ connections: connections({ port: tls.port, ...more }) });
    const steps = [use('amqp.write', { connection: 'bus', queue })];
    const write = (more) => runJob({ steps }, { ...through(more), input: numbered(2) });
    await expect(write({ tls: true })).rejects.toThrow(/self.signed certificate/);
    await write({ cacert: tls.cert });
    const { written } = await startEndless({ input: input(queue) }, through({ cacert: tls.cert }));
    await eventually(() => written).toEqual(numbered(2));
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
