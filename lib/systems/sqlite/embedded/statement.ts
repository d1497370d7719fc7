import type { QueryResult } from 'kysely';
import type Database from 'libsql';
import { describe } from '../../../base/options.js';
import { blankRecord } from '../../../io/codecs/columns.js';
import { codeOf, RowError } from '../../sql/errors.js';
import type { ResultColumn } from '../../sql/portal.js';
import { convertAll } from '../../sql/values.js';
import { ROWS_AT_ONCE } from '../reading/portal.js';
import { fromSqlite, typeOf } from '../reading/values.js';
import { toSqlite, type SqliteValue } from '../../sqlite/values.js';
import { textDecoderFor, textSafeReturning, textSafeSelect } from './text.js';

/** libsql's iterator, with the fields that it does not publish. */
interface NativeRows extends Iterable<unknown[]> {
  nextRows: unknown[];
  nextRowIndex: number;
}

export type SqliteRow = Record<string, unknown>;
type Native = Database.Statement;

/** A prepared statement that can be run again, with its values converted on the way in and out. */
export class Statement {
  readonly declared: readonly ResultColumn[];
  readonly #database: Database.Database;
  readonly #encoding: string;
  readonly #hasStar: boolean;
  /** Its text comes as hex digits. */
  readonly #isTextSafe: boolean = false;
  readonly #native: Native;
  readonly #columns: readonly string[];
  /** Copying it is faster than building a row, and keeps a column named `__proto__` a column. */
  readonly #blankRow: SqliteRow;
  /** For a select: one with the same columns and no rows, and the columns that it had at first. */
  readonly #probe: { readonly native: Native; readonly columns: string } | undefined;

  constructor(database: Database.Database, sql: string, encoding: string) {
    this.#database = database;
    this.#encoding = encoding;
    this.#hasStar = /\*(?!\))/.test(sql);
    this.#native = database.prepare(sql);
    const columns = this.#native.columns();
    this.declared = columns.map(({ name, type }) => ({ name, type: typeOf(type ?? '') }));
    this.#columns = this.declared.map(({ name }) => name);
    this.#blankRow = blankRecord(this.#columns, null);
    if (!this.returnsRows) return;
    const select = textSafeSelect(sql, columns);
    const probe = prepareIfValid(database, select.probe);
    if (probe) this.#probe = { native: probe, columns: namesOf(probe).join('\0') };
    const safe = probe ? select.sql : textSafeReturning(sql, this.#columns);
    if (safe) this.#native = database.prepare(safe);
    this.#isTextSafe = safe !== undefined;
    this.#native.raw(true).safeIntegers(true);
  }

  get returnsRows(): boolean {
    return this.#columns.length > 0;
  }

  /** Whether this may stand for a new statement. A schema change can alter what `*` means. */
  isCurrent(): boolean {
    if (!this.#probe) return !this.returnsRows;
    if (!this.#hasStar) return true;
    this.#probe.native.get([]);
    return namesOf(this.#probe.native).join('\0') === this.#probe.columns;
  }

  execute(parameters: readonly unknown[]): QueryResult<SqliteRow> {
    if (this.returnsRows) return { rows: [...this.rows(parameters)].flat() };
    try {
      const { changes, lastInsertRowid } = this.#native.run(bind(parameters));
      return { rows: [], numAffectedRows: BigInt(changes), insertId: this.#exact(lastInsertRowid) };
    } catch (error) {
      if (codeOf(error).startsWith('SQLITE_BUSY')) this.#reset();
      throw error;
    }
  }

  *rows(parameters: readonly unknown[]): Generator<SqliteRow[], void> {
    const values = bind(parameters);
    let isFinished = false;
    try {
      const native = this.#native.iterate(values) as unknown as NativeRows;
      const refill = native.nextRowIndex;
      // libsql takes as many rows at once as this holds.
      native.nextRows = new Array<unknown>(ROWS_AT_ONCE);
      for (let isFull = true; isFull; native.nextRowIndex = refill) {
        const rows = this.#take(native);
        isFull = rows.length === ROWS_AT_ONCE;
        if (rows.length > 0) yield rows;
      }
      isFinished = true;
    } finally {
      if (!isFinished) this.#reset();
    }
  }

  #take(native: NativeRows): SqliteRow[] {
    const taken: unknown[][] = [];
    for (const cells of native) if (taken.push(cells) === ROWS_AT_ONCE) break;
    const decode = this.#isTextSafe ? textDecoderFor(taken, this.#encoding) : undefined;
    const columns = this.#columns;
    return taken.map((cells) => {
      const row = { ...this.#blankRow };
      let at = 0;
      try {
        for (; at < columns.length; at++) {
          const cell = cells[at];
          row[columns[at] as string] =
            decode && typeof cell === 'string' ? decode(cell) : fromSqlite(cell);
        }
      } catch (cause) {
        throw new RowError(
          `Column ${describe(columns[at])} holds text that is not ${this.#encoding}. Cast it to a blob.`,
          { cause },
        );
      }
      return row;
    });
  }

  #exact(rowId: number | bigint): bigint {
    if (Number.isSafeInteger(rowId)) return BigInt(rowId);
    const lastId = this.#database.prepare('select last_insert_rowid()');
    return (lastId.raw(true).safeIntegers(true).get([]) as [bigint])[0];
  }

  // A statement that was cut short stays active, with its locks. In libsql only `get` ends that,
  // and it runs the statement once more, so anything but a select is kept from writing.
  #reset(): void {
    const mayWrite = !this.#probe && !this.#isQueryOnly();
    if (mayWrite) this.#database.exec('pragma query_only = on');
    try {
      this.#native.get([]);
    } catch {
      // An error ends a statement too.
    }
    if (mayWrite) this.#database.exec('pragma query_only = off');
  }

  #isQueryOnly(): boolean {
    return (this.#database.prepare('pragma query_only').raw(true).get([]) as [number])[0] === 1;
  }
}

function bind(parameters: readonly unknown[]): SqliteValue[] {
  return convertAll(parameters, toSqlite, (index) => `Parameter ${index + 1}`);
}

function namesOf(native: Native): string[] {
  return native.columns().map(({ name }) => name);
}

/** A pragma, or a write with `returning`, cannot stand inside a select. */
function prepareIfValid(database: Database.Database, sql: string): Native | undefined {
  try {
    return database.prepare(sql);
  } catch {
    return undefined;
  }
}
