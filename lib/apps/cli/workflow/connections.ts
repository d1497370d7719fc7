// A URL may hold a password, so an error gives only its host and port.
import type { Kysely } from 'kysely';
import { messageOf, SluiceError } from '../../../base/errors.js';
import { importPeer } from '../../../base/import-peer.js';
import { onDemand, type WorkflowBroker } from '../../workflow/index.js';
import { UsageError } from '../command/exit.js';

interface Opened<Thing> {
  readonly value: Thing;
  readonly close: () => unknown;
}

const CONNECT_TIMEOUT_MS = 10_000;
const NATS_PEERS = '@nats-io/transport-node @nats-io/jetstream';

function urlOf(text: string, schemes: RegExp, mistake: string): URL {
  if (schemes.test(text) && URL.canParse(text)) {
    const url = new URL(text);
    // An unescaped `/`, `?` or `#` in a password would make its start the host or the port.
    const isWhole = !(url.pathname + url.hash).includes('@') && !/^[^=]*@/.test(url.search);
    if (isWhole && !/%(?![\da-f]{2})/i.test(url.username + url.password)) return url;
  }
  throw new UsageError(`${mistake} In a password, percent-encode any of / ? # and %.`);
}

const cannotConnect = (system: string, { host }: URL, error: unknown): SluiceError =>
  new SluiceError(`Cannot connect to ${system} at ${host}: ${messageOf(error)}`);

/** A path is left for the service to open. */
export async function openDatabase(where: string): Promise<Opened<string | Kysely<unknown>>> {
  if (!/:\/\/|\bpassword=/.test(where)) return { value: where, close: () => undefined };
  const mistake = '--database takes the path of a SQLite file, or a postgres:// URL.';
  const url = urlOf(where, /^postgres(ql)?:\/\//, mistake);
  const { default: pg } = await importPeer('PostgreSQL', 'pg', () => import('pg'));
  const { Kysely, PostgresDialect } = await import('kysely');
  const pool = new pg.Pool({
    connectionString: where,
    fallback_application_name: 'sluice',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: 30_000,
  });
  // Without these, a lost connection ends the process. The pool replaces it.
  pool.on('error', () => undefined);
  pool.on('connect', (client) => client.on('error', () => undefined));
  try {
    (await pool.connect()).release();
  } catch (error) {
    throw cannotConnect('PostgreSQL', url, error);
  }
  return { value: new Kysely({ dialect: new PostgresDialect({ pool }) }), close: () => pool.end() };
}

export function openBroker(where: string, name?: string): Promise<Opened<WorkflowBroker>> {
  const mistake = '--broker takes a nats://, tls://, redis:// or rediss:// URL.';
  const url = urlOf(where, /^(nats|tls|rediss?):\/\/[^/]/, mistake);
  return url.protocol.startsWith('redis') ? openRedis(url, name) : openNats(url, name);
}

async function openNats(url: URL, name?: string): Promise<Opened<WorkflowBroker>> {
  const load = () => Promise.all([import('@nats-io/transport-node'), import('@nats-io/jetstream')]);
  const [{ connect }] = await importPeer('NATS', NATS_PEERS, load);
  const { natsBroker } = await onDemand.natsBroker();
  const [user, pass] = [url.username, url.password].map(decodeURIComponent);
  const connection = await connect({
    servers: url.host,
    // As for NATS's own tools, a name with no password is a token.
    ...(pass ? { user, pass } : user && { token: user }),
    ...(url.protocol === 'tls:' && { tls: {} }),
    timeout: CONNECT_TIMEOUT_MS,
    maxReconnectAttempts: -1,
  }).catch((error: unknown) => {
    throw cannotConnect('NATS', url, error);
  });
  return { value: natsBroker(connection, { name }), close: () => connection.close() };
}

async function openRedis(url: URL, name?: string): Promise<Opened<WorkflowBroker>> {
  const { Redis } = await importPeer('Redis', 'ioredis', () => import('ioredis'));
  const { redisBroker } = await onDemand.redisBroker();
  const redis = new Redis(url.href, { lazyConnect: true, connectTimeout: CONNECT_TIMEOUT_MS });
  // `connect` says only that the connection is closed, and this event says why.
  let reason: unknown;
  redis.on('error', (error) => (reason ??= error));
  const close = (): void => {
    redis.disconnect();
  };
  await redis.connect().catch((error: unknown) => {
    close();
    throw cannotConnect('Redis', url, reason ?? error);
  });
  return { value: redisBroker(redis, { name }), close };
}
