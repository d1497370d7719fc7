import { sql } from 'kysely';
import type { AnyKysely, Target, Writer } from '../dialect.js';
import { joinAlike, splitRows, type RowGroup } from '../rows.js';
import { transact } from '../transact.js';
import { inKeyOrder, type Arrange } from './key-order.js';
import { KeyedTable } from './keyed-table.js';
import { Tombstones } from './tombstones.js';

/** Applies batches of changes to a table, each in one transaction. */
export class BatchWriter {
  readonly #insert: Writer;
  readonly #tombstones: Tombstones | undefined;

  constructor(
    private readonly target: Target,
    tombstoneTable?: string,
  ) {
    this.#insert = target.dialect.writerFor(target);
    if (tombstoneTable) this.#tombstones = new Tombstones(target, tombstoneTable);
  }

  async apply(changes: readonly RowGroup[], signal: AbortSignal): Promise<void> {
    const { dialect, upsertOn } = this.target;
    if (changes.length === 0) return;
    await this.#tombstones?.open(signal);
    if (dialect.hasOneWriter || !upsertOn) return this.#commit(changes, joinAlike, signal);
    try {
      await this.#commit(changes, inKeyOrder, signal);
    } catch (error) {
      // A row may need an earlier one with a later key: its parent, or one that frees a unique value.
      if (changes.length === 1 || !dialect.errors.blamesOrder?.(error)) throw error;
      await this.#commit(changes, (rows) => rows, signal);
    }
  }

  #commit(changes: readonly RowGroup[], arrange: Arrange, signal: AbortSignal): Promise<void> {
    const tombstones = this.#tombstones;
    const groups = arrange(changes, this.target);
    const work = async (trx: AnyKysely): Promise<void> => {
      await tombstones?.lock(trx, changes, arrange, signal);
      for (const group of groups) await this.#write(trx, group, signal);
      await tombstones?.unlock(trx, changes);
    };
    // After waiting for a key, a writer must see what the one before it did.
    return transact(this.target, signal, work, tombstones && 'read committed');
  }

  async #write(trx: AnyKysely, group: RowGroup, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (group.isDelete) {
      await this.#tombstones?.bury(trx, group, signal);
      const stored = new KeyedTable(this.target);
      const isNotNewer = stored.byVersion(
        (own, given) => sql`(${own} is null or ${own} <= ${given})`,
      );
      await stored.delete(trx, splitRows(group), isNotNewer);
    } else {
      const rows = this.#tombstones ? await this.#tombstones.survivors(trx, group) : group;
      if (rows) await this.#insert(trx, rows, signal);
    }
  }
}
