import { isIP } from 'node:net';
import type { Redis, RedisOptions } from 'ioredis';
import { messageOf } from '../../../../base/errors.js';
import { importPeer } from '../../../../base/import-peer.js';
import { Connection } from '../../../../systems/redis/connection.js';
import type { RedisSettings } from '../../connections/redis.js';
import type { BlockContext } from '../../model/context.js';
import { cannotConnect, readPem } from '../shared/connecting.js';

/** A server that has answered. The job's blocks share one for each connection's name. */
export interface RedisServer {
  /** What sources and sinks make their own connections like. */
  readonly client: Redis;
  /** For a block's own commands. */
  readonly connection: Connection;
  /** Gives integers as their digits, so that none is rounded. It connects at its first use. */
  readonly exact: Connection;
  readonly timeoutMs: number;
}

/** Checks the connection now, and gives what connects. */
export function redisOf(name: string, context: BlockContext): () => Promise<RedisServer> {
  const settings = context.connection(name, 'redis');
  if (!settings.cert !== !settings.key) {
    context.refuse(['connection'], `'${name}' needs both cert and key, or neither.`);
  }
  return () => context.resource(`redis ${name}`, () => connect(name, settings, context), close);
}

async function connect(
  name: string,
  settings: RedisSettings,
  context: BlockContext,
): Promise<RedisServer> {
  const { Redis } = await importPeer('Redis', 'ioredis', () => import('ioredis'));
  const timeoutMs = Math.ceil(settings.socket_timeout * 1000);
  let server: RedisServer | undefined;
  try {
    const client = new Redis({ ...clientOptions(settings, context), commandTimeout: timeoutMs });
    // The command that a failure concerns reports it.
    client.on('error', () => undefined);
    // Under RESP3, scores would come as digits too, and pass for integers.
    const exact = new Connection(client, timeoutMs, { stringNumbers: true, protocol: 2 });
    server = { client, connection: new Connection(client, timeoutMs), exact, timeoutMs };
    await server.connection.use((redis) => redis.ping());
    return server;
  } catch (error) {
    if (server) await close(server);
    // A refused login holds the command, and so the password.
    throw cannotConnect(name, settings, new Error(messageOf((error as Error).cause ?? error)));
  }
}

async function close({ client, connection, exact }: RedisServer): Promise<void> {
  client.disconnect();
  await Promise.all([connection.close(), exact.close()]);
}

function clientOptions(settings: RedisSettings, context: BlockContext) {
  const { host, port, user, password, cacert, cert, key } = settings;
  const tls = {
    ca: readPem(cacert, context),
    cert: readPem(cert, context),
    key: readPem(key, context),
    passphrase: settings.key_password,
    servername: isIP(host) ? undefined : host,
  };
  return {
    ...{ host, port, username: user, password, db: settings.database },
    ...((settings.tls || cacert || cert) && { tls }),
    connectTimeout: Math.ceil(settings.socket_connect_timeout * 1000),
    keepAlive: settings.socket_keepalive ? 30_000 : undefined,
    lazyConnect: true,
    maxRetriesPerRequest: 0,
    disconnectTimeout: 0,
  } satisfies RedisOptions;
}
