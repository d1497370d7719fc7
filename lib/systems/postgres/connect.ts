import { Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { PostgresDialect } from 'kysely';
import type Pg from 'pg';
import { importPeer } from '../../base/import-peer.js';
import { parseJson } from '../../io/json/parse-json.js';
import { readPem } from '../../apps/job/blocks/shared/connecting.js';
import {
  ANY,
  isoTime,
  MOST_CONNECTIONS,
  wholeNumber,
  type Driver,
  type DriverSetup,
} from '../sql/server.js';

type Parse = (text: string) => unknown;

/** The types that pg would round or reshape, each by its number and that of its array. */
const PARSERS: Readonly<Record<string, readonly [number, number, Parse]>> = {
  bigint: [20, 1016, wholeNumber],
  numeric: [1700, 1231, String],
  date: [1082, 1182, String],
  interval: [1186, 1187, String],
  timestamp: [1114, 1115, isoTime],
  timestamptz: [1184, 1185, isoTime],
  json: [114, 199, parseJson],
  jsonb: [3802, 3807, parseJson],
  point: [600, 1017, String],
  circle: [718, 719, String],
};

const TEXT_ARRAY = 1009;

export const postgresql: Driver = {
  takes: {
    sslmode: /^(disable|allow|prefer|require|verify-ca|verify-full)$/,
    ...{ sslrootcert: ANY, sslcert: ANY, sslkey: ANY, sslpassword: ANY },
    ...{ application_name: ANY, options: ANY },
  },

  async dialect(setup) {
    const { default: pg } = await importPeer('PostgreSQL', 'pg', () => import('pg'));
    const { host, port, database, user, password } = setup.settings;
    const { sslmode = 'prefer', application_name = 'sluice', options } = setup.args;
    const types = exactTypes(pg);

    async function connect(ssl: ConnectionOptions | false): Promise<PostgresDialect> {
      const pool = new pg.Pool({
        ...{ host, port, database, user, password, application_name, options, ssl, types },
        max: MOST_CONNECTIONS,
        connectionTimeoutMillis: setup.connectTimeoutMs,
        stream: () => setup.track(new Socket()),
        keepAlive: true,
        keepAliveInitialDelayMillis: 30_000,
      });
      // Without these, a lost connection ends the process. The pool replaces it.
      pool.on('error', () => undefined);
      pool.on('connect', (client) => client.on('error', () => undefined));
      (await pool.connect()).release();
      return new PostgresDialect({ pool });
    }

    if (sslmode === 'disable') return connect(false);
    return connect(tlsOptions(sslmode, setup)).catch((error: unknown) => {
      const mayGoWithout = sslmode === 'prefer' || sslmode === 'allow';
      if (mayGoWithout && String(error).includes('does not support SSL')) return connect(false);
      throw error;
    });
  },
};

function exactTypes(pg: typeof Pg): Pg.CustomTypesConfig {
  const types = new pg.TypeOverrides();
  const split = types.getTypeParser(TEXT_ARRAY) as unknown as Parse;
  for (const [type, arrayType, parse] of Object.values(PARSERS)) {
    const parseAll = (part: unknown): unknown =>
      Array.isArray(part) ? part.map(parseAll) : part === null ? null : parse(part as string);
    types.setTypeParser(type, parse);
    types.setTypeParser(arrayType, (text) => parseAll(split(text)));
  }
  return types;
}

/** The modes mean what they do in libpq. */
function tlsOptions(mode: string, { args, context, settings }: DriverSetup): ConnectionOptions {
  const ca = readPem(args.sslrootcert, context);
  return {
    ca,
    host: settings.host,
    cert: readPem(args.sslcert, context),
    key: readPem(args.sslkey, context),
    passphrase: args.sslpassword,
    rejectUnauthorized: mode.startsWith('verify') || ca !== undefined,
    ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
}
