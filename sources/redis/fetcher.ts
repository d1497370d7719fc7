import { steadyTime } from '../../lib/base/clock.js';
import { isMissingGroup } from '../../lib/systems/redis/errors.js';
import type { Page } from './entry.js';
import type { Group } from './group.js';
import type { Holdings } from './holdings.js';

/** A drain waits for the read under way, since dropping it could leave entries pending. */
const BLOCK_MS = 250;

interface FetchSettings {
  readonly streams: readonly string[];
  readonly snapshot: boolean;
  readonly claimAfterMs: number;
}

/** The streams that a pass has yet to finish, each with the id that it has reached. */
type Pass = Map<string, string>;

function isBefore(id: string, other: string): boolean {
  const [time = 0n, sequence = 0n] = id.split('-').map(BigInt);
  const [otherTime = 0n, otherSequence = 0n] = other.split('-').map(BigInt);
  return time === otherTime ? sequence < otherSequence : time < otherTime;
}

/** Chooses each read: own pending entries first, then those of dead consumers, then new ones. */
export class Fetcher {
  readonly #group: Group;
  readonly #holdings: Holdings;
  readonly #settings: FetchSettings;
  #ownPass: Pass;
  #claimPass: Pass;
  #claimedAt = steadyTime();
  /** In a snapshot, the last id of each stream that is not yet read to there. */
  #ends: Map<string, string> | undefined;
  #hasFailed = false;

  constructor(group: Group, holdings: Holdings, settings: FetchSettings) {
    this.#group = group;
    this.#holdings = holdings;
    this.#settings = settings;
    this.#ownPass = this.#newPass();
    this.#claimPass = this.#newPass();
  }

  /** Whether Redis may have handed this run entries in a reply that never came. */
  get isRecovering(): boolean {
    return this.#hasFailed && this.#ownPass.size > 0;
  }

  get isAtEnd(): boolean {
    return this.#ends?.size === 0 && this.#ownPass.size + this.#claimPass.size === 0;
  }

  /** One read, which may find nothing. Hold its pages before the next. */
  async fetch(): Promise<Page[]> {
    try {
      return await this.#next().catch(async (error: unknown) => {
        // Not made up front: a full Redis refuses that even for a group that exists.
        if (!isMissingGroup(error)) throw error;
        for (const stream of this.#settings.streams) await this.#group.create(stream);
        return this.#next();
      });
    } catch (error) {
      this.#hasFailed = true;
      this.#ownPass = this.#newPass();
      throw error;
    }
  }

  async #next(): Promise<Page[]> {
    const { streams, snapshot, claimAfterMs } = this.#settings;
    this.#holdings.check();
    if (snapshot && !this.#ends) {
      const endOf = async (stream: string) => [stream, await this.#group.lastId(stream)] as const;
      this.#ends = new Map(await Promise.all(streams.map(endOf)));
    }
    const [own] = this.#ownPass;
    if (own) return this.#readOwn(...own);
    const [claim] = this.#claimPass;
    if (claim) return this.#claim(...claim);
    if (steadyTime() - this.#claimedAt > claimAfterMs / 2) this.#claimPass = this.#newPass();
    return this.#ends ? this.#readUpTo(this.#ends) : this.#group.read(streams, '>', BLOCK_MS);
  }

  async #readOwn(stream: string, after: string): Promise<Page[]> {
    const held = this.#holdings.idsOf(stream);
    const [page] = await this.#group.read([stream], after);
    advance(this.#ownPass, stream, page?.entries.at(-1)?.id);
    return page ? [{ ...page, entries: page.entries.filter(({ id }) => !held.has(id)) }] : [];
  }

  async #claim(stream: string, after: string): Promise<Page[]> {
    const held = this.#holdings.idsOf(stream);
    const abandoned = await this.#group.abandoned(stream, after);
    const ids = abandoned.filter((id) => !held.has(id));
    const pages = ids.length > 0 ? [await this.#group.claim(stream, ids)] : [];
    advance(this.#claimPass, stream, abandoned.at(-1));
    this.#claimedAt = steadyTime();
    return pages;
  }

  async #readUpTo(ends: Map<string, string>): Promise<Page[]> {
    const pages = await this.#group.read([...ends.keys()], '>');
    const reached = new Map(pages.map(({ stream, entries }) => [stream, entries.at(-1)?.id]));
    for (const [stream, end] of ends) {
      if (!isBefore(reached.get(stream) ?? end, end)) ends.delete(stream);
    }
    return pages;
  }

  #newPass(): Pass {
    return new Map(this.#settings.streams.map((stream) => [stream, '0-0']));
  }
}

function advance(pass: Pass, stream: string, reached: string | undefined): void {
  if (reached === undefined) pass.delete(stream);
  else pass.set(stream, reached);
}
