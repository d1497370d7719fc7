// The last lines that an attempt has logged, as they travel from its worker to the database.
import { isObject } from '../../../base/options.js';

export const MOST_LINES = 200;
/** As JSON. With a payload of the default limit, this still fits a message of NATS. */
export const MOST_LOG_BYTES = 32_000;

const LOG_LEVELS = ['info', 'warn', 'error', 'stdout', 'stderr'] as const;

/** A line that an attempt gave to its `log`, or that its own process printed. */
export interface LogLine {
  readonly at: string;
  readonly level: 'info' | 'warn' | 'error' | 'stdout' | 'stderr';
  readonly message: string;
}

export interface LogTail {
  /** How many lines there have been. Of two tails of one attempt, the later has more. */
  readonly total: number;
  readonly lines: readonly LogLine[];
}

const isLine = (line: unknown): boolean =>
  isObject(line) &&
  typeof line.at === 'string' &&
  Number.isFinite(Date.parse(line.at)) &&
  LOG_LEVELS.some((level) => level === line.level) &&
  typeof line.message === 'string';

export function isLogTail(value: unknown): value is LogTail {
  if (!isObject(value) || !Array.isArray(value.lines)) return false;
  const { total, lines } = value;
  return (
    Number.isSafeInteger(total) &&
    lines.length <= Math.min(Number(total), MOST_LINES) &&
    lines.every(isLine) &&
    Buffer.byteLength(JSON.stringify(lines)) <= MOST_LOG_BYTES
  );
}
