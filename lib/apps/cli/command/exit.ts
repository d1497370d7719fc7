import { DrainTimeoutError } from '../../../base/errors.js';
import { reasonOf } from '../../../base/reason.js';
import { JobFileError } from '../../job/index.js';
import type { Logger } from '../terminal/logger.js';

/** `rejected` is of jobs alone, and the last two of workflows. */
export const ExitCode = {
  done: 0,
  failed: 1,
  misused: 2,
  rejected: 3,
  cancelled: 3,
  noAnswer: 4,
} as const;
export type ExitCode = (typeof ExitCode)[keyof typeof ExitCode];

/** The command was asked for something that it cannot do. */
export class UsageError extends Error {}

/** A workflow service could not be reached, or failed, which says nothing of any instance. */
export class UnreachableError extends Error {}

const LATE_DRAIN =
  'The drain outlasted --drain-timeout-ms. Unfinished records are not acknowledged.';

/** Tells of an error that ends a job or the command, and gives the exit code that it calls for. */
export function reportError(log: Logger, error: unknown, prefix = ''): ExitCode {
  if (error instanceof JobFileError) {
    // One at a time, since a mistake's own text may hold a line break.
    for (const mistake of error.mistakes)
      log.plain(new JobFileError([mistake]).message, 'critical');
    return ExitCode.misused;
  }
  if (error instanceof UsageError) {
    log.plain(`error: ${error.message}`, 'critical');
    return ExitCode.misused;
  }
  log.critical(prefix + (error instanceof DrainTimeoutError ? LATE_DRAIN : reasonOf(error)));
  if (error instanceof Error && log.shows('debug')) {
    for (const line of traceOf(error)) log.debug(line);
  }
  return error instanceof UnreachableError ? ExitCode.noAnswer : ExitCode.failed;
}

/** Only stacks: a client's error may have its connection's password among its properties. */
function traceOf(error: Error): string[] {
  const chain = new Set([error]);
  for (const { cause } of chain) if (cause instanceof Error) chain.add(cause);
  return [...chain].flatMap(({ stack, message }) => (stack ?? message).split('\n'));
}

/** Ends the process once its output has left, whatever timers or sockets a user's module has. */
export async function exit(code: ExitCode): Promise<never> {
  const flush = (stream: NodeJS.WriteStream): Promise<unknown> =>
    new Promise((resolve) => stream.write('', resolve));
  await Promise.all([process.stdout, process.stderr].map(flush));
  process.exit(code);
}
