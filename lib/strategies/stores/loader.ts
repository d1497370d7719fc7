import { soon } from '../../base/clock.js';
import { isolated } from '../../kernel/runs/link.js';
import type { Backend, Row, ShelfName } from './backend.js';

/** What a shelf or an account needs of its run. */
export interface StoreAccess {
  /** Rides out an outage. If the store fails for good, so does the run, and this rejects. */
  ask<R>(question: (backend: Backend, signal: AbortSignal) => Promise<R>): Promise<R>;
  /** The next commit has grown by about this much memory. */
  grow(bytes: number): void;
}

const MOST_KEYS = 2000;

/** Gathers the keys that are asked for into rounds, of which one runs at a time. */
export class Loader {
  readonly #store: StoreAccess;
  readonly #shelf: ShelfName;
  readonly #onRow: (key: string, row: Row | undefined) => void;
  #wanted = new Set<string>();
  readonly #waiting: (() => void)[] = [];
  #isBusy = false;

  constructor(
    store: StoreAccess,
    shelf: ShelfName,
    onRow: (key: string, row: Row | undefined) => void,
  ) {
    this.#store = store;
    this.#shelf = shelf;
    this.#onRow = onRow;
  }

  want(key: string): void {
    this.#wanted.add(key);
    if (this.#isBusy) return;
    this.#isBusy = true;
    soon(() => void this.#load());
  }

  afterLoad(then: () => void): void {
    this.#waiting.push(then);
  }

  /** What is on its way may be out of date. */
  forget(): void {
    this.#wanted = new Set();
  }

  async #load(): Promise<void> {
    do {
      const wanted = this.#wanted;
      const keys: string[] = [];
      for (const key of wanted) if (keys.push(key) === MOST_KEYS) break;
      const load = (backend: Backend, signal: AbortSignal) =>
        backend.load(this.#shelf, keys, signal);
      // The ledger reports a failure, which stops those who wait.
      const rows = keys.length > 0 && (await this.#store.ask(load).catch(() => undefined));
      if (!rows) {
        wanted.clear();
      } else if (wanted === this.#wanted) {
        for (const key of keys) {
          wanted.delete(key);
          this.#onRow(key, rows.get(key));
        }
      }
      isolated(() => {
        for (const then of this.#waiting.splice(0)) then();
      });
    } while (this.#wanted.size > 0);
    this.#isBusy = false;
  }
}
