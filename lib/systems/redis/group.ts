import type { Redis } from 'ioredis';
import { MOST_BYTES } from '../../base/size.js';
import type { GapSettings } from '../../io/connector/gaps.js';
import type { SourceContext } from '../../io/connector/source.js';
import type { Limits } from '../../strategies/redis/connection.js';
import { RedisConnection, type RedisClient } from './client.js';
import { sliceFrom, type RawEntry, type Slice, type StreamEntry } from './entries.js';
import { isExistingGroup } from './errors.js';
import { Gaps } from './gaps.js';
import { isListeningName, isRandomName, Presence } from './presence.js';

interface GroupSettings extends GapSettings {
  readonly group: string;
  readonly consumer?: string;
  readonly streams: readonly string[];
  readonly claimAfterMs: number;
  readonly timeoutMs: number;
}

type Argument = string | number;

/** Redis bounds a read only by its count, so a reply is cut off if the entries have turned large. */
const LONGEST_REPLY = 5 * MOST_BYTES;

const IDS_AT_ONCE = 1000;

/** Few enough to fit in memory if they are large. */
const PEEK_SIZE = 16;

// Deleting a consumer forgets its pending entries, so nothing may come between the two calls.
const LEAVE = `if #redis.call('XPENDING', KEYS[1], ARGV[1], '-', '+', 1, ARGV[2]) == 0 then
  redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], ARGV[2])
end`;

/** The commands of one consumer in its group. Reads may block, so they have a connection apart. */
export class ConsumerGroup {
  readonly presence: Presence;
  readonly gaps: Gaps;
  readonly #settings: GroupSettings;
  readonly #prefix: string;
  readonly #reads: RedisConnection;
  readonly #acks: RedisConnection;

  constructor(
    redis: RedisClient,
    settings: GroupSettings,
    context: SourceContext,
    onAsked: () => void,
  ) {
    this.#settings = settings;
    // Replies name streams by their whole key, so the prefix is added and taken off here.
    this.#prefix = redis.options.keyPrefix ?? '';
    this.#reads = new RedisConnection(redis, settings.timeoutMs, { keyPrefix: '' });
    this.#acks = new RedisConnection(redis, settings.timeoutMs, { keyPrefix: '' });
    this.presence = new Presence(redis, this.#acks, settings, onAsked);
    this.gaps = new Gaps(this.#reads, this.#prefix, settings, context);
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
  async read(
    streams: readonly string[],
    after: string,
    count: number,
    blockMs = 0,
  ): Promise<Slice[]> {
    const { group } = this.#settings;
    const limits = [
      'COUNT',
      count,
      ...(blockMs && !this.gaps.isWatching ? ['BLOCK', blockMs] : []),
    ];
    const keys = streams.map((stream) => this.#prefix + stream);
    const args = [
      'GROUP',
      group,
      this.presence.name,
      ...limits,
      'STREAMS',
      ...keys,
      ...keys.map(() => after),
    ];
    const mostBytes = count * keys.length > 1 ? LONGEST_REPLY : undefined;
    const reply = await this.#ask<[Buffer, RawEntry[]][] | null>('xreadgroup', args, {
      blockMs,
      mostBytes,
    });
    return (reply ?? [])
      .filter(([, entries]) => entries.length > 0)
      .map(([key, entries]) => ({
        ...sliceFrom(key.toString().slice(this.#prefix.length), entries),
        isNew: after === '>',
      }));
  }

  /** The other consumers that have entries pending. */
  async holders(stream: string): Promise<string[]> {
    const args = [this.#prefix + stream, this.#settings.group];
    // A cut asks this too, and must not wait for a read that blocks.
    const [, , , holders] = (await this.#tell('xpending', args)) as [0, 0, 0, [Buffer][] | null];
    return (holders ?? [])
      .map(([name]) => name.toString())
      .filter((name) => name !== this.presence.name);
  }

  /** The first ids that `holder` has not touched for `idleMs`. */
  async untouched(
    stream: string,
    holder: string,
    idleMs: number,
    count = IDS_AT_ONCE,
    after = '0-0',
  ): Promise<string[]> {
    const range = ['IDLE', Math.floor(idleMs), `(${after}`, '+', count, holder];
    const args = [this.#prefix + stream, this.#settings.group, ...range];
    return (await this.#ask<[Buffer][]>('xpending', args)).map(([id]) => id.toString());
  }

  /**
   * Makes those entries this consumer's own, unread, and gives the ones that were trimmed.
   * XAUTOCLAIM would not do: from Redis 7 it also gives up the trimmed entries of live consumers,
   * and before that it does not name trimmed ones.
   */
  async adopt(stream: string, ids: readonly string[], idleMs: number): Promise<Slice> {
    const key = this.#prefix + stream;
    const args = [key, this.#settings.group, this.presence.name, Math.floor(idleMs), ...ids];
    const adopted = new Set((await this.#ask<Buffer[]>('xclaim', [...args, 'JUSTID'])).map(String));
    const trimmed: RawEntry[] = [];
    // What did not come was either trimmed, or taken by another consumer in between.
    const lookUp = async (id: string): Promise<void> => {
      const pending = await this.#ask<unknown[]>('xpending', [
        key,
        this.#settings.group,
        id,
        id,
        1,
      ]);
      if (pending.length > 0) return;
      const isThere = await this.#reads.use(
        async (client) => (await client.xrangeBuffer(key, id, id)).length > 0,
      );
      if (!isThere) trimmed.push([Buffer.from(id), null]);
    };
    await Promise.all(ids.filter((id) => !adopted.has(id)).map(lookUp));
    return sliceFrom(stream, trimmed);
  }

  /** How many entries the group has yet to be given. Redis 6.2 never knows, nor 7 after an XDEL. */
  async lag(stream: string): Promise<number | undefined> {
    const groups = await this.#tell('xinfo', ['GROUPS', this.#prefix + stream]);
    const lag = factsOf(this.#settings.group, groups)?.get('lag');
    return typeof lag === 'number' ? lag : undefined;
  }

  /** Resets the idle time of entries, and leaves their count of deliveries as it is. */
  renew(stream: string, ids: readonly string[]): Promise<unknown> {
    const { group } = this.#settings;
    return this.#tell('xclaim', [
      this.#prefix + stream,
      group,
      this.presence.name,
      0,
      ...ids,
      'JUSTID',
    ]);
  }

  acknowledge(stream: string, ids: readonly string[]): Promise<unknown> {
    return this.#tell('xack', [this.#prefix + stream, this.#settings.group, ...ids]);
  }

  /** Removes a consumer from the group, unless it has entries pending. */
  remove(stream: string, consumer: string): Promise<unknown> {
    return this.#tell('eval', [LEAVE, 1, this.#prefix + stream, this.#settings.group, consumer]);
  }

  /** Removes the random names of dead consumers. A live one would come back with its next read. */
  async sweep(stream: string): Promise<void> {
    const { group, claimAfterMs } = this.#settings;
    for (const facts of tableOf(
      await this.#tell('xinfo', ['CONSUMERS', this.#prefix + stream, group]),
    )) {
      const name = String(facts.get('name'));
      if (facts.get('pending') !== 0 || !isRandomName(name) || name === this.presence.name)
        continue;
      const isListening =
        Number(facts.get('idle')) < claimAfterMs &&
        isListeningName(name) &&
        !(await this.presence.isGone(stream, name));
      if (!isListening) await this.remove(stream, name);
    }
  }

  /** Drops a read under way. Acknowledgements still go through. */
  closeReads(): Promise<void> {
    return this.#reads.close();
  }

  async close(): Promise<void> {
    await Promise.all([this.#reads.close(), this.#acks.close()]);
    // Last, since a successor takes the entries as soon as this is gone.
    await this.presence.close();
  }

  #ask<Reply>(command: string, args: Argument[], limits?: Limits): Promise<Reply> {
    return this.#reads.use((client) => client.callBuffer(command, args) as Promise<Reply>, limits);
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
    for (let left = count; left > 0; left -= PEEK_SIZE) {
      const reply = await redis.xrangeBuffer(stream, from, '+', 'COUNT', Math.min(left, PEEK_SIZE));
      const { entries } = sliceFrom(stream, reply);
      yield* entries;
      if (entries.length < PEEK_SIZE) break;
      from = `(${(entries.at(-1) as StreamEntry).id}`;
    }
  }
}

/** The rows of a reply to XINFO, each of which has names and values in turn. */
function tableOf(reply: unknown): Map<string, unknown>[] {
  return (reply as unknown[][]).map(
    (flat) => new Map(flat.flatMap((name, at) => (at % 2 ? [] : [[String(name), flat[at + 1]]]))),
  );
}

/** What a reply to XINFO GROUPS says of one group. */
function factsOf(group: string, reply: unknown): Map<string, unknown> | undefined {
  return tableOf(reply).find((facts) => String(facts.get('name')) === group);
}
