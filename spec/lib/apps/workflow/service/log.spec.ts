import { createWorkflowService } from 'rx-sluice/workflow';
import { expect, onTestFinished, test, vi } from 'vitest';
import { silentLog } from '../../../../../lib/base/log.js';
import { project } from '../../../../support/jobs.js';

async function firstWarningOf(vertex, options) {
  let warn;
  const warning = new Promise((resolve) => (warn = resolve));
  const log = { ...silentLog, warn };
  const service = await createWorkflowService({ database: ':memory:', log, ...options });
  onTestFinished(() => service.close());
  await service.register({ name: 'flow', vertices: { only: vertex } });
  await service.start('flow');
  return warning;
}

const fail = () => Promise.reject(new Error('out of luck'));

test("a service's warnings go to its log, and not to the process", async () => {
  const emitWarning = vi.spyOn(process, 'emitWarning');
  onTestFinished(() => emitWarning.mockRestore());
  const warning = await firstWarningOf({ actor: 'fail' }, { actors: { fail }, onAlert: fail });
  expect(warning).toMatch(/^onAlert failed \(out of luck\), so it missed the 'failed' alert/);
  expect(emitWarning).not.toHaveBeenCalled();
});

test('so do those of a job file that its worker runs', async () => {
  const parse = { field: 'n', language: 'jmespath', expression: 'json_parse(text)' };
  const jobsDir = project({
    'jobs/parse.dy.yaml': {
      input: { uses: 'files.read_csv', with: { file: 'texts.csv' } },
      steps: [{ uses: 'add_field', with: parse }],
    },
    'data/texts.csv': 'text\nnonsense\n',
  });
  expect(await firstWarningOf({ job: 'parse' }, { jobsDir })).toContain('a record was rejected');
});
