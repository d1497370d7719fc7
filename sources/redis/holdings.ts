import { isTransient } from '../../lib/systems/redis/errors.js';
import type { Page } from './entry.js';
import type { Group } from './group.js';

/** The entries of one page. It keeps their ids alone, so that the reply can be freed. */
export interface Holding {
  readonly stream: string;
  readonly ids: readonly string[];
}

/** What a run has read and not acknowledged. It keeps that fresh, so no other consumer claims it. */
export class Holdings {
  readonly #group: Group;
  readonly #held = new Set<Holding>();
  readonly #timer: NodeJS.Timeout;
  #isTouching = false;
  #failure: Error | undefined;

  constructor(group: Group, claimAfterMs: number) {
    this.#group = group;
    this.#timer = setInterval(() => void this.#touch(), claimAfterMs / 4);
  }

  hold(page: Page): Holding {
    const holding = { stream: page.stream, ids: page.entries.map(({ id }) => id) };
    this.#held.add(holding);
    return holding;
  }

  release(holding: Holding): void {
    this.#held.delete(holding);
  }

  /** Ask before sending a command: an entry in its reply may be acknowledged when that arrives. */
  idsOf(stream: string): Set<string> {
    return new Set([...this.#held].flatMap((held) => (held.stream === stream ? held.ids : [])));
  }

  /** Throws if Redis refuses to keep entries fresh, as when the user may not run XCLAIM. */
  check(): void {
    if (this.#failure) throw this.#failure;
  }

  close(): void {
    clearInterval(this.#timer);
  }

  async #touch(): Promise<void> {
    if (this.#isTouching) return;
    this.#isTouching = true;
    const touches = [...this.#held].map(({ stream, ids }) => this.#group.touch(stream, ids));
    for (const result of await Promise.allSettled(touches)) {
      if (result.status === 'fulfilled' || isTransient(result.reason)) continue;
      this.#failure = result.reason as Error;
    }
    this.#isTouching = false;
  }
}
