import { Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { PostgresDialect } from 'kysely';
import type Pg from 'pg';
import { importPeer } from '../../base/import-peer.js';
import { ANY, MOST_CONNECTIONS, type ServerClient, type ServerSetup } from '../sql/server.js';

export const loadPg = async (): Promise<typeof Pg> =>
  (await importPeer('PostgreSQL', 'pg', () => import('pg'))).default;

/** Opens a pool that has logged in once, and that outlives the loss of a connection. */
export async function openPool(
  given: Pg.PoolConfig,
  track = (socket: Socket) => socket,
): Promise<Pg.Pool> {
  const pg = await loadPg();
  const config = { ...given, keepAlive: true, keepAliveInitialDelayMillis: 30_000 };
  // Every pg takes a socket, but only a newer one a function that makes it.
  class Client extends pg.Client {
    constructor() {
      super({ ...config, stream: track(new Socket()) as never });
      // Without a listener, a lost connection ends the process. The pool replaces it.
      this.on('error', () => undefined);
    }
  }
  const pool = new pg.Pool({ ...config, Client }).on('error', () => undefined);
  (await pool.connect()).release();
  return pool;
}

export const postgresClient: ServerClient = {
  takes: {
    sslmode: /^(disable|allow|prefer|require|verify-ca|verify-full)$/,
    ...{ sslrootcert: ANY, sslcert: ANY, sslkey: ANY, sslpassword: ANY },
    ...{ application_name: ANY, options: ANY },
  },

  connect: (setup, track) =>
    connectBy(setup, async (config) => {
      const pool = await openPool({ ...config, max: MOST_CONNECTIONS }, track);
      return new PostgresDialect({ pool });
    }),
};

/** Calls `connect` with pg's form of a job's connection, and again without TLS if `sslmode` allows. */
export async function connectBy<Connected>(
  setup: ServerSetup,
  connect: (config: Pg.ClientConfig) => Promise<Connected>,
): Promise<Connected> {
  const { sslmode = 'prefer', application_name = 'sluice', options } = setup.args;
  const connectionTimeoutMillis = setup.connectTimeoutMs;
  const config = { ...setup.login, application_name, options, connectionTimeoutMillis };
  if (sslmode === 'disable') return connect({ ...config, ssl: false });
  return connect({ ...config, ssl: tlsOptions(sslmode, setup) }).catch((error: unknown) => {
    const mayGoWithout = sslmode === 'prefer' || sslmode === 'allow';
    if (!mayGoWithout || !String(error).includes('does not support SSL')) throw error;
    return connect({ ...config, ssl: false });
  });
}

/** The modes mean what they do in libpq. */
function tlsOptions(mode: string, { args, login, readPem }: ServerSetup): ConnectionOptions {
  const ca = readPem(args.sslrootcert);
  return {
    ca,
    host: login.host,
    cert: readPem(args.sslcert),
    key: readPem(args.sslkey),
    passphrase: args.sslpassword,
    rejectUnauthorized: mode.startsWith('verify') || ca !== undefined,
    ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
}
