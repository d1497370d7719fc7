import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import { after, type Timer } from '../../base/clock.js';
import { databaseOf } from '../../strategies/redis/connection.js';
import { RedisConnection, type RedisClient } from './client.js';
import { isFull, isReply, isTransient } from './errors.js';

interface PresenceSettings {
  readonly group: string;
  readonly consumer?: string;
  readonly streams: readonly string[];
  readonly timeoutMs: number;
}

/** Well within the time for which a reader that starts waits for a missing one. */
const REJOIN_MS = 100;
const CHECK_MS = 5000;

const UUID = '[\\da-f]{8}(-[\\da-f]{4}){3}-[\\da-f]{12}';
/** The name of a reader that listens on its channels for as long as it lives. */
const LISTENING = new RegExp(`~1~${UUID}$`);
const RANDOM = new RegExp(`(~[01]~|^sluice-)${UUID}$`);

export const isListeningName = (name: string): boolean => LISTENING.test(name);

export const isRandomName = (name: string): boolean => RANDOM.test(name);

function unlessReply(error: unknown): undefined {
  if (!isReply(error)) throw error;
}

/**
 * Shows that a reader lives, and gives it a name that no other live one has. It listens on a channel
 * for its name in each stream, which Redis forgets the moment that the connection closes.
 */
export class Presence {
  /** Settled by `join`. */
  name: string;
  /** Why it has no channels, such as an ACL. */
  refusal: Error | undefined;
  readonly #id = randomUUID();
  readonly #settings: PresenceSettings;
  readonly #redis: RedisClient;
  readonly #listening: RedisConnection;
  readonly #commands: RedisConnection;
  readonly #onAsked: () => void;
  #listener: Redis | undefined;
  #joining: Promise<void> | undefined;
  #timer: Timer | undefined;
  #isClosed = false;

  constructor(
    redis: RedisClient,
    commands: RedisConnection,
    settings: PresenceSettings,
    onAsked: () => void,
  ) {
    this.#redis = redis;
    this.#settings = settings;
    this.#commands = commands;
    this.#onAsked = onAsked;
    this.#listening = new RedisConnection(redis, settings.timeoutMs, { keyPrefix: '' });
    this.name = settings.consumer ?? `sluice~1~${this.#id}`;
  }

  /** Await it before each read. It does nothing while its connection lasts. */
  async join(): Promise<void> {
    if (this.refusal || this.#listener?.status === 'ready') return;
    await (this.#joining ??= this.#join().finally(() => {
      this.#joining = undefined;
      this.#checkAfter(this.#listener?.status === 'ready' ? CHECK_MS : REJOIN_MS);
    }));
  }

  /** Whether `name` would listen if it lived, and does not. Of other programs nothing is known. */
  async isGone(stream: string, name: string): Promise<boolean> {
    if (!isListeningName(name) && name !== this.#settings.consumer) return false;
    const counts = await this.#count([this.#channel(stream, name)]).catch(unlessReply);
    return counts?.[0] === 0;
  }

  /** Asks a reader to touch its entries now. A host that has died may still seem to listen. */
  async ask(stream: string, name: string): Promise<void> {
    // If Redis refuses, the reader touches them a little later anyway.
    await this.#commands
      .use((client) => client.publish(this.#channel(stream, name), ''))
      .catch(unlessReply);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#timer?.unsubscribe();
    await this.#listening.close();
  }

  async #join(): Promise<void> {
    const { consumer = 'sluice' } = this.#settings;
    const randomName = `${consumer}~1~${this.#id}`;
    // A refused login must not pass for a refused channel.
    await this.#commands.use(() => Promise.resolve());
    try {
      while (!(await this.#listen())) this.name = randomName;
    } catch (error) {
      await this.#listening.hangUp();
      // A full Redis takes no subscription, and reading it may be what empties it.
      if (!isReply(error) || (isTransient(error) && !isFull(error))) throw error;
      // Nothing tells whether another reader has the name.
      this.name = `${consumer}~0~${this.#id}`;
      this.refusal = error;
    }
    // What it holds moves to its new name, if it has one.
    this.#onAsked();
  }

  /** Gives false if another reader listens under the name. */
  async #listen(): Promise<boolean> {
    const named = this.#settings.streams.map((stream) => this.#channel(stream, this.name));
    // This one counts its own connections, of which Redis may still keep some that went silent.
    const channels = [`sluice:reader:v1:${this.#id}`, ...named];
    const listener = await this.#listening.use(async (client) => {
      await client.on('message', this.#onAsked).subscribe(...channels);
      return client;
    });
    const [own = 0, ...all] = await this.#count(channels);
    if (!this.name.endsWith(this.#id) && all.some((listeners) => listeners > own)) {
      await this.#listening.hangUp();
      return false;
    }
    this.#listener = listener.once('end', () => {
      this.#checkAfter(0);
    });
    return true;
  }

  /** A paused pipeline makes no read, and must be seen to live all the same. */
  #checkAfter(ms: number): void {
    this.#timer?.unsubscribe();
    if (this.#isClosed || this.refusal) return;
    this.#timer = after(ms, () => {
      const isJoined = this.#listener?.status === 'ready';
      if (isJoined) this.#checkAfter(CHECK_MS);
      // A failure ends the connection, and so brings the next check.
      (isJoined ? this.#listening.use((client) => client.ping()) : this.join()).catch(
        () => undefined,
      );
    });
  }

  async #count(channels: readonly string[]): Promise<number[]> {
    const reply = await this.#commands.use((client) =>
      client.call('pubsub', 'NUMSUB', ...channels),
    );
    return (reply as unknown[]).filter((_, at) => at % 2 === 1).map(Number);
  }

  /** Channels are shared by all databases. */
  #channel(stream: string, name: string): string {
    const key = (this.#redis.options.keyPrefix ?? '') + stream;
    const parts = [databaseOf(this.#redis) ?? 0, key, this.#settings.group, name];
    return `sluice:reader:v1:${JSON.stringify(parts)}`;
  }
}
