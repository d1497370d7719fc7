// A shared rate limit needs this and no connector, so it is here, and lib/systems/redis builds on it.
import type { Redis, RedisOptions } from 'ioredis';
import { after, every, type Timer } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { isOutage, isReply, RedisConnectionError } from './replies.js';

/** An ioredis client for one server or for Sentinel, whatever its protocol and reply mapping. */
export interface RedisClient extends Pick<Redis, 'options' | 'isCluster' | 'status' | 'call'> {
  duplicate(overrides?: RedisOptions): unknown;
}

/** How long a connection may be silent, where no option says. */
export const SILENCE_MS = 10_000;

/** How often in each timeout the socket is looked at. */
const LOOKS = 4;

/** Redis says nothing while one command is on its way, which for this many bytes may be long. */
const LARGE_REQUEST = 2 ** 16;

const IDLE_MS = 2000;

/** The reply was cut off. The command has run. */
export class LongReplyError extends RedisConnectionError {}

/** What one call may take. */
export interface Limits {
  /** How long Redis may wait before it answers. */
  readonly blockMs?: number;
  /** A longer reply is a `LongReplyError`. */
  readonly mostBytes?: number;
}

/** Only `condition` knows of a later SELECT. Early versions keep it out of their types. */
export function databaseOf(redis: RedisClient): number | undefined {
  return (redis as { condition?: { select: number } | null }).condition?.select ?? redis.options.db;
}

/** It has none before it connects. */
const socketOf = (client: Redis) => client.stream as Redis['stream'] | undefined;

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
  // With Sentinel it would otherwise go on writing to the old primary, which takes that for seconds.
  failoverDetector: true,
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
  /** How many timeouts a large request gets. Each that fails doubles it, so that a slow link passes. */
  #patience = 1;

  constructor(model: RedisClient, timeoutMs: number, overrides: RedisOptions = {}) {
    this.#model = model;
    this.#timeoutMs = timeoutMs;
    this.#overrides = overrides;
  }

  /** Runs `send`, at once if connected, for as long as bytes keep coming. */
  async use<R>(send: (client: Redis) => Promise<R>, limits: Limits = {}): Promise<R> {
    if (this.#isClosed) throw new RedisConnectionError('The connection to Redis is closed.');
    if (this.#copy?.client.status === 'end') this.#copy = undefined;
    const copy = (this.#copy ??= this.#connect());
    const { client } = copy;
    const { blockMs = 0, mostBytes } = limits;
    const silenceMs = Math.max(this.#timeoutMs, 2 * blockMs);
    const written = socketOf(client)?.bytesWritten ?? 0;
    const isLarge = () => (socketOf(client)?.bytesWritten ?? 0) - written > LARGE_REQUEST;
    let timer: Timer | undefined;
    try {
      const result = await new Promise<R>((resolve, reject) => {
        let heard = socketOf(client)?.bytesRead;
        let quietLooks = 0;
        const look = (): void => {
          const bytes = socketOf(client)?.bytesRead;
          quietLooks = bytes && bytes !== heard ? 0 : quietLooks + 1;
          heard = bytes;
          const patience = isLarge() ? this.#patience : 1;
          if (timer?.closed || quietLooks < LOOKS * patience) return;
          if (isLarge() && this.#copy === copy) this.#patience *= 2;
          reject(new Error(`no answer within ${silenceMs * patience} ms`));
        };
        // An answer that came while the process was busy is read before an immediate runs.
        timer = every(Math.ceil(silenceMs / LOOKS), () => setImmediate(look));
        const begin = (): Promise<R> => {
          if (mostBytes === undefined) return send(client);
          const { stream } = client;
          let room = mostBytes;
          const count = ({ length }: Buffer): void => {
            if ((room -= length) < 0) reject(new LongReplyError('A reply of Redis is too long.'));
          };
          stream.on('data', count);
          return send(client).finally(() => stream.off('data', count));
        };
        (copy.connecting?.then(begin) ?? begin()).then(resolve, reject);
      });
      if (this.#patience > 1 && isLarge()) this.#patience = Math.max(1, this.#patience - 1 / LOOKS);
      return result;
    } catch (thrown) {
      const error: unknown = copy.failure ?? thrown;
      // After a failover, only a new connection finds the new primary.
      if (copy.connecting || !isReply(error) || isOutage(error)) void this.#drop(copy);
      if (isReply(error) || error instanceof LongReplyError) throw error;
      const message = `The connection to Redis failed: ${messageOf(error)}`;
      throw new RedisConnectionError(message, { cause: error });
    } finally {
      timer?.unsubscribe();
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.hangUp();
  }

  /** The next use connects again. */
  async hangUp(): Promise<void> {
    if (this.#copy) await this.#drop(this.#copy);
  }

  #connect(): Copy {
    const db = databaseOf(this.#model);
    const client = this.#model.duplicate({ ...PLAIN, db, ...this.#overrides }) as Redis;
    const copy: Copy = { client };
    client.on('error', (error) => (copy.failure ??= error));
    // ioredis 5 leaves its connections to Sentinel open when the server hangs up.
    if (client.options.sentinels)
      client.once('end', () => {
        client.disconnect();
      });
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

/** For users that nothing closes. It never keeps the process alive, and hangs up once it is idle. */
class SharedConnection extends RedisConnection {
  #users = 0;
  #idling: Timer | undefined;

  override async use<R>(send: (client: Redis) => Promise<R>): Promise<R> {
    this.#users++;
    this.#idling?.unsubscribe();
    try {
      // The timer of a call keeps the process alive while that lasts.
      return await super.use((client) => (client.stream.unref(), send(client)));
    } finally {
      if (--this.#users === 0) {
        this.#idling = after(IDLE_MS, () => void this.hangUp(), { isBackground: true });
      }
    }
  }
}

const shared = new WeakMap<RedisClient, Map<string, RedisConnection>>();

/** The caller's own client would stay on a silent socket or a demoted primary, and resend old writes. */
export function sharedConnection(redis: RedisClient, timeoutMs = SILENCE_MS): RedisConnection {
  const known = shared.get(redis) ?? new Map<string, RedisConnection>();
  const kind = `${databaseOf(redis) ?? 0} ${timeoutMs}`;
  const connection = known.get(kind) ?? new SharedConnection(redis, timeoutMs);
  shared.set(redis, known.set(kind, connection));
  return connection;
}
