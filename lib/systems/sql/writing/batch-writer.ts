import { sql } from 'kysely';
import type { AnyKysely, Atomically, Target, Writer } from '../dialect.js';
import { onlyRenames } from '../kysely-internals.js';
import { joinAlike, splitRows, statementsOf, withoutGenerated, type RowGroup } from '../rows.js';
import { transact } from '../transact.js';
import { Early } from './early.js';
import { inKeyOrder, type Arrange } from './key-order.js';
import { KeyedTable, type RowTest } from './keyed-table.js';
import { Tombstones } from './tombstones.js';
import { transactOnce } from './transact-once.js';
import type { TypedTable } from './typed-table.js';

/** The columns that a row needs to go by an upsert. One that lacks any is updated if it is stored. */
type Whole = 'required' | 'writable';

/** Applies batches of changes to a table, each all or none. */
export class BatchWriter {
  readonly #insert: Writer;
  readonly #stored: KeyedTable;
  readonly #isNotNewer: RowTest;
  readonly #tombstones: Tombstones | undefined;
  /** In a statement. It halves after one that ran out of time, and grows again. */
  #mostValues = Infinity;
  readonly #joined = new Early(joinAlike);
  readonly #sorted = new Early((rows: readonly RowGroup[]) => inKeyOrder(rows, this.target));

  /** A table of our own format needs no `typed`. */
  constructor(
    private readonly target: Target,
    private readonly typed?: TypedTable,
    tombstoneTable?: string,
  ) {
    this.#insert = target.dialect.writerFor(target);
    this.#stored = new KeyedTable(target);
    this.#isNotNewer = this.#stored.byVersion(
      (own, given) => sql`(${own} is null or ${own} <= ${given})`,
    );
    if (tombstoneTable) this.#tombstones = new Tombstones(target, tombstoneTable);
  }

  readonly open = async (signal: AbortSignal): Promise<void> => this.#tombstones?.open(signal);

  /** Does for a coming `apply` what needs no database. */
  prepare(changes: readonly RowGroup[]): void {
    const converted = (rows: readonly RowGroup[]) => this.typed?.prepare(rows) ?? rows;
    const [first] = this.#sorts
      ? this.#sorted.prepare(converted(changes))
      : converted(this.#joined.prepare(changes));
    if (first && !first.isDelete && !this.#tombstones) this.#insert.prepare?.(first);
  }

  get #sorts(): boolean {
    return this.target.upsertOn !== undefined && !this.target.dialect.hasOneWriter;
  }

  async apply(
    changes: readonly RowGroup[],
    signal: AbortSignal,
    atomically = this.#inTransaction(signal),
  ): Promise<void> {
    const { dialect, upsertOn } = this.target;
    try {
      await this.#inAnyOrder(changes, 'required', signal, atomically);
      this.#mostValues *= 1.1;
    } catch (error) {
      if (dialect.errors.isTransientOrLate(error) && !dialect.errors.isTransient(error)) {
        const count = changes.reduce((sum, { values }) => sum + values.length, 0);
        this.#mostValues = Math.max(1, Math.min(this.#mostValues, count) / 2);
      }
      // A check may have failed on the default of a column that a stored row has a value for.
      const width = this.typed?.writable.length ?? 0;
      const isShort = changes.some(({ columns, isDelete }) => !isDelete && columns.length < width);
      if (!upsertOn || !isShort || !dialect.errors.failsCheck?.(error)) throw error;
      await this.#inAnyOrder(changes, 'writable', signal, atomically);
    }
  }

  #inTransaction(signal: AbortSignal): Atomically {
    const { target } = this;
    if (!target.upsertOn) return (work) => transactOnce(target, signal, work);
    // After waiting for a key, a writer must see what the one before it did.
    return (work) => transact(target, signal, work, this.#tombstones && 'read committed');
  }

  async #inAnyOrder(
    changes: readonly RowGroup[],
    whole: Whole,
    signal: AbortSignal,
    atomically: Atomically,
  ): Promise<void> {
    const { dialect } = this.target;
    const writeIn = (arrange: Arrange) => atomically(this.#work(changes, arrange, whole, signal));
    if (!this.#sorts) return writeIn(joinAlike);
    try {
      await writeIn(inKeyOrder);
    } catch (error) {
      // A row may need an earlier one with a later key: its parent, or one that frees a unique value.
      if (changes.length === 1 || !dialect.errors.blamesOrder?.(error)) throw error;
      await writeIn((rows) => rows);
    }
  }

  #work(
    changes: readonly RowGroup[],
    arrange: Arrange,
    whole: Whole,
    signal: AbortSignal,
  ): (trx: AnyKysely) => Promise<void> {
    const { typed } = this;
    const tombstones = this.#tombstones;
    // Rows are sorted by their converted keys. Those that keep their order convert faster together.
    const given = arrange === joinAlike ? this.#joined.take(changes) : changes;
    return (trx) => {
      const write = async (rows: readonly RowGroup[]): Promise<void> => {
        await tombstones?.lock(trx, rows, arrange, signal);
        const groups = arrange === inKeyOrder ? this.#sorted.take(rows) : rows;
        for (const group of groups.flatMap(this.#parts))
          await this.#write(trx, group, whole, signal);
        await tombstones?.unlock(trx, rows);
      };
      return typed ? typed.converting(trx, given, write) : write(given);
    };
  }

  readonly #parts = (group: RowGroup): RowGroup[] =>
    group.values.length <= this.#mostValues
      ? [group]
      : statementsOf(group, { values: Math.floor(this.#mostValues), size: Infinity });

  async #write(trx: AnyKysely, group: RowGroup, whole: Whole, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (group.isDelete) {
      await this.#tombstones?.bury(trx, group, signal);
      await this.#stored.delete(trx, splitRows(group), this.#isNotNewer);
      return;
    }
    const alive = this.#tombstones ? await this.#tombstones.survivors(trx, group) : group;
    const rows =
      alive && this.#isPartial(alive, whole) ? await this.#update(trx, alive, signal) : alive;
    if (rows) await this.#insert(trx, withoutGenerated(this.target.table, rows), signal);
  }

  /** A database checks the row of an upsert as a new one, before it looks for the stored one. */
  #isPartial({ columns, known }: RowGroup, whole: Whole): boolean {
    const { upsertOn, db } = this.target;
    if (!upsertOn?.every((key) => columns.includes(key))) return false;
    const isPartial = this.typed?.[whole].some((column) => !known?.includes(column));
    // Another plugin would not see the update.
    return isPartial === true && onlyRenames(db);
  }

  /** Updates the rows that are stored, and gives the others. A trigger may complete those. */
  async #update(
    trx: AnyKysely,
    group: RowGroup,
    signal: AbortSignal,
  ): Promise<RowGroup | undefined> {
    const rows = splitRows(group);
    const found = await this.#stored.count(trx, rows, () => sql`true`);
    const columns = group.columns.filter((name, at) => {
      const { isGenerated, isFixed } = group.known?.[at] ?? {};
      return !isGenerated && !isFixed && !this.target.upsertOn?.includes(name);
    });
    for (const [at, row] of rows.entries()) {
      signal.throwIfAborted();
      if (found[at] && columns.length > 0)
        await this.#stored.update(trx, row, columns, this.#isNotNewer);
    }
    // A patch finds no row only if a later change deletes that row.
    return group.isPatch ? undefined : joinAlike(rows.filter((_, at) => !found[at]))[0];
  }
}
