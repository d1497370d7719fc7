import { wallTime } from '../../../base/clock.js';
import type { Log } from '../../../base/log.js';
import { isTerminal, painter, printable, type Style } from './text.js';

export const LEVELS = ['debug', 'info', 'warn', 'error', 'critical'] as const;
export type Level = (typeof LEVELS)[number];

const STYLES: Record<Level, Style> = {
  debug: 'dim',
  info: 'cyan',
  warn: 'yellow',
  error: 'red',
  critical: 'red',
};

/** Writes to stderr. A message is always one line, whatever a record has put in it. */
export class Logger implements Log {
  level: Level = 'info';
  readonly #paint = painter(process.stderr);

  readonly debug = this.#at('debug');
  readonly info = this.#at('info');
  readonly warn = this.#at('warn');
  readonly error = this.#at('error');
  /** For what ends a job or the command. No level hides it. */
  readonly critical = this.#at('critical');

  shows(level: Level): boolean {
    return LEVELS.indexOf(level) >= LEVELS.indexOf(this.level);
  }

  /** With no time or level, so that an editor can follow a `file:line:column` at its start. */
  plain(message: string): void {
    process.stderr.write(`${printable(message)}\n`);
  }

  prefixed(prefix: string): Log {
    const at = (level: Level) => this.#at(level, prefix);
    return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
  }

  #at(level: Level, prefix = ''): (message: string) => void {
    return (message) => {
      if (!this.shows(level)) return;
      const now = new Date(wallTime());
      const time = isTerminal(process.stderr) ? now.toTimeString().slice(0, 8) : now.toISOString();
      const name = this.#paint(STYLES[level], level.toUpperCase().padEnd(5));
      process.stderr.write(`${this.#paint('dim', time)} ${name} ${printable(prefix + message)}\n`);
    };
  }
}
