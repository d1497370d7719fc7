import { existsSync, mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { LogEvent } from 'kysely';
import { describe } from '../../../../base/options.js';
import { cannotConnect, readPem } from '../../../../io/connector/connecting.js';
import { databaseOf } from '../../../../systems/databases.js';
import { mysqlClient } from '../../../../systems/mysql/connect.js';
import { postgresClient } from '../../../../systems/postgres/connect.js';
import type { Database } from '../../../../systems/sql/dialect.js';
import { DatabaseError } from '../../../../systems/sql/errors.js';
import { openServer, type ServerSetup } from '../../../../systems/sql/server.js';
import type { SqlServerSettings } from '../../connections/sql.js';
import type { BlockContext } from '../../model/context.js';
import { DEFAULT_FILE } from './options.js';

const CLIENTS = { postgresql: postgresClient, mysql: mysqlClient };
const SECONDS = /^[1-9]\d{0,4}$/;

/** Checks the connection now, and gives what connects. The job's blocks share one pool. */
export function planConnection(
  name: string | undefined,
  context: BlockContext,
  { mayCreate = false } = {},
): () => Promise<Database> {
  if (name === undefined) return () => openFile(DEFAULT_FILE, context, mayCreate);
  const settings = context.connection(name, 'postgresql', 'mysql', 'sqlite');
  if (!('port' in settings)) return () => openFile(settings.database, context, mayCreate);
  const setup = serverSetup(name, settings, context);
  const log = ({ query }: LogEvent): void => {
    context.log.info(`${name}: ${query.sql}`);
  };
  const open = () =>
    openServer(CLIENTS[settings.type], setup, settings.debug ? log : undefined).catch(
      (error: unknown) => {
        throw cannotConnect(`'${name}'`, `${settings.host}:${settings.port}`, error);
      },
    );
  return async () => {
    const { db } = await context.resource(`sql ${name}`, open, ({ close }) => close());
    return databaseOf(context.label, db);
  };
}

export function serverSetup(
  name: string,
  settings: SqlServerSettings,
  context: BlockContext,
): ServerSetup {
  const { host, port, database, user, password } = settings;
  const args = argumentsOf(name, settings, context);
  return {
    login: { host, port, database, user, password },
    args,
    connectTimeoutMs: 1000 * Number(args.connect_timeout ?? 5),
    readPem: (path) => readPem(path, context.job.dir),
  };
}

async function openFile(file: string, context: BlockContext, mayCreate: boolean) {
  const path = resolve(context.job.dataDir, file);
  if (mayCreate) mkdirSync(dirname(path), { recursive: true });
  else if (!existsSync(path)) throw new DatabaseError(`There is no SQLite database ${path}.`);
  const { openConfined } = await import('../../../../systems/sqlite/embedded/open-sqlite.js');
  const open = () => openConfined(path, { mayChange: context.purpose !== 'preview' || mayCreate });
  const db = await context.resource(`sqlite ${path}`, open, (opened) => opened.destroy());
  return databaseOf(context.label, db);
}

/** An argument that was passed over might be the one that turns TLS on. */
function argumentsOf(name: string, settings: SqlServerSettings, context: BlockContext) {
  const takes = new Map(Object.entries(CLIENTS[settings.type].takes));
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
