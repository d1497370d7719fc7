import { isIP } from 'node:net';
import type { Redis, RedisOptions } from 'ioredis';
import { after, type Timer } from '../../base/clock.js';
import { messageOf, OptionError } from '../../base/errors.js';
import { importPeer } from '../../base/import-peer.js';
import { checkArgument, having } from '../../base/options.js';
import { cannotConnect, readPem } from '../../io/connector/connecting.js';
import { isOutage, isReply, RedisConnectionError, showsLogin } from './errors.js';
import type { RedisServer } from './options.js';

/** An ioredis client for one server or for Sentinel, whatever its protocol and reply mapping. */
export interface RedisClient extends Pick<Redis, 'options' | 'isCluster' | 'status' | 'call'> {
  duplicate(overrides?: RedisOptions): unknown;
}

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

/** A client that neither queues, resends nor reconnects, so that its user learns of every loss. */
const PLAIN: RedisOptions = {
  lazyConnect: true,
  retryStrategy: () => null,
  reconnectOnError: null,
  enableOfflineQueue: false,
  enableReadyCheck: false,
  enableAutoPipelining: false,
  commandTimeout: undefined,
  socketTimeout: undefined,
  blockingTimeout: undefined,
  disconnectTimeout: 0,
  stringNumbers: false,
  replyMapping: 'legacy',
};

/** One client made like the caller's, which lasts until its first outage. */
interface Copy {
  readonly client: Redis;
  /** Undefined once it is connected. */
  connecting?: Promise<void>;
  /** ioredis gives the reason for a closed connection only as an event. */
  failure?: Error;
}

/** A connection of our own, made like the caller's on first use and again after each outage. */
export class RedisConnection {
  readonly #model: RedisClient;
  readonly #timeoutMs: number;
  readonly #overrides: RedisOptions;
  #copy: Copy | undefined;
  #isClosed = false;

  constructor(model: RedisClient, timeoutMs: number, overrides: RedisOptions = {}) {
    this.#model = model;
    this.#timeoutMs = timeoutMs;
    this.#overrides = overrides;
  }

  /** Runs `send` under the deadline, at once if connected. `blockMs` is how long Redis may wait. */
  async use<R>(send: (client: Redis) => Promise<R>, blockMs = 0): Promise<R> {
    if (this.#isClosed) throw new RedisConnectionError('The connection to Redis is closed.');
    if (this.#copy?.client.status === 'end') this.#copy = undefined;
    const copy = (this.#copy ??= this.#connect());
    let timer: Timer | undefined;
    try {
      return await new Promise<R>((resolve, reject) => {
        const giveUp = (): void => {
          reject(new Error(`no answer within ${this.#timeoutMs} ms`));
        };
        // An answer that came while the process was busy is read before an immediate runs.
        timer = after(Math.max(this.#timeoutMs, 2 * blockMs), () => setImmediate(giveUp));
        (copy.connecting?.then(() => send(copy.client)) ?? send(copy.client)).then(resolve, reject);
      });
    } catch (thrown) {
      const error: unknown = copy.failure ?? thrown;
      // After a failover, only a new connection finds the new primary.
      if (copy.connecting || !isReply(error) || isOutage(error)) void this.#drop(copy);
      if (isReply(error)) throw error;
      const message = `The connection to Redis failed: ${messageOf(error)}`;
      throw new RedisConnectionError(message, { cause: error });
    } finally {
      timer?.unsubscribe();
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#copy) await this.#drop(this.#copy);
  }

  #connect(): Copy {
    // Only `condition` knows of a later SELECT. Early versions keep it out of their types.
    const { condition } = this.#model as { condition?: { select: number } | null };
    const db = condition?.select ?? this.#model.options.db;
    const client = this.#model.duplicate({ ...PLAIN, db, ...this.#overrides }) as Redis;
    const copy: Copy = { client };
    client.on('error', (error) => (copy.failure ??= error));
    copy.connecting = client.connect().then(async () => {
      // ioredis 5 is ready before its AUTH and SELECT are answered. Any reply comes after theirs.
      await client.ping().catch((error: unknown) => {
        if (!isReply(error)) throw error;
      });
      // ioredis carries on in database 0 when it cannot select the right one.
      if (isReply(copy.failure)) throw copy.failure;
      copy.connecting = copy.failure = undefined;
    });
    return copy;
  }

  async #drop(copy: Copy): Promise<void> {
    if (this.#copy !== copy) return;
    this.#copy = undefined;
    if (copy.client.status === 'end') return;
    const ended = new Promise((resolve) => copy.client.once('end', resolve));
    copy.client.disconnect();
    await ended;
  }
}
