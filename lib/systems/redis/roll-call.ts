import { sleep, steadyTime } from '../../base/clock.js';
import type { Slice } from './entries.js';
import type { ConsumerGroup } from './group.js';

/** A live reader whose connection was cut is back within this time. */
const GRACE_MS = 400;
const POLL_MS = 25;

/** Redis rounds idle times to milliseconds. */
const ROUNDING_MS = 2;

/** Where an adoption leaves what it finds. */
export interface Heir {
  /** The reader has new pending entries in this stream. */
  readonly inherits: (stream: string) => void;
  /** These were trimmed. Redis has forgotten them, so nothing would find them again. */
  readonly lost: (slice: Slice) => void;
}

/** Adopts all that `holder` has not touched for `idleMs`. */
export async function adoptFrom(
  group: ConsumerGroup,
  stream: string,
  holder: string,
  idleMs: number,
  heir: Heir,
): Promise<void> {
  for (let ids = await group.untouched(stream, holder, idleMs); ids.length > 0;) {
    heir.inherits(stream);
    heir.lost(await group.adopt(stream, ids, idleMs));
    ids = await group.untouched(stream, holder, idleMs, undefined, ids.at(-1));
  }
}

/**
 * Finds out which of the other consumers' entries are in live hands, and adopts the rest. It is over
 * once each entry that was pending at its start has been finished, touched or adopted.
 */
export class RollCall {
  readonly #group: ConsumerGroup;
  readonly #claimAfterMs: number;
  readonly #heir: Heir;
  readonly #open: Set<string>;
  readonly #began = steadyTime();
  readonly #goneSince = new Map<string, number>();
  readonly #askedAt = new Map<string, number>();
  /** A consumer that it still waits for. */
  awaited: string | undefined;

  constructor(group: ConsumerGroup, streams: readonly string[], claimAfterMs: number, heir: Heir) {
    this.#group = group;
    this.#open = new Set(streams);
    this.#claimAfterMs = claimAfterMs;
    this.#heir = heir;
  }

  get ageMs(): number {
    return steadyTime() - this.#began;
  }

  /** Looks once, and says whether it is over. */
  async look(): Promise<boolean> {
    this.awaited = undefined;
    await Promise.all([...this.#open].map((stream) => this.#lookAt(stream)));
    if (this.#open.size === 0) return true;
    await sleep(Math.min(POLL_MS + this.ageMs / 20, 10 * POLL_MS));
    return false;
  }

  async #lookAt(stream: string): Promise<void> {
    let isOver = true;
    for (const holder of await this.#group.holders(stream)) {
      if (await this.#isAccountedFor(stream, holder)) continue;
      this.awaited = holder;
      isOver = false;
    }
    if (isOver) this.#open.delete(stream);
  }

  async #isAccountedFor(stream: string, holder: string): Promise<boolean> {
    const group = this.#group;
    const key = JSON.stringify([stream, holder]);
    const now = steadyTime();
    if (await group.presence.isGone(stream, holder)) {
      const since = this.#goneSince.get(key) ?? now;
      this.#goneSince.set(key, since);
      if (now - since >= GRACE_MS) await adoptFrom(group, stream, holder, GRACE_MS / 2, this.#heir);
      return false;
    }
    this.#goneSince.delete(key);
    await adoptFrom(group, stream, holder, this.#claimAfterMs, this.#heir);
    const idleMs = Math.max(0, this.ageMs - ROUNDING_MS);
    if ((await group.untouched(stream, holder, idleMs, 1)).length === 0) return true;
    if (now - (this.#askedAt.get(key) ?? -Infinity) >= GRACE_MS) {
      this.#askedAt.set(key, now);
      await sleep(2 * ROUNDING_MS);
      await group.presence.ask(stream, holder);
    }
    return false;
  }
}
