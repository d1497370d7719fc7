import { existsSync, mkdirSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, resolve } from 'node:path';
import { Kysely, type LogEvent } from 'kysely';
import { withDeadline } from '../../../../base/deadline.js';
import { describe } from '../../../../base/options.js';
import type { AnyDatabase } from '../../../../systems/sql/dialect.js';
import { DatabaseError } from '../../../../systems/sql/errors.js';
import type { SqlServerSettings } from '../../connections/sql.js';
import type { BlockContext } from '../../model/context.js';
import { cannotConnect } from '../shared/connecting.js';
import { mysql } from '../../../../systems/mysql/connect.js';
import { DEFAULT_FILE } from './options.js';
import { postgresql } from '../../../../systems/postgres/connect.js';

const DRIVERS = { postgresql, mysql };
const SECONDS = /^[1-9]\d{0,4}$/;
const CLOSE_WAIT_MS = 2000;

/** Checks the connection now, and gives what connects. The job's blocks share one pool. */
export function databaseOf(
  name: string | undefined,
  context: BlockContext,
  { mayCreate = false } = {},
): () => Promise<AnyDatabase> {
  if (name === undefined) return () => openFile(DEFAULT_FILE, context, mayCreate);
  const settings = context.connection(name, 'postgresql', 'mysql', 'sqlite');
  if (settings.type === 'sqlite') return () => openFile(settings.database, context, mayCreate);
  const args = argumentsOf(name, settings, context);
  const open = () => openServer(name, settings, args, context);
  return async () => (await context.resource(`sql ${name}`, open, ({ close }) => close())).db;
}

async function openFile(file: string, context: BlockContext, mayCreate: boolean) {
  const path = resolve(context.job.dataDir, file);
  if (mayCreate) mkdirSync(dirname(path), { recursive: true });
  else if (!existsSync(path)) throw new DatabaseError(`There is no SQLite database ${path}.`);
  const { openSqlite } = await import('../../../../systems/sqlite/embedded/open-sqlite.js');
  return context.resource(
    `sqlite ${path}`,
    () => openSqlite(path),
    (db) => db.destroy(),
  );
}

/** An argument that was passed over might be the one that turns TLS on. */
function argumentsOf(name: string, settings: SqlServerSettings, context: BlockContext) {
  const takes = new Map(Object.entries(DRIVERS[settings.type].takes));
  takes.set('connect_timeout', SECONDS);
  const given = Object.entries({ ...settings.query_args, ...settings.connect_args });
  for (const [key, value] of given) {
    const form = takes.get(key);
    if (form?.test(String(value))) continue;
    const problem = form
      ? `cannot be ${describe(value)}`
      : `is not one of ${[...takes.keys()].join(', ')}`;
    context.refuse(['connection'], `The argument ${key} of '${name}' ${problem}.`);
  }
  return Object.fromEntries(given.map(([key, value]) => [key, String(value)]));
}

async function openServer(
  name: string,
  settings: SqlServerSettings,
  args: Record<string, string>,
  context: BlockContext,
) {
  const sockets = new Set<Socket>();
  const track = (socket: Socket): Socket => {
    sockets.add(socket);
    return socket.once('close', () => sockets.delete(socket));
  };
  const hangUp = (): void => {
    for (const socket of sockets) socket.destroy();
  };
  const connectTimeoutMs = 1000 * Number(args.connect_timeout ?? 5);
  const dialect = await DRIVERS[settings.type]
    .dialect({ settings, args, connectTimeoutMs, context, track })
    .catch((error: unknown) => {
      hangUp();
      throw cannotConnect(name, settings, error);
    });
  const log = ({ query }: LogEvent): void => {
    context.log.info(`${name}: ${query.sql}`);
  };
  const db: AnyDatabase = new Kysely({ dialect, ...(settings.debug && { log }) });
  // Kysely ends only a pool that it has used.
  await db.connection().execute(() => Promise.resolve());

  async function close(): Promise<void> {
    await withDeadline(() => db.destroy(), { timeoutMs: CLOSE_WAIT_MS }).catch(() => undefined);
    hangUp();
  }
  return { db, close };
}
