import { isIP } from 'node:net';
import type { Redis, RedisOptions } from 'ioredis';
import { messageOf, OptionError } from '../../base/errors.js';
import { importPeer } from '../../base/import-peer.js';
import { checkArgument, having } from '../../base/options.js';
import { cannotConnect, readPem } from '../../io/connector/connecting.js';
import { RedisConnection, type RedisClient } from '../../strategies/redis/connection.js';
import { showsLogin } from './errors.js';
import type { RedisServer } from './options.js';

export {
  RedisConnection,
  sharedConnection,
  type RedisClient,
} from '../../strategies/redis/connection.js';

const clientRule = having('an ioredis client, from new Redis(url)', 'duplicate', 'call');

export function checkClient(owner: string, redis: RedisClient): void {
  checkArgument(owner, 'redis', redis, clientRule);
  if (redis.isCluster) {
    throw new OptionError(
      `${owner}: redis takes a client for one server or for Sentinel, but got a Cluster.`,
    );
  }
}

const URL_TIMEOUT_MS = 10_000;

/** Gives a client once its server has answered. `what` names it in errors, and paths begin at `dir`. */
export async function connectToRedis(
  what: string,
  server: RedisServer | URL,
  dir = '',
): Promise<Redis> {
  // Early versions of ioredis have no named export.
  const { default: ioredis } = await importPeer('Redis', 'ioredis', () => import('ioredis'));
  let client: Redis | undefined;
  try {
    client =
      server instanceof URL
        ? new ioredis.default(server.href, { lazyConnect: true, connectTimeout: URL_TIMEOUT_MS })
        : new ioredis.default(clientOptions(server, dir));
    // The command that a failure concerns reports it.
    client.on('error', () => undefined);
    const probe = new RedisConnection(client, client.options.commandTimeout ?? URL_TIMEOUT_MS);
    await probe.use((redis) => redis.ping()).finally(() => probe.close());
    return client;
  } catch (error) {
    if (client && showsLogin(error)) return client;
    const place = server instanceof URL ? server.host : `${server.host}:${server.port}`;
    // A refused login holds the command, and so the password.
    throw cannotConnect(what, place, new Error(messageOf((error as Error).cause ?? error)));
  }
}

function clientOptions(server: RedisServer, dir: string) {
  const { host, port, user, password, cacert, cert, key } = server;
  const tls = {
    ca: readPem(cacert, dir),
    cert: readPem(cert, dir),
    key: readPem(key, dir),
    passphrase: server.key_password,
    servername: isIP(host) ? undefined : host,
  };
  return {
    ...{ host, port, username: user, password, db: server.database },
    ...((server.tls || cacert || cert) && { tls }),
    connectTimeout: Math.ceil(server.socket_connect_timeout * 1000),
    commandTimeout: Math.ceil(server.socket_timeout * 1000),
    keepAlive: server.socket_keepalive ? 30_000 : undefined,
    lazyConnect: true,
    maxRetriesPerRequest: 0,
    disconnectTimeout: 0,
  } satisfies RedisOptions;
}
