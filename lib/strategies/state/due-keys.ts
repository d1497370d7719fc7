import { Fifo } from '../../base/fifo.js';
import type { DueKey } from '../stores/backend.js';
import type { Shelf } from '../stores/shelf.js';

const PAGE = 10_000;
/** So that one load serves many, and yet large states do not fill the memory. */
const LOAD_AHEAD = 250;

/**
 * One page of the keys of a shelf that are due. A store knows of a change only after its commit, so
 * a key may come that is no longer due, and the next page has to wait for a commit.
 */
export class DueKeys {
  /** What the page was asked for, once it has come. */
  upTo = -Infinity;
  /** More is due than it had room for. */
  isFull = false;
  isAsking = false;
  readonly #shelf: Shelf;
  readonly #wake: () => void;
  #keys = new Fifo<DueKey>();
  #asked = 0;
  #isLoading = false;

  constructor(shelf: Shelf, wake: () => void) {
    this.#shelf = shelf;
    this.#wake = wake;
  }

  get first(): DueKey | undefined {
    return this.#keys.first;
  }

  get isThrough(): boolean {
    return !this.isAsking && this.#keys.size === 0;
  }

  ask(upTo: number): void {
    this.clear();
    const asked = this.#asked;
    const take = (keys: DueKey[]): void => {
      if (asked !== this.#asked) return;
      this.#keys.replace(keys);
      [this.upTo, this.isFull, this.isAsking] = [upTo, keys.length === PAGE, false];
    };
    const answer = this.#shelf.due(upTo, PAGE);
    if (Array.isArray(answer)) {
      take(answer);
    } else {
      this.isAsking = true;
      // The ledger reports a failure.
      answer.then(take).then(this.#wake, () => undefined);
    }
  }

  /** The first key, if its entry is ready. If not, the stage is woken when it is. */
  take(): string | undefined {
    const key = this.#keys.first?.key;
    if (key === undefined || this.#isLoading) return undefined;
    if (this.#shelf.isReady(key)) return this.#keys.shift()?.key;
    let count = 0;
    for (const next of this.#keys) {
      if (++count > LOAD_AHEAD) break;
      this.#shelf.isReady(next.key);
    }
    this.#isLoading = true;
    this.#shelf.afterLoad(() => {
      this.#isLoading = false;
      this.#wake();
    });
    return undefined;
  }

  clear(): void {
    this.#asked++;
    this.#keys = new Fifo();
    [this.upTo, this.isFull, this.isAsking] = [-Infinity, false, false];
  }
}
