import type { Redis } from 'ioredis';
import { RedisConnection, type RedisClient } from './client.js';
import { sliceFrom, type RawEntry, type Slice, type StreamEntry } from './entries.js';
import { isExistingGroup } from './errors.js';

interface GroupSettings {
  readonly group: string;
  readonly consumer: string;
  readonly fetchSize: number;
  readonly claimAfterMs: number;
  readonly timeoutMs: number;
}

type Argument = string | number;

// Deleting a consumer forgets its pending entries, so nothing may come between the two calls.
const LEAVE = `if #redis.call('XPENDING', KEYS[1], ARGV[1], '-', '+', 1, ARGV[2]) == 0 then
  redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], ARGV[2])
end`;

/** The commands of one consumer in its group. Reads may block, so they have a connection apart. */
export class ConsumerGroup {
  readonly #settings: GroupSettings;
  readonly #prefix: string;
  readonly #reads: RedisConnection;
  readonly #acks: RedisConnection;

  constructor(redis: RedisClient, settings: GroupSettings) {
    this.#settings = settings;
    // Replies name streams by their whole key, so the prefix is added and taken off here.
    this.#prefix = redis.options.keyPrefix ?? '';
    this.#reads = new RedisConnection(redis, settings.timeoutMs, { keyPrefix: '' });
    this.#acks = new RedisConnection(redis, settings.timeoutMs, { keyPrefix: '' });
  }

  /** Begins at the oldest entry, so that nothing is skipped. */
  async create(stream: string): Promise<void> {
    const args = ['CREATE', this.#prefix + stream, this.#settings.group, 0, 'MKSTREAM'];
    await this.#ask('xgroup', args).catch((error: unknown) => {
      if (!isExistingGroup(error)) throw error;
    });
  }

  async lastId(stream: string): Promise<string> {
    const args = [this.#prefix + stream, '+', '-', 'COUNT', 1];
    const [last] = await this.#ask<RawEntry[]>('xrevrange', args);
    return last?.[0].toString() ?? '0-0';
  }

  /** After an id come this consumer's pending entries, and after `>` new ones. No slice is empty. */
  async read(streams: readonly string[], after: string, blockMs = 0): Promise<Slice[]> {
    const { group, consumer, fetchSize } = this.#settings;
    const limits = ['COUNT', fetchSize, ...(blockMs ? ['BLOCK', blockMs] : [])];
    const keys = streams.map((stream) => this.#prefix + stream);
    const args = [
      'GROUP',
      group,
      consumer,
      ...limits,
      'STREAMS',
      ...keys,
      ...keys.map(() => after),
    ];
    const reply = await this.#ask<[Buffer, RawEntry[]][] | null>('xreadgroup', args, blockMs);
    return (reply ?? [])
      .filter(([, entries]) => entries.length > 0)
      .map(([key, entries]) => sliceFrom(key.toString().slice(this.#prefix.length), entries));
  }

  /** The next pending ids that no consumer has touched for `claimAfterMs`. */
  async abandoned(stream: string, after: string): Promise<string[]> {
    const { group, fetchSize, claimAfterMs } = this.#settings;
    const args = [this.#prefix + stream, group, 'IDLE', claimAfterMs, `(${after}`, '+', fetchSize];
    return (await this.#ask<[Buffer][]>('xpending', args)).map(([id]) => id.toString());
  }

  /**
   * Takes those of `ids` that are still abandoned. XAUTOCLAIM would not do: from Redis 7 it also
   * gives up the trimmed entries of live consumers, and before that it does not name trimmed ones.
   */
  async claim(stream: string, ids: readonly string[]): Promise<Slice> {
    const { group, consumer, claimAfterMs } = this.#settings;
    const key = this.#prefix + stream;
    const args = [key, group, consumer, claimAfterMs, ...ids];
    const reply = await this.#ask<(RawEntry | null)[]>('xclaim', args);
    const entries = reply.filter((entry) => entry !== null);
    const claimed = new Set(entries.map(([id]) => id.toString()));
    // What did not come was either trimmed, or taken by another consumer in between.
    const lookUp = async (id: string): Promise<void> => {
      const found = await this.#ask<RawEntry[]>('xrange', [key, id, id]);
      if (found.length === 0) entries.push([Buffer.from(id), null]);
    };
    await Promise.all(ids.filter((id) => !claimed.has(id)).map(lookUp));
    return sliceFrom(stream, entries);
  }

  /** How many entries the group has yet to be given. Redis 6.2 never knows, nor 7 after an XDEL. */
  async lag(stream: string): Promise<number | undefined> {
    const groups = await this.#tell('xinfo', ['GROUPS', this.#prefix + stream]);
    const lag = factsOf(this.#settings.group, groups)?.get('lag');
    return typeof lag === 'number' ? lag : undefined;
  }

  /** Resets the idle time of entries, and leaves their count of deliveries as it is. */
  renew(stream: string, ids: readonly string[]): Promise<unknown> {
    const { group, consumer } = this.#settings;
    return this.#tell('xclaim', [this.#prefix + stream, group, consumer, 0, ...ids, 'JUSTID']);
  }

  acknowledge(stream: string, ids: readonly string[]): Promise<unknown> {
    return this.#tell('xack', [this.#prefix + stream, this.#settings.group, ...ids]);
  }

  /** Removes this consumer from the group, unless it has entries pending. */
  leave(stream: string): Promise<unknown> {
    const { group, consumer } = this.#settings;
    return this.#tell('eval', [LEAVE, 1, this.#prefix + stream, group, consumer]);
  }

  async close(): Promise<void> {
    await Promise.all([this.#reads.close(), this.#acks.close()]);
  }

  #ask<Reply>(command: string, args: Argument[], blockMs = 0): Promise<Reply> {
    return this.#reads.use((client) => client.callBuffer(command, args) as Promise<Reply>, blockMs);
  }

  #tell(command: string, args: Argument[]): Promise<unknown> {
    return this.#acks.use((client) => client.callBuffer(command, args));
  }
}

/** Up to `count` entries of each stream, from the oldest unfinished one on. The group is not told. */
export async function* peek(
  redis: Redis,
  streams: readonly string[],
  group: string,
  count: number,
): AsyncGenerator<StreamEntry> {
  for (const stream of streams) {
    if (!(await redis.exists(stream))) continue;
    const facts = factsOf(group, await redis.xinfo('GROUPS', stream));
    let from = '-';
    if (facts) {
      const [, oldest] = (await redis.xpending(stream, group)) as [number, string | null];
      from = oldest ?? `(${String(facts.get('last-delivered-id'))}`;
    }
    yield* sliceFrom(stream, await redis.xrangeBuffer(stream, from, '+', 'COUNT', count)).entries;
  }
}

/** What a reply to XINFO GROUPS, which has names and values in turn, says of one group. */
function factsOf(group: string, reply: unknown): Map<string, unknown> | undefined {
  return (reply as unknown[][])
    .map(
      (flat) => new Map(flat.flatMap((name, at) => (at % 2 ? [] : [[String(name), flat[at + 1]]]))),
    )
    .find((facts) => String(facts.get('name')) === group);
}
