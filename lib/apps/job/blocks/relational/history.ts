import { sql } from 'kysely';
import { describe } from '../../../../base/options.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { AnyDatabase, Dialect, Writer } from '../../../../systems/sql/dialect.js';
import { DatabaseError, RowError } from '../../../../systems/sql/errors.js';
import { placeIn } from '../../../../systems/sql/target.js';
import { joinAlike, readRow } from '../../../../systems/sql/rows.js';
import { dialects } from '../../../../systems/sql/writing/batch-writer.js';
import { convertAll } from '../../../../systems/sql/values.js';
import type { Rows } from './rows.js';
import type { NamedTable, Sql } from './table.js';

/** How a table tells a key's current row, and closes it. */
interface HistoryRules {
  readonly isActive: Sql;
  readonly closing: readonly { readonly column: string; readonly value: Sql }[];
}

/** Rows in one statement. SQLite takes 500 selects in a union, and 32,766 values. */
const MOST_ROWS = 100;
const MOST_VALUES = 10_000;

const allOf = (tests: readonly Sql[]): Sql => sql`(${sql.join(tests, sql` and `)})`;

/** Keeps every state of a key as a row, of which the last is active: a type 2 dimension. */
export class History {
  readonly #dialect: Dialect;
  readonly #insert: Writer;

  constructor(
    private readonly table: NamedTable,
    private readonly rows: Rows,
    private readonly rules: HistoryRules,
  ) {
    this.#dialect = dialects[table.system];
    this.#insert = this.#dialect.writerFor({ db: table.inSchema, table: table.name });
  }

  /** Each round takes the next row of every key, so that one statement serves many keys. */
  async apply(trx: AnyDatabase, batch: readonly JobRecord[], signal: AbortSignal): Promise<void> {
    const byKey = new Map<string, JobRecord[]>();
    for (const row of batch) {
      const key = JSON.stringify(this.rows.keys.map((column) => textOf(row[column])));
      if (!byKey.get(key)?.push(row)) byKey.set(key, [row]);
    }
    const rounds: JobRecord[][] = [];
    for (const states of byKey.values()) {
      const fresh = this.rows.version ? states : await this.#withoutReplay(trx, states);
      for (const [round, row] of fresh.entries()) (rounds[round] ??= []).push(row);
    }
    for (const round of rounds) {
      for (const part of this.#partsOf(round)) await this.#applyDistinct(trx, part, signal);
    }
  }

  async #applyDistinct(trx: AnyDatabase, part: JobRecord[], signal: AbortSignal): Promise<void> {
    const { isActive, closing } = this.rules;
    const known = await this.#count(trx, part, (row) => this.#isKnown(row));
    const changed = part.filter((_, at) => known[at] === 0);
    if (changed.length === 0) return;
    const sets = closing.map(({ column, value }) => sql`${sql.id(column)} = ${value}`);
    const keys = changed.map((row) => this.#hasKey(row));
    await sql`update ${this.table.id} set ${sql.join(sets)}
      where ${isActive} and (${sql.join(keys, sql` or `)})`.execute(trx);
    for (const group of joinAlike(changed.map((row) => readRow(this.table.name, row)))) {
      await this.#insert(trx, group, signal);
    }
    const active = await this.#count(trx, changed, () => isActive);
    if (active.every((count) => count === 1)) return;
    const problem = active.includes(0)
      ? 'A new row does not meet active_record_indicator. Give its column a default, or map it.'
      : 'A closed row still meets active_record_indicator. See inactive_record_mapping.';
    // Two keys that only the database takes for the same part ways when the batch is halved.
    throw changed.length > 1 ? new RowError(problem) : new DatabaseError(problem);
  }

  /** Drops a run of a key's states that are all stored and end in its active one. */
  async #withoutReplay(trx: AnyDatabase, states: JobRecord[]): Promise<JobRecord[]> {
    if (states.length === 1) return states;
    const stored = await this.#count(trx, states, (row) => this.#isSame(row));
    const replayed = stored.includes(0) ? states.slice(0, stored.indexOf(0)) : states;
    const active = await this.#count(trx, replayed, (row) => this.#isKnown(row));
    return states.slice(active.findLastIndex((count) => count > 0) + 1);
  }

  /** For each row, how many stored rows of its key pass `test`. The database does the comparing. */
  async #count(trx: AnyDatabase, rows: JobRecord[], test: (row: JobRecord) => Sql) {
    const counts: number[] = [];
    for (const part of this.#partsOf(rows)) {
      const selects = part.map(
        (row, at) => sql`select ${sql.lit(at)} as place, count(*) as found from ${this.table.id}
          where ${this.#hasKey(row)} and ${test(row)}`,
      );
      const union = sql<{ found: unknown }>`${sql.join(selects, sql` union all `)} order by place`;
      for (const { found } of (await union.execute(trx)).rows) counts.push(Number(found));
    }
    return counts;
  }

  #isKnown(row: JobRecord): Sql {
    const { version } = this.rows;
    if (!version) return allOf([this.rules.isActive, this.#isSame(row)]);
    if ((row[version] ?? null) === null) {
      throw new RowError(`it has no value for ${describe(version)}.`);
    }
    return sql`${sql.id(version)} >= ${this.#operand(row, version)}`;
  }

  #hasKey(row: JobRecord): Sql {
    return allOf(this.rows.keys.map((key) => sql`${sql.id(key)} = ${this.#operand(row, key)}`));
  }

  #isSame(row: JobRecord): Sql {
    const given = Object.keys(row).filter((column) => row[column] !== undefined);
    const data = given.filter((column) => !this.rows.keys.includes(column));
    return allOf([sql`true`, ...data.map((column) => this.#equals(column, row))]);
  }

  /** A change of case is a change, whatever the column's collation. */
  #equals(column: string, row: JobRecord): Sql {
    const [id, value] = [sql.id(column), this.#operand(row, column)];
    const type = this.rows.columns.get(column) ?? '';
    if (value === null) return sql`${id} is null`;
    if (this.table.system === 'sqlite') return sql`${id} = ${value} collate binary`;
    if (this.table.system === 'postgres') {
      return type === 'json' ? sql`${id}::jsonb = ${value}` : sql`${id} = ${value}`;
    }
    if (type === 'json') return sql`${id} = json_extract(${value}, '$')`;
    if (type.startsWith('float')) return sql`${id} = cast(${value} as float)`;
    if (!/char|text/.test(type)) return sql`${id} = ${value}`;
    const isSame = sql`convert(${id} using utf8mb4) collate utf8mb4_bin = ${value}`;
    // That overlooks trailing spaces, which only a `char` column does not keep.
    if (type.startsWith('char')) return isSame;
    return allOf([isSame, sql`char_length(${id}) = char_length(${value})`]);
  }

  #operand(row: JobRecord, column: string): unknown {
    const placeOf = placeIn(this.table.name, [column]);
    return convertAll([row[column]], this.#dialect.toOperand, placeOf)[0];
  }

  *#partsOf(rows: JobRecord[]): Generator<JobRecord[]> {
    const size = Math.min(MOST_ROWS, Math.ceil(MOST_VALUES / this.rows.columns.size));
    for (let start = 0; start < rows.length; start += size) yield rows.slice(start, start + size);
  }
}

const textOf = (value: unknown): unknown =>
  typeof value === 'number' || typeof value === 'bigint' ? String(value) : value;
