import { sql } from 'kysely';
import { wallTime } from '../../../base/clock.js';
import { describe } from '../../../base/options.js';
import type { AnyKysely, Target, Writer } from '../dialect.js';
import { DatabaseError } from '../errors.js';
import { joinAlike, pick, splitRows, type RowGroup } from '../rows.js';
import { columnNames, targetOf } from '../target.js';
import { identifying } from './changes.js';
import type { Arrange } from './key-order.js';
import { KeyedTable } from './keyed-table.js';
import { ownTableOpener } from './own-table.js';

const FORMAT = 1;
const OWN_COLUMNS = ['sluice_format', 'sluice_deleted_at'] as const;

/** A table beside the target with the version at which each key was last deleted. */
export class Tombstones {
  readonly open: (signal: AbortSignal) => Promise<void>;
  readonly #target: Target;
  readonly #stored: KeyedTable;
  readonly #insert: Writer;
  readonly #claim: Writer;

  constructor(source: Target, name: string) {
    const { dialect, upsertOn } = source;
    const target = (this.#target = targetOf(source, name, source));
    this.#stored = new KeyedTable(target);
    this.#insert = dialect.writerFor(target);
    this.#claim = dialect.writerFor(targetOf(source, name, { upsertOn }));
    const [format, deletedAt] = columnNames(target, OWN_COLUMNS);
    const more = `${format} integer not null default ${FORMAT}, ${deletedAt} varchar(24)`;
    this.open = ownTableOpener(target, [OWN_COLUMNS[0], FORMAT], (bare) =>
      dialect.tables.createLike(bare, target.names.id, source.names, more),
    );
  }

  /**
   * Keeps other writers off the keys of `changes`, or one could store a row that this transaction is
   * burying. A key with no row to lock is claimed by a tombstone without a version, for the meantime.
   */
  async lock(
    trx: AnyKysely,
    changes: readonly RowGroup[],
    arrange: Arrange,
    signal: AbortSignal,
  ): Promise<void> {
    const { dialect, table, upsertOn = [] } = this.#target;
    if (dialect.hasOneWriter) return;
    const columns = [...upsertOn, OWN_COLUMNS[0]];
    const claims = changes.map((one) => ({ columns, values: [...pick(one, upsertOn), FORMAT] }));
    for (const group of arrange(claims, { upsertOn })) {
      await this.#claim(trx, group, signal).catch((cause: unknown) => {
        // For a claim, this is the table's fault, and must not make every row a bad one.
        if (!dialect.errors.refusesNull?.(cause)) throw cause;
        const problem = `All columns of ${describe(table)} but its key must allow null.`;
        throw new DatabaseError(problem, { cause });
      });
    }
  }

  /** Removes the claims. Their locks last until the commit. */
  async unlock(trx: AnyKysely, changes: readonly RowGroup[]): Promise<void> {
    if (this.#target.dialect.hasOneWriter) return;
    const isClaim = this.#stored.byVersion((own) => sql`${own} is null`);
    await this.#stored.delete(trx, changes, isClaim);
  }

  async bury(trx: AnyKysely, deletes: RowGroup, signal: AbortSignal): Promise<void> {
    const columns = [...identifying(this.#target), ...OWN_COLUMNS];
    const now = new Date(wallTime()).toISOString();
    const values = splitRows(deletes).flatMap((row) => [...row.values, FORMAT, now]);
    await this.#insert(trx, { columns, values }, signal);
  }

  /** The rows that are newer than their key's last delete. A delete often has its row's version. */
  async survivors(trx: AnyKysely, upserts: RowGroup): Promise<RowGroup | undefined> {
    const rows = splitRows(upserts);
    const isNotOlder = this.#stored.byVersion((own, given) => sql`${own} >= ${given}`);
    const deletes = await this.#stored.count(trx, rows, isNotOlder);
    return joinAlike(rows.filter((_, at) => deletes[at] === 0))[0];
  }
}
