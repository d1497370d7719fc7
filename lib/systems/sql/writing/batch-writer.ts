import { sql } from 'kysely';
import type { AnyDatabase, Dialect, Target } from '../dialect.js';
import { inKeyOrder } from './key-order.js';
import { mysql } from '../../mysql/dialect.js';
import { postgres } from '../../postgres/dialect.js';
import { joinAlike, splitRows, type RowGroup } from '../rows.js';
import { sqlite } from '../../sqlite/dialect.js';
import type { System } from '../../databases.js';
import { Table, type VersionTest } from './keyed-table.js';
import { Tombstones, type Arrange } from './tombstones.js';
import { transact } from '../transact.js';

export const dialects: Readonly<Record<System, Dialect>> = { sqlite, postgres, mysql };

const oneByOne: Arrange = (rows) => rows;
const isNotNewer: VersionTest = (stored, given) =>
  sql`(${stored} is null or ${stored} <= ${given})`;

/** Applies batches of changes to a table, each in one transaction. */
export class Store {
  readonly #target: Target;
  readonly #dialect: Dialect;
  readonly #table: Table;
  readonly #tombstones: Tombstones | undefined;

  constructor(target: Target, dialect: Dialect, tombstoneTable?: string) {
    this.#target = target;
    this.#dialect = dialect;
    this.#table = new Table(target, dialect);
    if (tombstoneTable) this.#tombstones = new Tombstones(target, tombstoneTable, dialect);
  }

  async apply(changes: readonly RowGroup[], signal: AbortSignal): Promise<void> {
    if (changes.length === 0) return;
    await this.#tombstones?.open(signal);
    if (this.#dialect.hasOneWriter || !this.#target.upsertOn) {
      return this.#commit(changes, joinAlike, signal);
    }
    try {
      await this.#commit(changes, inKeyOrder, signal);
    } catch (error) {
      // A row may need an earlier one with a later key: its parent, or one that frees a unique value.
      if (changes.length === 1 || !this.#dialect.blamesOrder(error)) throw error;
      await this.#commit(changes, oneByOne, signal);
    }
  }

  #commit(changes: readonly RowGroup[], arrange: Arrange, signal: AbortSignal): Promise<void> {
    const tombstones = this.#tombstones;
    const groups = arrange(changes, this.#target);
    const work = async (trx: AnyDatabase): Promise<void> => {
      await tombstones?.lock(trx, changes, arrange, signal);
      for (const group of groups) await this.#write(trx, group, signal);
      await tombstones?.unlock(trx, changes);
    };
    // After waiting for a key, a writer must see what the one before it did.
    const mayWait = tombstones && !this.#dialect.hasOneWriter;
    return transact(this.#target.db, signal, work, mayWait ? 'read committed' : undefined);
  }

  async #write(trx: AnyDatabase, group: RowGroup, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (group.isDelete) {
      await this.#tombstones?.bury(trx, group, signal);
      await this.#table.delete(trx, splitRows(group), isNotNewer);
    } else {
      const rows = this.#tombstones ? await this.#tombstones.survivors(trx, group) : group;
      if (rows) await this.#table.write(trx, rows, signal);
    }
  }
}
