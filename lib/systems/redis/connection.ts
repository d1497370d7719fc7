import type { Redis, RedisOptions } from 'ioredis';
import { messageOf } from '../../base/errors.js';
import type { RedisClient } from './client.js';
import { isOutage, isReply, RedisConnectionError } from './errors.js';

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

interface Link {
  readonly client: Redis;
  /** Undefined once it is connected. */
  connecting?: Promise<void>;
  /** ioredis gives the reason for a closed connection only as an event. */
  failure?: Error;
}

/** A connection of our own, made like the caller's on first use and again after each outage. */
export class Connection {
  readonly #model: RedisClient;
  readonly #timeoutMs: number;
  readonly #overrides: RedisOptions;
  #link: Link | undefined;
  #isClosed = false;

  constructor(model: RedisClient, timeoutMs: number, overrides: RedisOptions = {}) {
    this.#model = model;
    this.#timeoutMs = timeoutMs;
    this.#overrides = overrides;
  }

  /** Runs `send` under the deadline, at once if connected. `blockMs` is how long Redis may wait. */
  async use<R>(send: (client: Redis) => Promise<R>, blockMs = 0): Promise<R> {
    if (this.#isClosed) throw new RedisConnectionError('The connection to Redis is closed.');
    if (this.#link?.client.status === 'end') this.#link = undefined;
    const link = (this.#link ??= this.#connect());
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise<R>((resolve, reject) => {
        const giveUp = (): void => {
          reject(new Error(`no answer within ${this.#timeoutMs} ms`));
        };
        // An answer that came while the process was busy is read before an immediate runs.
        timer = setTimeout(() => setImmediate(giveUp), Math.max(this.#timeoutMs, 2 * blockMs));
        (link.connecting?.then(() => send(link.client)) ?? send(link.client)).then(resolve, reject);
      });
    } catch (thrown) {
      const error: unknown = link.failure ?? thrown;
      // After a failover, only a new connection finds the new primary.
      if (link.connecting || !isReply(error) || isOutage(error)) void this.#drop(link);
      if (isReply(error)) throw error;
      const message = `The connection to Redis failed: ${messageOf(error)}`;
      throw new RedisConnectionError(message, { cause: error });
    } finally {
      clearTimeout(timer);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#link) await this.#drop(this.#link);
  }

  #connect(): Link {
    const db = this.#model.condition?.select ?? this.#model.options.db;
    const client = this.#model.duplicate({ ...PLAIN, db, ...this.#overrides }) as Redis;
    const link: Link = { client };
    client.on('error', (error) => (link.failure ??= error));
    link.connecting = client.connect().then(() => {
      // ioredis carries on in database 0 when it cannot select the right one.
      if (isReply(link.failure)) throw link.failure;
      link.connecting = link.failure = undefined;
    });
    return link;
  }

  async #drop(link: Link): Promise<void> {
    if (this.#link !== link) return;
    this.#link = undefined;
    if (link.client.status === 'end') return;
    const ended = new Promise((resolve) => link.client.once('end', resolve));
    link.client.disconnect();
    await ended;
  }
}
