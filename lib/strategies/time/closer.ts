import type { Member } from '../../kernel/runs/run.js';
import type { Commits } from '../commits/commits.js';
import { DueKeys } from '../state/due-keys.js';
import type { Shelf } from '../stores/shelf.js';

/** Every key is due by this. */
export const ALL = Number.MAX_SAFE_INTEGER - 1;

/** The stage whose keys are closed. */
interface Closing {
  readonly member: Member;
  readonly commits: Commits | undefined;
  readonly wake: () => void;
  /** Another process has to close this key. */
  readonly isOthers: (key: string) => boolean;
  /** Its entry is ready. Emits and removes all of it that is due by `upTo`. */
  readonly close: (key: string, upTo: number) => void;
}

/** Closes the keys that a watermark has passed, a page at a time. With a store, each page needs a commit. */
export class Closer {
  /** All that was due by this has been emitted. */
  closedUpTo = -Infinity;
  readonly #stage: Closing;
  readonly #due: DueKeys;
  readonly #isStored: boolean;
  /** Which kinds of key the latest page has had. */
  #page = { hasOwn: false, hasOthers: false };

  constructor(shelf: Shelf, stage: Closing) {
    this.#stage = stage;
    this.#due = new DueKeys(shelf, stage.wake);
    this.#isStored = shelf.isStored;
  }

  /** More was due than the latest page had room for. */
  get isFull(): boolean {
    return this.#due.isFull;
  }

  /** All that it was asked for is closed. */
  get isThrough(): boolean {
    return this.#due.isThrough && !this.#hasMoreDue;
  }

  /** Whether to ask for `upTo` could bring keys that it has not had. */
  isBehind(upTo: number): boolean {
    return this.#due.isFull || upTo > Math.max(this.#due.upTo, this.closedUpTo);
  }

  ask(upTo: number): void {
    this.#page = { hasOwn: false, hasOthers: false };
    this.#due.ask(upTo);
  }

  /** Does one piece of work, and says whether there was any. */
  step(): boolean {
    const due = this.#due;
    const stage = this.#stage;
    if (due.upTo === -Infinity || (stage.commits?.isCutting && stage.member.drains)) return false;
    const key = due.take();
    if (key === undefined) return due.isThrough && this.#turnPage();
    if (stage.isOthers(key)) {
      this.#page.hasOthers = true;
    } else {
      this.#page.hasOwn = true;
      stage.close(key, due.upTo);
    }
    return true;
  }

  /** The stage loads its watermark again. */
  reset(): void {
    this.closedUpTo = -Infinity;
    this.#due.clear();
  }

  cancel(): void {
    this.#due.clear();
    this.#holdSources(false);
  }

  /** A page that is full of other processes' keys is for them to clear. */
  get #hasMoreDue(): boolean {
    return this.#due.isFull && (this.#page.hasOwn || !this.#page.hasOthers);
  }

  /** Says whether the next page is there at once. */
  #turnPage(): boolean {
    const [{ upTo }, { commits }] = [this.#due, this.#stage];
    // Or records would open windows faster than a page for each commit closes them.
    this.#holdSources(this.#hasMoreDue && this.#isStored);
    if (!this.#hasMoreDue) {
      if (upTo < ALL && upTo > this.closedUpTo && !this.#page.hasOthers) {
        this.closedUpTo = upTo;
        commits?.wake();
      }
      return false;
    }
    if (!this.#isStored) this.ask(upTo);
    // A commit that is under way will bring the next page.
    else if (!commits?.isWriting) commits?.cutNow();
    return !this.#isStored;
  }

  #holdSources(isHeld: boolean): void {
    for (const account of this.#stage.commits?.accounts ?? []) account.hold(this, isHeld);
  }
}
