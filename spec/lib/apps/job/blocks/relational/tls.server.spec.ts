import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, it, onTestFinished, vi } from 'vitest';
import { startDatabase } from '../../../../../support/databases.js';
import { runJob } from '../../../../../support/jobs.js';
import { HOST, startServer } from '../../../../../support/servers/server.js';
import { tempDir } from '../../../../../support/temp-dir.js';

/** A certificate that signs itself, for `localhost` alone. */
function certificate() {
  const dir = tempDir();
  const [cert, key] = [join(dir, 'cert.pem'), join(dir, 'key.pem')];
  const request =
    'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost';
  execFileSync('openssl', [...request.split(' '), '-out', cert, '-keyout', key], { stdio: 'pipe' });
  return { cert, key };
}

async function ask(db, uses, options) {
  const steps = [{ uses, with: { connection: 'db', ...options } }];
  return (await runJob({ steps }, { input: [{}], connections: { db } })).written;
}

const PING = { cmd: 'PING', args: [], language: 'sql', field: 'reply' };

it("connects to Redis with its own and the server's certificate", async () => {
  const { cert, key } = certificate();
  const files = ['--tls-cert-file', cert, '--tls-key-file', key, '--tls-ca-cert-file', cert];
  const server = await startServer('redis-server', {
    args: (dir, port) => [
      '--bind',
      HOST,
      '--port',
      '0',
      '--tls-port',
      port,
      '--dir',
      dir,
      ...files,
    ],
    ready: /Ready to accept connections/,
  });
  onTestFinished(server.stop);
  const db = { type: 'redis', host: 'localhost', port: server.port, cert, key };
  expect(await ask({ ...db, cacert: cert }, 'redis.lookup', PING)).toEqual([{ reply: 'PONG' }]);
  await expect(ask(db, 'redis.lookup', PING)).rejects.toThrow(/Cannot connect.*self-signed/);
});

it("checks PostgreSQL's certificate as far as sslmode says", async () => {
  const { cert, key } = certificate();
  const { db, server, stop } = await startDatabase('postgres');
  onTestFinished(stop);
  // The server must own its key, so it writes the files itself.
  for (const [path, name] of [
    [cert, 'server.crt'],
    [key, 'server.key'],
  ]) {
    const lines = readFileSync(path, 'utf8')
      .trim()
      .split('\n')
      .map((line) => sql`(${sql.lit(line)})`);
    await sql`copy (values ${sql.join(lines)}) to program ${sql.lit(`umask 077; cat > ${name}`)}`.execute(
      db,
    );
  }
  await sql`alter system set ssl = on`.execute(db);
  await sql`select pg_reload_conf()`.execute(db);
  const query = 'select ssl from pg_stat_ssl where pid = pg_backend_pid()';
  const isSecure = async (connect_args, host = HOST) => {
    const settings = { type: 'postgresql', ...server.config, host, connect_args };
    return (await ask(settings, 'relational.lookup', { query }))[0].ssl;
  };
  await vi.waitFor(async () => expect(await isSecure({})).toBe(true), 10_000);
  expect(await isSecure({ sslmode: 'disable' })).toBe(false);
  expect(await isSecure({ sslmode: 'verify-ca', sslrootcert: cert })).toBe(true);
  const full = { sslmode: 'verify-full', sslrootcert: cert };
  expect(await isSecure(full, 'localhost')).toBe(true);
  await expect(isSecure(full)).rejects.toThrow(/does not match/);
  await expect(isSecure({ sslmode: 'verify-ca' })).rejects.toThrow(/self-signed/);
});

it("checks MySQL's certificate as far as its arguments say", async () => {
  const { cert, key } = certificate();
  const server = await startServer('mariadbd', {
    prepare: (dir) => mkdirSync(join(dir, 'test')),
    args: (dir, port) => [
      ...['--no-defaults', '--skip-grant-tables', '--loose-feedback=OFF', `--datadir=${dir}`],
      ...[`--socket=${join(dir, 'socket')}`, `--bind-address=${HOST}`, `--port=${port}`],
      ...[`--ssl-cert=${cert}`, `--ssl-key=${key}`, ...(process.getuid() ? [] : ['--user=root'])],
    ],
    ready: /ready for connections/,
  });
  onTestFinished(server.stop);
  const query = `select variable_value <> '' as secure from information_schema.session_status
    where variable_name = 'ssl_cipher'`;
  const isSecure = async (connect_args, host = HOST) => {
    const db = { type: 'mysql', host, port: server.port, user: 'test', database: 'test' };
    return (await ask({ ...db, connect_args }, 'relational.lookup', { query }))[0].secure;
  };
  expect([await isSecure({}), await isSecure({ ssl_ca: cert })]).toEqual([0, 1]);
  const full = { ssl_ca: cert, ssl_verify_identity: true };
  expect(await isSecure(full, 'localhost')).toBe(1);
  await expect(isSecure(full)).rejects.toThrow(/needs the server's name/);
  await expect(isSecure({ ssl_verify_cert: true })).rejects.toThrow(/self-signed/);
});

it('gives up on a server that never answers', async () => {
  const silent = createServer((socket) => socket.on('error', () => undefined).resume());
  await once(silent.listen(0, HOST), 'listening');
  const at = { host: HOST, port: silent.address().port };
  const login = { ...at, user: 'u', database: 'd', connect_args: { connect_timeout: 1 } };
  const outcomes = await Promise.allSettled([
    ask({ type: 'redis', ...at, socket_timeout: 0.1 }, 'redis.lookup', PING),
    ask({ type: 'postgresql', ...login }, 'relational.lookup', { query: 'select 1' }),
    ask({ type: 'mysql', ...login }, 'relational.lookup', { query: 'select 1' }),
  ]);
  for (const { reason } of outcomes) expect(reason.message).toMatch(/Cannot connect to 'db'/);
  // It closes only once every client has hung up.
  await once(silent.close(), 'close');
});
