import type { Socket } from 'node:net';
import { Kysely, type Dialect as KyselyDialect, type LogConfig } from 'kysely';
import { withDeadline } from '../../base/deadline.js';
import type { AnyKysely } from './dialect.js';

export const MOST_CONNECTIONS = 32;
const CLOSE_WAIT_MS = 2000;

export interface ServerSetup {
  readonly login: {
    readonly host: string;
    readonly port: number;
    readonly database: string;
    readonly user: string;
    readonly password?: string | undefined;
  };
  /** Named as the system's Python clients name them. */
  readonly args: Readonly<Record<string, string | undefined>>;
  readonly connectTimeoutMs: number;
  /** Reads the certificate or key that an argument names. */
  readonly readPem: (path: string | undefined) => Buffer | undefined;
}

/** Connects to one kind of server, so that values are read exactly. */
export interface ServerClient {
  /** The arguments that it takes, each with the form of its value. */
  readonly takes: Readonly<Record<string, RegExp>>;
  /** Each socket goes through `track`, so that it can be destroyed if the server is gone. */
  readonly connect: (
    setup: ServerSetup,
    track: (socket: Socket) => Socket,
  ) => Promise<KyselyDialect>;
}

/** The form of an argument that takes anything. */
export const ANY = /^/;

/** Opens a pool, whose `close` ends however silent the server is. */
export async function openServer(
  client: ServerClient,
  setup: ServerSetup,
  log?: LogConfig,
): Promise<{ db: AnyKysely; close: () => Promise<void> }> {
  const sockets = new Set<Socket>();
  const track = (socket: Socket): Socket => {
    sockets.add(socket);
    return socket.once('close', () => sockets.delete(socket));
  };
  const hangUp = (): void => {
    for (const socket of sockets) socket.destroy();
  };
  const dialect = await client.connect(setup, track).catch((error: unknown) => {
    hangUp();
    throw error;
  });
  const db: AnyKysely = new Kysely({ dialect, log });
  // Kysely ends only a pool that it has used.
  await db.connection().execute(() => Promise.resolve());

  async function close(): Promise<void> {
    await withDeadline(() => db.destroy(), { timeoutMs: CLOSE_WAIT_MS }).catch(() => undefined);
    hangUp();
  }
  return { db, close };
}
