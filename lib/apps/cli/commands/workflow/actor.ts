import { Option } from 'commander';
import type { Rule } from '../../../../base/options.js';
import { serviceUrlRule } from '../../../workflow/kubernetes/options.js';
import {
  DISMISSED_EXIT_CODE,
  KEY_VARIABLE,
  URL_VARIABLE,
} from '../../../workflow/kubernetes/protocol.js';
import type { Subcommand } from '../../command.js';
import { ExitCode, UsageError } from '../../exit.js';

function variable(name: string, rule: Rule): string {
  const value = process.env[name] ?? '';
  if (rule.accepts(value)) return value;
  throw new UsageError(
    `${name} takes ${rule.takes}. A workflow service sets it in each Kubernetes Job that it makes.`,
  );
}

export const actor: Subcommand = {
  declare: (workflow) =>
    workflow
      .command('actor')
      .description('run one attempt of a job, in the container of a Kubernetes Job')
      .addOption(
        new Option('--actors <module>', 'exports the actors').env('SLUICE_WORKFLOW_ACTORS'),
      )
      .addOption(
        new Option('--jobs-dir <folder>', 'the project that has the job files').env(
          'SLUICE_WORKFLOW_JOBS_DIR',
        ),
      ),

  async perform(command, log) {
    const { actors, jobsDir } = command.opts<{ actors?: string; jobsDir?: string }>();
    const { tokenRule } = await import('../../../../io/http/bearer.js');
    const url = variable(URL_VARIABLE, serviceUrlRule);
    const key = variable(KEY_VARIABLE, tokenRule);
    const stop = new AbortController();
    for (const signal of ['SIGINT', 'SIGTERM']) {
      process.on(signal, () => {
        stop.abort();
      });
    }

    const { runContainer } = await import('../../../workflow/kubernetes/container.js');
    const { signal } = stop;
    const end = await runContainer({ url, key, actors, jobsDir, signal, warn: log.warn });
    if (end.status === 'succeeded') return ExitCode.done;
    if (end.status === 'dismissed') {
      log.info('The service has ended this attempt.');
      process.exit(DISMISSED_EXIT_CODE);
    }
    log.critical('error' in end ? end.error : 'A signal stopped the attempt.');
    return ExitCode.failed;
  },
};
