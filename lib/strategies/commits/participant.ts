import type { SourceAccount } from './account.js';

/** What a sink adds to one commit. */
export interface Staged {
  /** Goes to the backend, to be written in the commit's transaction. */
  readonly write?: unknown;
  /**
   * The commit has failed with this error. If rows of `write` are to blame, it rejects them, takes them
   * out and says yes, and the commit is tried again.
   */
  readonly mend?: (error: unknown, signal: AbortSignal) => Promise<boolean>;
}

/** A sink's or stage's part in commits. It has one until the commit after it has left. */
export interface CommitPart {
  /** It has something for the next commit. */
  readonly hasWork?: boolean;
  /** Nothing is under way. It may change its marks. `isLast` says that the run has read all its input. */
  prepare?(isLast: boolean): PromiseLike<Staged | undefined> | Staged | undefined;
  /** The store has confirmed what it prepared. The next cut waits for a promise. */
  committed?(): PromiseLike<unknown> | undefined;
  /** Nothing is under way, and all since the last commit is discarded. Sources wait for a promise. */
  rollBack?(): PromiseLike<unknown> | undefined;
  /** Passes a failure of the store down the pipeline, where `retry()` can see it. */
  error?(error: unknown): void;
}

/** What a stage may add. */
export interface Participant extends CommitPart {
  /** It moves a watermark, so sources are asked for their stragglers. */
  readonly keepsTime?: boolean;
  /** Told of each source of the run. */
  meet?(account: SourceAccount): void;
  /** A source's partitions have changed hands. All is committed, and sources wait for a promise. */
  refresh?(): PromiseLike<unknown> | undefined;
  /** A cut or a commit is over. */
  wake?(): void;
}

/** Those of one run. */
export class Participants {
  /** True while it is in the pipeline. */
  readonly #all = new Map<Participant, boolean>();

  get live(): Participant[] {
    return [...this.#all].filter(([, isLive]) => isLive).map(([one]) => one);
  }

  get isEmpty(): boolean {
    return this.#all.size === 0;
  }

  get hasWork(): boolean {
    return [...this.#all.keys()].some(({ hasWork }) => hasWork);
  }

  get keepTime(): boolean {
    return [...this.#all.keys()].some(({ keepsTime }) => keepsTime);
  }

  add(participant: Participant): void {
    this.#all.set(participant, true);
  }

  leave(participant: Participant, hasStore: boolean): void {
    if (hasStore) this.#all.set(participant, false);
    else this.#all.delete(participant);
  }

  /** Those of one commit or rollback. Its end is the end of any that had left before it. */
  round(): { readonly all: Participant[]; readonly end: () => void } {
    const all = [...this.#all.keys()];
    const gone = all.filter((one) => !this.#all.get(one));
    const end = (): void => {
      for (const one of gone) this.#all.delete(one);
    };
    return { all, end };
  }
}
