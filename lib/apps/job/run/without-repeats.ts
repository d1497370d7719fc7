import type { Log } from '../../../base/log.js';

/** A job is planned for its check and again for each run. The second log drops the first's warnings. */
export function withoutRepeats(log: Log): [first: Log, second: Log] {
  const warned = new Set<string>();
  const warningIf = (isDue: (message: string) => unknown): Log => ({
    debug: log.debug.bind(log),
    info: log.info.bind(log),
    warn(message) {
      if (isDue(message)) log.warn(message);
    },
    error: log.error.bind(log),
  });
  return [
    warningIf((message) => warned.add(message)),
    warningIf((message) => !warned.has(message)),
  ];
}
