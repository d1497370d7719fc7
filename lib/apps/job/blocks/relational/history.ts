import { sql } from 'kysely';
import { identity } from 'rxjs';
import { describe } from '../../../../base/options.js';
import type { AnyKysely, Sql, Target, Writer } from '../../../../systems/sql/dialect.js';
import { DatabaseError, RowError } from '../../../../systems/sql/errors.js';
import {
  inParts,
  joinAlike,
  pick,
  withoutGenerated,
  type RowGroup,
} from '../../../../systems/sql/rows.js';
import { targetOf } from '../../../../systems/sql/target.js';
import { KeyedTable, type RowTest } from '../../../../systems/sql/writing/keyed-table.js';
import type { Replays, State } from './replays.js';
import type { RowMaker } from './rows.js';

/** How a table tells a key's current row, and closes it. */
interface HistoryRules {
  readonly isActive: Sql;
  readonly closing: readonly { readonly column: string; readonly value: Sql }[];
}

/** Rows in one statement. SQLite takes 500 selects in a union, and 32,766 values. */
const MOST_ROWS = 100;
const MOST_VALUES = 10_000;

/** Keeps every state of a key as a row, of which the last is active: a type 2 dimension. */
export class History {
  readonly #insert: Writer;
  readonly #stored: KeyedTable;

  constructor(
    private readonly table: Target,
    private readonly rows: RowMaker,
    private readonly rules: HistoryRules,
  ) {
    this.#insert = table.dialect.writerFor(table);
    const partSize = Math.min(MOST_ROWS, Math.ceil(MOST_VALUES / rows.columns.size));
    this.#stored = new KeyedTable(targetOf(table, table.table, { upsertOn: rows.keys }), partSize);
  }

  /** Each round takes the next row of every key, so that one statement serves many keys. */
  async apply(trx: AnyKysely, batch: readonly RowGroup[], signal: AbortSignal): Promise<void> {
    const counts = new Map<string, number>();
    const rounds: RowGroup[][] = [];
    for (const row of batch) {
      const key = this.#keyOf(row);
      const round = counts.get(key) ?? 0;
      counts.set(key, round + 1);
      (rounds[round] ??= []).push(row);
    }
    const parts = rounds.flatMap((round) => [...inParts(round, this.#stored.partSize)]);
    for (const part of parts) await this.#applyDistinct(trx, part, signal);
  }

  async #applyDistinct(trx: AnyKysely, part: RowGroup[], signal: AbortSignal): Promise<void> {
    const { isActive, closing } = this.rules;
    const known = await this.#stored.count(trx, part, this.#isKnown);
    const changed = part.filter((_, at) => known[at] === 0);
    if (changed.length === 0) return;
    const sets = closing.map(({ column, value }) => sql`${sql.id(column)} = ${value}`);
    await sql`update ${this.table.names.id} set ${sql.join(sets)}
      where ${isActive} and (${this.#stored.matching(changed, () => sql`true`)})`.execute(trx);
    for (const group of joinAlike(changed))
      await this.#insert(trx, withoutGenerated(this.table.table, group), signal);
    const active = await this.#stored.count(trx, changed, () => isActive);
    if (active.every((count) => count === 1)) return;
    const problem = active.includes(0)
      ? 'A new row does not meet active_record_indicator. Give its column a default, or map it.'
      : 'A closed row still meets active_record_indicator. See inactive_record_mapping.';
    // Two keys that only the database takes for the same part ways when the batch is halved.
    throw changed.length > 1 ? new RowError(problem) : new DatabaseError(problem);
  }

  /** What the table has of each of `given`, which `converted` has as they would be sent. */
  async statesOf(
    trx: AnyKysely,
    given: readonly RowGroup[],
    converted: readonly RowGroup[],
    replays: Replays,
  ): Promise<State[]> {
    const states = converted.map((sent, at) => {
      const row = given[at] as RowGroup;
      return { key: this.#keyOf(sent), row, sent, closed: 0, isActive: false };
    });
    const count = (some: typeof states, test: RowTest) =>
      this.#stored.count(
        trx,
        some.map(({ sent }) => sent),
        test,
      );
    const doubted = states.filter(({ key }) => replays.isInDoubt(key));
    const closed = await count(doubted, this.#isClosed);
    doubted.forEach((state, at) => (state.closed = closed[at] ?? 0));
    const returning = new Set(doubted.filter((one) => one.closed > 0).map(({ key }) => key));
    const asked = doubted.filter(({ key }) => returning.has(key) || replays.isWaiting(key));
    const active = await count(asked, this.#isKnown);
    asked.forEach((state, at) => (state.isActive = active[at] !== 0));
    return states;
  }

  #keyOf(row: RowGroup): string {
    return JSON.stringify(pick(row, this.rows.keys).map(textOf));
  }

  /** The indicator may be null for a closed row. */
  readonly #isClosed: RowTest = (row) =>
    sql`case when ${this.rules.isActive} then 0 else 1 end = 1 and ${this.#isSame(row)}`;

  readonly #isKnown: RowTest = (row) => {
    const { version } = this.rows;
    if (!version) return sql`${this.rules.isActive} and ${this.#isSame(row)}`;
    const [given] = this.#stored.operands(row, [version]);
    if (given === null) throw new RowError(`it has no value for ${describe(version)}.`);
    const inOrder = this.table.dialect.inOrder ?? identity;
    return sql`${inOrder(sql.id(version))} >= ${inOrder(given)}`;
  };

  readonly #isSame: RowTest = (row) => {
    const data = row.columns.filter(
      (name, at) => !this.rows.keys.includes(name) && !row.known?.[at]?.isGenerated,
    );
    const operands = this.#stored.operands(row, data);
    const tests = data.map((name, at) => {
      const [id, value] = [sql.id(name), operands[at]];
      const column = row.known?.[row.columns.indexOf(name)];
      return value === null || !column ? sql`${id} is null` : column.isSame(id, value);
    });
    return sql.join([sql`true`, ...tests], sql` and `);
  };
}

const textOf = (value: unknown): unknown =>
  typeof value === 'number' || typeof value === 'bigint' ? String(value) : value;
