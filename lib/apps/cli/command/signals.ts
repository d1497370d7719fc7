import { after } from '../../../base/clock.js';
import type { Logger } from '../terminal/logger.js';
import { ExitCode } from './exit.js';

/** `npx` and `timeout` pass on a signal that the process has also had from its group. */
const ECHO_MS = 50;
/** How long an abort may take, should a connection not close or stdout not be read. */
const LAST_RESORT_MS = 2000;

/** The first SIGINT or SIGTERM drains, and the second aborts. */
export function onStopSignals(
  log: Logger,
  drain: () => void,
  abort: () => void,
  doing = 'finishing the records that were read',
): void {
  let next: ((signal: string) => void) | undefined = first;

  function first(signal: string): void {
    drain();
    after(ECHO_MS, () => {
      next = second;
      const again = signal === 'SIGINT' ? 'Press Ctrl+C again' : 'Send it again';
      log.info(`${signal}: ${doing}. ${again} to abort.`);
    });
  }

  function second(): void {
    abort();
    after(LAST_RESORT_MS, () => {
      log.critical('Aborted, without waiting any longer for connections or output.');
      process.exit(ExitCode.failed);
    });
  }

  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.on(signal, () => {
      const react = next;
      next = undefined;
      react?.(signal);
    });
  }
}
