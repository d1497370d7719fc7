import { sql } from 'kysely';
import { describe } from '../../../base/options.js';
import { identifying } from './changes.js';
import type { AnyDatabase, Dialect, Target } from '../dialect.js';
import { codeOf, DatabaseError } from '../errors.js';
import { namesOf } from '../target.js';
import { openOwnTable } from './own-table.js';
import { joinAlike, pick, splitRows, type RowGroup } from '../rows.js';
import { Table } from './keyed-table.js';

const FORMAT = 1;
const OWN_COLUMNS = ['sluice_format', 'sluice_deleted_at'] as const;
/** For a claim, this is the table's fault, and must not make every row a bad one. */
const NULL_REFUSED = /^(23502|ER_NO_DEFAULT_FOR_FIELD)$/;

/** Puts single rows into statements for a target. */
export type Arrange = (rows: readonly RowGroup[], target: Target) => readonly RowGroup[];

/** A table beside the target with the version at which each key was last deleted. */
export class Tombstones {
  readonly #source: Target;
  readonly #target: Target;
  readonly #dialect: Dialect;
  readonly #table: Table;
  readonly #claims: Table;
  #isOpen = false;

  constructor(source: Target, name: string, dialect: Dialect) {
    this.#source = source;
    this.#target = { ...source, table: name };
    this.#dialect = dialect;
    this.#table = new Table(this.#target, dialect);
    this.#claims = new Table({ ...this.#target, versionColumn: undefined }, dialect);
  }

  async open(signal: AbortSignal): Promise<void> {
    if (this.#isOpen) return;
    const names = namesOf(this.#target, OWN_COLUMNS);
    const [format, deletedAt] = names.columns;
    const more = `${format} integer not null default ${FORMAT}, ${deletedAt} varchar(24)`;
    const create = (bare: AnyDatabase): Promise<void> =>
      this.#dialect.createLike(bare, names, namesOf(this.#source), more);
    await openOwnTable(this.#target.db, { names, format: FORMAT, create }, signal);
    this.#isOpen = true;
  }

  /**
   * Keeps other writers off the keys of `changes`, or one could store a row that this transaction is
   * burying. A key with no row to lock is claimed by a tombstone without a version, for the meantime.
   */
  async lock(
    trx: AnyDatabase,
    changes: readonly RowGroup[],
    arrange: Arrange,
    signal: AbortSignal,
  ): Promise<void> {
    if (this.#dialect.hasOneWriter) return;
    const { upsertOn: keys = [] } = this.#target;
    const columns = [...keys, OWN_COLUMNS[0]];
    const claims = changes.map((change) => ({ columns, values: [...pick(change, keys), FORMAT] }));
    for (const group of arrange(claims, { ...this.#target, versionColumn: undefined })) {
      await this.#claims.write(trx, group, signal).catch((cause: unknown) => {
        if (!NULL_REFUSED.test(codeOf(cause))) throw cause;
        const table = describe(this.#target.table);
        throw new DatabaseError(`All columns of ${table} but its key must allow null.`, { cause });
      });
    }
  }

  /** Removes the claims. Their locks last until the commit. */
  async unlock(trx: AnyDatabase, changes: readonly RowGroup[]): Promise<void> {
    if (this.#dialect.hasOneWriter) return;
    await this.#table.delete(trx, changes, (stored) => sql`${stored} is null`);
  }

  async bury(trx: AnyDatabase, deletes: RowGroup, signal: AbortSignal): Promise<void> {
    const columns = [...identifying(this.#target), ...OWN_COLUMNS];
    const now = new Date().toISOString();
    const values = splitRows(deletes).flatMap((row) => [...row.values, FORMAT, now]);
    await this.#table.write(trx, { columns, values }, signal);
  }

  /** The rows that are newer than their key's last delete. A delete often has its row's version. */
  async survivors(trx: AnyDatabase, upserts: RowGroup): Promise<RowGroup | undefined> {
    const rows = splitRows(upserts);
    const left = await this.#table.unmatched(
      trx,
      rows,
      (stored, given) => sql`${stored} >= ${given}`,
    );
    return joinAlike(left)[0];
  }
}
