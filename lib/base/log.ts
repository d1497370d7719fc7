import { having, type Rule } from './options.js';

/** How much a message matters. */
export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

/** Where a run, a job or a service tells of what happens. `console` is one, though its `info` and `debug` use stdout. */
export type Log = Readonly<Record<LogLevel, (message: string) => void>>;

const toStderr = (message: string): void => {
  console.error(message);
};

const nothing = (): void => undefined;

export const silentLog: Log = { debug: nothing, info: nothing, warn: nothing, error: nothing };

/** Only what has gone wrong, on stderr. */
export const quietLog: Log = { ...silentLog, warn: toStderr, error: toStderr };

function toWarning(message: string): void {
  const { process: node } = globalThis as {
    process?: { emitWarning?: typeof process.emitWarning };
  };
  if (node?.emitWarning) node.emitWarning(message, 'SluiceWarning');
  else console.warn(message);
}

/** Where no `log` is given: what has gone wrong, for `process.on('warning')`. */
export const warningLog: Log = { ...silentLog, warn: toWarning, error: toWarning };

export const logRule: Rule = having('a log, such as console', 'debug', 'info', 'warn', 'error');
