import { connect, isIP } from 'node:net';
import { MysqlDialect } from 'kysely';
import type { SslOptions } from 'mysql2';
import { SluiceError } from '../../base/errors.js';
import { importPeer } from '../../base/import-peer.js';
import { ANY, MOST_CONNECTIONS, type ServerClient, type ServerSetup } from '../sql/server.js';

const FLAG = /^(true|false)$/i;
const isOn = (flag: string | undefined): boolean => flag?.toLowerCase() === 'true';

export const mysqlClient: ServerClient = {
  takes: {
    ...{ ssl_ca: ANY, ssl_cert: ANY, ssl_key: ANY, ssl_key_password: ANY },
    ...{ ssl_verify_cert: FLAG, ssl_verify_identity: FLAG, ssl_disabled: FLAG },
    charset: /^utf8(mb[34])?$/,
  },

  async connect(setup, track) {
    const { createPool } = await importPeer('MySQL', 'mysql2', () => import('mysql2'));
    const { host, port } = setup.login;
    const socket = { host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 };
    const pool = createPool({
      ...{ ...setup.login, supportBigNumbers: true, timezone: 'Z', ssl: tlsOptions(setup) },
      connectionLimit: MOST_CONNECTIONS,
      connectTimeout: setup.connectTimeoutMs,
      stream: () => track(connect(socket)),
    });
    (await pool.promise().getConnection()).release();
    return new MysqlDialect({ pool });
  },
};

function tlsOptions({ args, login, readPem }: ServerSetup): SslOptions | undefined {
  const { ssl_ca: ca, ssl_cert: cert, ssl_verify_cert: verifies } = args;
  const verifyIdentity = isOn(args.ssl_verify_identity);
  const rejectUnauthorized = verifyIdentity || (verifies ? isOn(verifies) : ca !== undefined);
  if (isOn(args.ssl_disabled) || !(ca || cert || rejectUnauthorized)) return undefined;
  // mysql2 would accept a certificate that is not for this address.
  if (verifyIdentity && isIP(login.host)) {
    throw new SluiceError("ssl_verify_identity needs the server's name as host, not its address.");
  }
  return {
    ca: readPem(ca),
    cert: readPem(cert),
    key: readPem(args.ssl_key),
    passphrase: args.ssl_key_password,
    rejectUnauthorized,
    verifyIdentity,
  };
}
