/** How much a message matters. */
export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

/** Where a job tells of what happens. `console` is one, though its `info` and `debug` use stdout. */
export type Log = Readonly<Record<LogLevel, (message: string) => void>>;

const toStderr = (message: string): void => {
  console.error(message);
};

const nothing = (): void => undefined;

export const silentLog: Log = { debug: nothing, info: nothing, warn: nothing, error: nothing };

/** Only what has gone wrong, on stderr. */
export const quietLog: Log = { ...silentLog, warn: toStderr, error: toStderr };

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
