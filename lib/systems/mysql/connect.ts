import { connect, isIP } from 'node:net';
import { MysqlDialect } from 'kysely';
import type { SslOptions, TypeCast } from 'mysql2';
import { SluiceError } from '../../base/errors.js';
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

const FLAG = /^(true|false)$/i;
const isOn = (flag: string | undefined): boolean => flag?.toLowerCase() === 'true';

const typeCast: TypeCast = (field, next) => {
  const value: unknown = next();
  if (typeof value !== 'string') return value;
  if (field.type === 'JSON' || field.extendedFormat === 'json') return parseJson(value);
  if (field.type === 'LONGLONG') return wholeNumber(value);
  return field.type === 'DATETIME' || field.type === 'TIMESTAMP' ? isoTime(value) : value;
};

export const mysql: Driver = {
  takes: {
    ...{ ssl_ca: ANY, ssl_cert: ANY, ssl_key: ANY, ssl_key_password: ANY },
    ...{ ssl_verify_cert: FLAG, ssl_verify_identity: FLAG, ssl_disabled: FLAG },
    charset: /^utf8(mb[34])?$/,
  },

  async dialect(setup) {
    const { createPool } = await importPeer('MySQL', 'mysql2', () => import('mysql2'));
    const { host, port, database, user, password } = setup.settings;
    const socket = { host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 };
    const pool = createPool({
      ...{ host, port, database, user, password, ssl: tlsOptions(setup) },
      ...{ typeCast, supportBigNumbers: true, dateStrings: true, jsonStrings: true, timezone: 'Z' },
      connectionLimit: MOST_CONNECTIONS,
      connectTimeout: setup.connectTimeoutMs,
      stream: () => setup.track(connect(socket)),
    });
    (await pool.promise().getConnection()).release();
    return new MysqlDialect({ pool });
  },
};

function tlsOptions({ args, context, settings }: DriverSetup): SslOptions | undefined {
  const { ssl_ca: ca, ssl_cert: cert, ssl_verify_cert: verifies } = args;
  const verifyIdentity = isOn(args.ssl_verify_identity);
  const rejectUnauthorized = verifyIdentity || (verifies ? isOn(verifies) : ca !== undefined);
  if (isOn(args.ssl_disabled) || !(ca || cert || rejectUnauthorized)) return undefined;
  // mysql2 would accept a certificate that is not for this address.
  if (verifyIdentity && isIP(settings.host)) {
    throw new SluiceError("ssl_verify_identity needs the server's name as host, not its address.");
  }
  return {
    ca: readPem(ca, context),
    cert: readPem(cert, context),
    key: readPem(args.ssl_key, context),
    passphrase: args.ssl_key_password,
    rejectUnauthorized,
    verifyIdentity,
  };
}
