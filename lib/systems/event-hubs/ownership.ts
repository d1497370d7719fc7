import { Checkpoint, UnbrokenRun } from '../../io/connector/checkpoint.js';

/** What a checkpoint keeps of an event. */
export interface EventMark {
  readonly sequenceNumber: number;
  readonly offset: string;
}

export interface Tracked {
  readonly finish: () => Promise<void> | undefined;
  readonly finishPart: (indexes: readonly number[]) => Promise<void> | undefined;
}

/** A partition, from when this consumer gets it until it loses it. If it comes back, it is a new one. */
export class Ownership {
  readonly #revoking = new AbortController();
  readonly #checkpoint: Checkpoint<EventMark>;
  readonly #mostBehind: number;
  #isStuck = false;
  #wake: (() => void) | undefined;

  /** `save` gets a signal that fires when the ownership is revoked. */
  constructor(
    save: (position: EventMark, revoked: AbortSignal) => Promise<void>,
    mostBehind: number,
  ) {
    this.#mostBehind = mostBehind;
    this.#checkpoint = new Checkpoint(async (position) => {
      this.#wake?.();
      if (this.isRevoked) return;
      await save(position, this.#revoking.signal).catch((error: unknown) => {
        if (!this.isRevoked) throw error;
      });
    });
  }

  get isRevoked(): boolean {
    return this.#revoking.signal.aborted;
  }

  /** From now on the checkpoint is the next owner's. */
  revoke(): void {
    this.#revoking.abort();
    this.#wake?.();
  }

  /** Waits while one unfinished event keeps the checkpoint too far behind. */
  async room(): Promise<void> {
    while (this.#checkpoint.behind >= this.#mostBehind && !this.isRevoked && !this.#isStuck) {
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  /** Notes the next events. Gives what to call when all are finished, or those at some indexes. */
  track(events: readonly EventMark[]): Tracked {
    const marks = events.map(({ sequenceNumber, offset }) => ({ sequenceNumber, offset }));
    const last = marks.at(-1);
    if (this.#isStuck || !last) return { finish: () => undefined, finishPart: () => undefined };
    const { finish, reach } = this.#checkpoint.trackInParts(last);
    const finished = new UnbrokenRun();
    const finishPart = (indexes: readonly number[]) =>
      finished.add(indexes) ? reach(marks[finished.length - 1] as EventMark) : undefined;
    return { finish, finishPart };
  }

  /** Some events will never be finished, so the checkpoint cannot reach any that come later. */
  stick(): void {
    this.#isStuck = true;
    this.#wake?.();
  }
}
