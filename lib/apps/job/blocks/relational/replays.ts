// With no version, only values show that a file is loaded again: a key's first states are stored ones,
// and end in its active one. That may take many batches to show, so those states wait.
import { MOST_BYTES, Scale } from '../../../../base/size.js';
import { DatabaseError } from '../../../../systems/sql/errors.js';
import { digestOf } from '../../../../systems/sql/reading/resuming.js';
import type { RowGroup } from '../../../../systems/sql/rows.js';
import { KeySet } from './key-set.js';

const MOST_HELD_BYTES = 8 * MOST_BYTES;
/** What a waiting state takes beside its values. */
const STATE_BYTES = 400;

/** A state of a key, and what the table has of it. */
export interface State {
  readonly key: string;
  readonly row: RowGroup;
  /** How many closed rows equal it. */
  readonly closed: number;
  readonly isActive: boolean;
}

/** A key whose states in this run are all stored ones, so that nothing has been written for it. */
interface Doubt {
  /** How often each has come, by its digest. */
  readonly counts: Map<string, number>;
  last: string;
  /** Those since the last that equals the active row. */
  readonly waiting: RowGroup[];
  bytes: number;
}

/** Tells, for one run, the states that are new from those of an earlier load, however they are batched. */
export class Replays {
  /** Rows that have waited in vain, and are to be written before any other. */
  readonly due: RowGroup[] = [];
  readonly #doubts = new Map<string, Doubt>();
  /** Every further state of these keys is new. */
  readonly #settled = new KeySet();
  /** A store's commit may give a batch again. */
  readonly #repeats = new WeakSet<RowGroup>();
  readonly #scale = new Scale();
  #bytes = 0;
  #hasSeveralStates = false;

  /** Whether `sift` needs to know what the table has of it. */
  isInDoubt(key: string): boolean {
    return !this.#settled.has(key);
  }

  isWaiting(key: string): boolean {
    return this.#doubts.has(key);
  }

  /** Gives the rows to write now. It changes nothing until `commit`, since the write may fail. */
  sift(states: readonly State[], mayWait: boolean): { fresh: RowGroup[]; commit: () => void } {
    const [fresh, repeats]: [RowGroup[], RowGroup[]] = [[], []];
    /** With `null` for a key that is settled. */
    const changed = new Map<string, Doubt | null>();
    for (const { key, row, closed, isActive } of states) {
      if (this.#repeats.has(row)) continue;
      const before = changed.has(key) ? changed.get(key) : this.#copyOf(key);
      this.#hasSeveralStates ||= before !== undefined;
      const digest = closed > 0 ? digestOf([row.columns, row.values]) : '';
      const count = before?.counts.get(digest) ?? 0;
      if (before === null || (count >= closed && before?.last !== digest)) {
        for (const waited of before?.waiting ?? []) (isActive ? repeats : fresh).push(waited);
        fresh.push(row);
        changed.set(key, null);
        continue;
      }
      const doubt = before ?? {
        counts: new Map<string, number>(),
        last: '',
        waiting: [],
        bytes: 0,
      };
      if (doubt.last !== digest) doubt.counts.set((doubt.last = digest), count + 1);
      doubt.waiting.push(row);
      if (isActive) for (const waited of doubt.waiting.splice(0)) repeats.push(waited);
      changed.set(key, doubt);
      doubt.bytes += STATE_BYTES + this.#scale.weigh(row.values);
    }
    for (const [key, doubt] of mayWait ? [] : changed) {
      if (!doubt?.waiting.length) continue;
      for (const waited of doubt.waiting) fresh.push(waited);
      changed.set(key, null);
    }
    return { fresh, commit: this.#commit.bind(this, changed, repeats) };
  }

  /** Makes all waiting rows `due`, as at the end of the input. */
  settleAll(): void {
    for (const [key, { waiting }] of this.#doubts) {
      for (const row of waiting) this.due.push(row);
      this.#settled.add(key);
    }
    this.#doubts.clear();
    this.#bytes = 0;
  }

  /** A snapshot's rows wait in vain, so they can as well be written. */
  makeRoom(): void {
    if (this.#bytes < MOST_HELD_BYTES) return;
    if (this.#hasSeveralStates) {
      throw new DatabaseError(
        'The input has several states of one key, and too many of them are stored already to tell ' +
          'whether it is being loaded again. Set version_column.',
      );
    }
    this.settleAll();
  }

  #copyOf(key: string): Doubt | null | undefined {
    const doubt = this.#doubts.get(key);
    if (!doubt) return this.#settled.has(key) ? null : undefined;
    return { ...doubt, counts: new Map(doubt.counts), waiting: [...doubt.waiting] };
  }

  #commit(changed: Map<string, Doubt | null>, repeats: readonly RowGroup[]): void {
    for (const row of repeats) this.#repeats.add(row);
    for (const [key, doubt] of changed) {
      this.#bytes += (doubt?.bytes ?? 0) - (this.#doubts.get(key)?.bytes ?? 0);
      if (doubt) this.#doubts.set(key, doubt);
      else {
        this.#doubts.delete(key);
        this.#settled.add(key);
      }
    }
  }
}
