import type { Socket } from 'node:net';
import type { Dialect } from 'kysely';
import type { SqlServerSettings } from '../../apps/job/connections/sql.js';
import type { BlockContext } from '../../apps/job/model/context.js';

export const MOST_CONNECTIONS = 32;

export interface DriverSetup {
  readonly settings: SqlServerSettings;
  /** `connect_args` and `query_args` together, as text. */
  readonly args: Readonly<Record<string, string | undefined>>;
  readonly connectTimeoutMs: number;
  readonly context: BlockContext;
  /** Notes a socket, so that it can be destroyed if the server is gone. */
  readonly track: (socket: Socket) => Socket;
}

/** The client of one kind of server. */
export interface Driver {
  /** The arguments that it takes, each with the form of its value. */
  readonly takes: Readonly<Record<string, RegExp>>;
  readonly dialect: (setup: DriverSetup) => Promise<Dialect>;
}

export const ANY = /^/;

export function wholeNumber(digits: string): number | bigint {
  return Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);
}

/** A `Date` would lose the microseconds, and give a zone to a time that has none. */
export const isoTime = (text: string): string =>
  text.replace(' ', 'T').replace(/(?<=:\d\d(\.\d+)?[+-]\d\d)$/, ':00');
