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

export const FORMATS = ['text', 'json'] as const;

export interface LogSettings {
  level: Level;
  format: (typeof FORMATS)[number];
}

/** Writes to stderr. A message is always one line, whatever a record has put in it. */
export class Logger implements Log {
  readonly #paint = painter(process.stderr);

  readonly debug = this.#at('debug');
  readonly info = this.#at('info');
  readonly warn = this.#at('warn');
  readonly error = this.#at('error');
  /** For what ends a job or the command. No level hides it. */
  readonly critical = this.#at('critical');

  constructor(
    readonly settings: LogSettings = { level: 'info', format: 'text' },
    private readonly fields: object = {},
    private readonly prefix = '',
  ) {}

  get isJson(): boolean {
    return this.settings.format === 'json';
  }

  shows(level: Level): boolean {
    return LEVELS.indexOf(level) >= LEVELS.indexOf(this.settings.level);
  }

  /** No level hides it. As text it has no time or level, so that an editor can follow a `file:line:column`. */
  plain(message: string, level: Level = 'info'): void {
    process.stderr.write(`${printable(this.isJson ? this.#json(level, message) : message)}\n`);
  }

  /** A logger whose lines have more `fields` as JSON, and a `prefix` as text. */
  with(fields: object, prefix = ''): Logger {
    return new Logger(this.settings, { ...this.fields, ...fields }, this.prefix + prefix);
  }

  #json(level: Level, msg: string): string {
    return JSON.stringify({ level, time: new Date(wallTime()), ...this.fields, msg });
  }

  #text(level: Level, message: string): string {
    const now = new Date(wallTime());
    const time = isTerminal(process.stderr) ? now.toTimeString().slice(0, 8) : now.toISOString();
    const name = this.#paint(STYLES[level], level.toUpperCase().padEnd(5));
    return `${this.#paint('dim', time)} ${name} ${printable(this.prefix + message)}`;
  }

  #at(level: Level): (message: string) => void {
    return (message) => {
      if (!this.shows(level)) return;
      if (this.isJson) this.plain(message, level);
      else process.stderr.write(`${this.#text(level, message)}\n`);
    };
  }
}
