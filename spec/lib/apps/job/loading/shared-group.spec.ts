import { loadJob } from 'rx-sluice/job';
import { expect, it } from 'vitest';
import { project } from '../../../../support/jobs.js';

const server = { type: 'redis', host: '127.0.0.1', port: 6379 };
const reading = (options = {}) => ({
  input: { uses: 'redis.read_stream', with: { connection: 'r', stream_name: 's', ...options } },
  steps: [{ uses: 'std.write' }],
});

function loadBeside(file, other) {
  const connections = { 'connections.dy.yaml': { r: server, q: server } };
  const dir = project({ ...connections, 'jobs/crm/sync.dy.yaml': reading(), [file]: other });
  return loadJob('crm.sync', { dir });
}

it.each([{}, { stream_name: ['t', 's'] }, { stream_name: '${env:SLUICE_UNSET,s}' }])(
  "refuses a job that would share its stream's entries with another of its name (%j)",
  async (options) => {
    await expect(loadBeside('jobs/mail/sync.dy.yaml', reading(options))).rejects.toThrow(
      /jobs.mail.sync.dy.yaml reads this stream with the same default group.*Set group/,
    );
  },
);

it.each([
  ['its own group', 'jobs/mail/sync.dy.yaml', reading({ group: 'mail' })],
  ['another stream', 'jobs/mail/sync.dy.yaml', reading({ stream_name: 't' })],
  ['another connection', 'jobs/mail/sync.dy.yaml', reading({ connection: 'q' })],
  ['another name', 'jobs/mail/send.dy.yaml', reading()],
  ['a mistake', 'jobs/mail/sync.dy.yaml', 'input: ['],
])('takes a job whose neighbour has %s', async (_, file, other) => {
  expect((await loadBeside(file, other)).name).toBe('crm.sync');
});
