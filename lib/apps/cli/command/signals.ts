import { after } from '../../../base/clock.js';
import { stopOn } from '../../../kernel/flow/drain-on.js';
import type { Logger } from '../terminal/logger.js';
import { ExitCode } from './exit.js';

/** How long an abort may take, should a connection not close or stdout not be read. */
const LAST_RESORT_MS = 2000;

/** The first SIGINT or SIGTERM drains, and the second aborts. */
export function onStopSignals(
  log: Logger,
  drain: () => void,
  abort: () => void,
  doing = 'finishing the records that were read',
): void {
  stopOn(['SIGINT', 'SIGTERM'], {
    drain,
    whenArmed(signal) {
      const again = signal === 'SIGINT' ? 'Press Ctrl+C again' : 'Send it again';
      log.info(`${signal}: ${doing}. ${again} to abort.`);
    },
    abort() {
      abort();
      after(LAST_RESORT_MS, () => {
        log.critical('Aborted, without waiting any longer for connections or output.');
        process.exit(ExitCode.failed);
      });
    },
  });
}
