import { Kysely, MysqlDialect, PostgresDialect } from 'kysely';
import { createPool } from 'mysql2';
import pg from 'pg';
import Cursor from 'pg-cursor';
import { openSqlite } from '../../lib/entries/sql.js';
import { startMariaDb, startMySql, startPostgres } from './servers/index.js';

/** `config` is a server's own, with any other option of the client's pool. */
export function connectPostgres(config, options = {}) {
  // pg reports the loss of an idle connection to the pool's owner.
  const pool = new pg.Pool(config).on('error', () => {});
  return new Kysely({ dialect: new PostgresDialect({ pool, cursor: Cursor }), ...options });
}

export function connectMysql(config, options = {}) {
  return new Kysely({ dialect: new MysqlDialect({ pool: createPool(config) }), ...options });
}

const SERVERS = {
  postgres: { start: startPostgres, connect: connectPostgres },
  mysql: { start: startMySql, connect: connectMysql },
  mariadb: { start: startMariaDb, connect: connectMysql },
};

export const SERVER_SYSTEMS = Object.keys(SERVERS);
export const SYSTEMS = ['sqlite', ...SERVER_SYSTEMS];

/** The type of a column that holds a million characters. */
export const longText = (system) => (system === 'postgres' ? 'text' : 'longtext');

/**
 * Starts a database of one of `SYSTEMS`, with `db` on it. On a server, `connect(poolOptions)` makes
 * another instance, which its caller destroys. Call `stop()` in `afterAll`.
 */
export async function startDatabase(system) {
  if (system === 'sqlite') {
    const db = openSqlite(':memory:');
    return { system, dialect: system, db, stop: () => db.destroy() };
  }
  const server = await SERVERS[system].start();
  const connect = (pool, options) =>
    SERVERS[system].connect({ ...server.config, ...pool }, options);
  const db = connect();
  const dialect = system === 'mariadb' ? 'mysql' : system;
  return { system, dialect, server, db, connect, stop: () => db.destroy().finally(server.stop) };
}
