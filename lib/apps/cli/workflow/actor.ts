import type { Rule } from '../../../base/options.js';
import { tokenRule } from '../../../io/http/options.js';
import {
  DISMISSED_EXIT_CODE,
  KEY_VARIABLE,
  onDemand,
  serviceUrlRule,
  URL_VARIABLE,
} from '../../workflow/index.js';
import { ExitCode, UsageError } from '../command/exit.js';
import type { Logger } from '../terminal/logger.js';

function variable(name: string, rule: Rule): string {
  const value = process.env[name] ?? '';
  if (rule.accepts(value)) return value;
  throw new UsageError(
    `${name} takes ${rule.takes}. A workflow service sets it in each Kubernetes Job that it makes.`,
  );
}

export async function act(
  flags: { actors?: string; jobsDir?: string },
  log: Logger,
): Promise<ExitCode> {
  const url = variable(URL_VARIABLE, serviceUrlRule);
  const key = variable(KEY_VARIABLE, tokenRule);
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.on(signal, () => {
      stop.abort();
    });
  }

  const { runContainer } = await onDemand.container();
  const end = await runContainer({ ...flags, url, key, signal: stop.signal, log });
  if (end.status === 'succeeded') return ExitCode.done;
  if (end.status === 'dismissed') {
    log.info('The service has ended this attempt.');
    process.exit(DISMISSED_EXIT_CODE);
  }
  log.critical('error' in end ? end.error : 'A signal stopped the attempt.');
  return ExitCode.failed;
}
