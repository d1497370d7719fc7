import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chownSync, cpSync, mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { makeOnce } from './make-once.js';
import { HOME } from './programs.js';
import { HOST, startServer } from './server.js';

const isRoot = process.getuid() === 0;
// PostgreSQL refuses to run as root.
const unprivileged = isRoot ? { uid: 65534, gid: 65534 } : {};

/** With `durable`, what Redis has confirmed survives `restart()`. */
export function startRedis({ durable = false } = {}) {
  const log = durable ? ['--appendonly', 'yes', '--appendfsync', 'always'] : [];
  return startServer('redis-server', {
    args: (dir, port) => ['--bind', HOST, '--port', port, '--dir', dir, '--save', '', ...log],
    ready: /Ready to accept connections/,
  });
}

/** `config` is for the `pg` client. `settings` are the server's, such as `wal_level`. */
export async function startPostgres({ fsync = false, settings = {} } = {}) {
  const flags = Object.entries({ fsync, ...settings }).flatMap((pair) => ['-c', pair.join('=')]);
  const server = await startServer('postgres', {
    user: unprivileged,
    async prepare(dir, path, options) {
      if (isRoot) chownSync(dir, unprivileged.uid, unprivileged.gid);
      const args = ['-D', dir, '-U', 'test', '-A', 'trust', '-E', 'UTF8', '--locale=C', '-N'];
      await promisify(execFile)(join(dirname(realpathSync(path)), 'initdb'), args, options);
    },
    args: (dir, port) => ['-D', dir, '-h', HOST, '-p', port, '-k', '', ...flags],
    ready: /ready to accept connections/,
    // It skips the checkpoint as SIGKILL would, but takes the child processes along.
    crash: 'SIGQUIT',
  });
  const config = { host: HOST, port: server.port, user: 'test', database: 'postgres' };
  return Object.assign(server, { config });
}

/** Pools the transactions of a server from `startPostgres`. `settings` are lines of its file. */
export async function startPgBouncer(postgres, settings = []) {
  const server = await startServer('pgbouncer', {
    args(dir, port) {
      const lines = [
        ...['[databases]', `postgres = host=${HOST} port=${postgres.port} user=test`],
        ...['[pgbouncer]', `listen_addr = ${HOST}`, `listen_port = ${port}`, 'unix_socket_dir ='],
        ...['auth_type = any', 'pool_mode = transaction', ...settings],
      ];
      writeFileSync(join(dir, 'pgbouncer.ini'), lines.join('\n'));
      // It gives up root itself, since another user may not be let into the folder that it is in.
      return [...(isRoot ? ['--user=nobody'] : []), 'pgbouncer.ini'];
    },
    ready: /process up/,
  });
  return Object.assign(server, { config: { ...postgres.config, port: server.port } });
}

/** `config` is for the `mysql2` client. */
export async function startMariaDb() {
  const server = await startServer('mariadbd', {
    prepare: (dir) => mkdirSync(join(dir, 'test')),
    args: (dir, port) => [
      '--no-defaults',
      ...(isRoot ? ['--user=root'] : []),
      `--datadir=${dir}`,
      `--socket=${join(dir, 'socket')}`,
      `--bind-address=${HOST}`,
      `--port=${port}`,
      '--skip-grant-tables',
      '--loose-feedback=OFF',
      '--character-set-server=utf8mb4',
      '--innodb-flush-log-at-trx-commit=2',
    ],
    ready: /ready for connections/,
    // Killed outright before its first checkpoint, it cannot open its data again.
    crash: 'SIGTERM',
  });
  const config = { host: HOST, port: server.port, user: 'test', database: 'test' };
  return Object.assign(server, { config });
}

const mySqlArgs = (dir) => [
  '--no-defaults',
  ...(isRoot ? ['--user=root'] : []),
  `--datadir=${join(dir, 'data')}`,
  '--innodb-redo-log-capacity=16M',
  '--innodb-flush-log-at-trx-commit=2',
  '--skip-log-bin',
];

const MYSQL_SET_UP = `create database test character set utf8mb4;
create user test;
grant all on *.* to test with grant option;
`;

/** MySQL takes seconds to make its data folder, so each server gets a copy of one that is kept. */
async function copyMySqlTemplate(dir, path, options) {
  const recipe = JSON.stringify([mySqlArgs(''), MYSQL_SET_UP, statSync(path).size]);
  const template = join(
    HOME,
    `mysql-data-${createHash('sha256').update(recipe).digest('hex').slice(0, 8)}`,
  );
  await makeOnce(template, async (draft) => {
    const setUp = join(draft, 'set-up.sql');
    mkdirSync(draft);
    writeFileSync(setUp, MYSQL_SET_UP);
    const args = [...mySqlArgs(draft), '--initialize-insecure', `--init-file=${setUp}`];
    await promisify(execFile)(path, args, options);
  });
  cpSync(template, dir, { recursive: true });
}

/** `config` is for the `mysql2` client. */
export async function startMySql() {
  const server = await startServer('mysql', {
    prepare: copyMySqlTemplate,
    args: (dir, port) => [
      ...mySqlArgs(dir),
      `--socket=${join(dir, 'socket')}`,
      `--bind-address=${HOST}`,
      `--port=${port}`,
      '--mysqlx=OFF',
    ],
    ready: /ready for connections/,
    crash: 'SIGTERM',
  });
  const config = { host: HOST, port: server.port, user: 'test', database: 'test' };
  return Object.assign(server, { config });
}

export function startNats() {
  return startServer('nats-server', {
    args: (dir, port) => ['-a', HOST, '-p', port, '-js', '-sd', dir],
    ready: /Server is ready/,
  });
}
