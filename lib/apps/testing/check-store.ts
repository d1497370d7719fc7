import { stateStore } from '../../strategies/commits/attach.js';
import { ConflictError } from '../../strategies/stores/backend.js';
import type { Backend, Commit, Row, ShelfName } from '../../strategies/stores/backend.js';

/** A store that outlives the runs of one check, which has no timers and lets nothing expire. */
export class CheckStore implements Backend {
  readonly client = this;
  readonly isTransient = (): boolean => false;
  readonly state = stateStore<number>({ backend: this, name: 'the check' });
  /** Called when a commit has been made, and before the run hears of that. */
  afterCommit: (() => Promise<void>) | undefined;
  readonly #shelves = new Map<string, Map<string, Row>>();

  load(shelf: ShelfName, keys: readonly string[]): Promise<Map<string, Row>> {
    const wanted = new Set(keys);
    return Promise.resolve(new Map([...this.#rowsOf(shelf)].filter(([key]) => wanted.has(key))));
  }

  due(): Promise<never[]> {
    return Promise.resolve([]);
  }

  count(shelf: ShelfName): Promise<number> {
    return Promise.resolve(this.#rowsOf(shelf).size);
  }

  clear(shelf: ShelfName): Promise<void> {
    (shelf.part === '' ? this.#shelves : this.#rowsOf(shelf)).clear();
    return Promise.resolve();
  }

  async commit({ shelves, ids }: Commit): Promise<void> {
    if (ids.some((own) => own.ids.some((id) => this.#rowsOf(own.shelf).has(id)))) {
      throw new ConflictError('The source gave a record as new that the store has had.');
    }
    for (const own of ids) for (const id of own.ids) this.#rowsOf(own.shelf).set(id, { text: '' });
    for (const { shelf, changes } of shelves) {
      for (const { key, row } of changes) {
        if (row) this.#rowsOf(shelf).set(key, row);
        else if (row === null) this.#rowsOf(shelf).delete(key);
      }
    }
    await this.afterCommit?.();
  }

  /** What `shard` has stored, by its keys. */
  get keys(): ReadonlyMap<string, Row> {
    return this.#rowsOf({ kind: 'keys', part: '' });
  }

  #rowsOf({ kind, part }: Pick<ShelfName, 'kind' | 'part'>): Map<string, Row> {
    const rows = this.#shelves.get(kind + part) ?? new Map<string, Row>();
    this.#shelves.set(kind + part, rows);
    return rows;
  }
}
