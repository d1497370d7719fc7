import { sql, type CompiledQuery, type RawBuilder } from 'kysely';
import { describe } from '../../../base/options.js';
import { ask, holding } from '../connection.js';
import type { Sql } from '../dialect.js';
import { RowError } from '../errors.js';
import type { ReadContext } from './cursor.js';
import type { LateCommits } from './late-commits.js';
import type { OpenWriters, Session } from '../portal.js';
import { markOf, type Comparisons, type Mark, type Operator, type Position } from '../position.js';

/** A stretch of rows that ends with the last row of some value, and the position after it. */
interface Window<Row> {
  readonly query: CompiledQuery<Row>;
  readonly end: Position;
}

/** Cuts a query's rows into windows. Every comparison is the database's, under its own collation. */
export class RisingColumn<Row> {
  private constructor(
    private readonly context: ReadContext<Row>,
    private readonly name: string,
    private readonly column: Sql,
    private readonly source: Sql,
    private readonly comparisons: Comparisons,
    private readonly probe: CompiledQuery,
  ) {}

  static async of<Row>(context: ReadContext<Row>, name: string): Promise<RisingColumn<Row>> {
    const { db, dialect, query } = context;
    // Qualified, since SQLite takes an unknown name in quotes for a string.
    const column = sql.id('source', name);
    const sourceOf = (select: Sql | typeof query): Sql => {
      const subquery = select.toOperationNode().kind === 'RawNode' ? sql`(${select}\n)` : select;
      return sql`${subquery} as ${sql.id('source')}`;
    };
    const probe = sql`select ${column} from ${sourceOf(query)}`.compile(db);
    const find = (session: Session) =>
      dialect.reading.comparisonsFor(session, probe, query.compile(db as never));
    const comparisons = await holding(context, find, context);
    if (comparisons.flaw) throw unfit(name, comparisons.flaw);
    return new RisingColumn(
      context,
      name,
      column,
      sourceOf(comparisons.select ?? query),
      comparisons,
      probe,
    );
  }

  async findWriters(): Promise<OpenWriters | string | undefined> {
    const { context, probe } = this;
    const { db, dialect, query } = context;
    const { writersFor } = dialect.reading;
    if (!writersFor) return undefined;
    const find = (session: Session) =>
      writersFor(session, probe, db.isTransaction, query.compile(db as never));
    return holding(context, find, context);
  }

  async hasNulls(): Promise<boolean> {
    const { column, source } = this;
    // To MySQL a zero date in a `not null` column `is null`, but not what `coalesce` makes of it.
    const nulls = sql`select 1 from ${source}
      where ${column} is null and coalesce(${column}, null) is null limit 1`;
    return (await this.#ask(nulls)).length > 0;
  }

  /** The highest value, if it is above `start`. */
  highest(start: Mark | undefined): Promise<Mark | undefined> {
    return this.#lastOf(this.#is('>', start), sql`desc limit 1`);
  }

  /** The next `size` rows up to `ceiling`, and all that tie with the last. Nothing if none is new. */
  async window(
    start: Position | undefined,
    ceiling: Mark | undefined,
    size: number,
    late: LateCommits | undefined,
    haveTiesChanged?: (start: Position) => Promise<boolean>,
  ): Promise<Window<Row> | undefined> {
    const range = sql`${this.#is('>', start)} and ${this.#is('<=', ceiling)}`;
    const next = ceiling && (await this.#lastOf(range, sql`limit ${sql.lit(size)}`));
    if (next && next.type === start?.type && next.value === start.value)
      throw unfit(this.name, INEXACT);
    const end = next ?? start;
    if (!end) return undefined;
    const { uncommitted } = late?.writers ?? {};
    if (next && uncommitted) {
      await late?.outwaitRows(() => this.#isCommitted(uncommitted, start, next));
    }
    // Counted after the end is chosen and before the rows are read, so no tie slips in between.
    const ties = await this.#count(end);
    const tiesAtStart = start && (next ? await this.#count(start) : ties);
    const hasNewTies = tiesAtStart !== start?.ties || (start && (await haveTiesChanged?.(start)));
    if (!next && !hasNewTies) return undefined;
    return { query: this.rows(hasNewTies ? '>=' : '>', start, end), end: { ...end, ties } };
  }

  rows(from: '>' | '>=', start: Mark | undefined, end: Mark): CompiledQuery<Row> {
    return sql<Row>`select * from ${this.source}
      where ${this.#is(from, start)} and ${this.#is('<=', end)}
      order by ${this.column}`.compile(this.context.db);
  }

  /**
   * The last position in a window that passes none of its last `left` rows. They are counted from its
   * end, so that a row which has been changed or deleted since can only make the position lower.
   */
  async before(
    start: Mark | undefined,
    end: Position,
    left: number,
  ): Promise<Position | undefined> {
    const below = (mark: Mark) => sql`${this.#is('>', start)} and not (${this.#is('>=', mark)})`;
    const skipped = sql`desc limit 1 offset ${sql.lit(left - end.ties - 1)}`;
    const first = left > end.ties ? await this.#lastOf(below(end), skipped) : end;
    const mark = first && (await this.#lastOf(below(first), sql`desc limit 1`));
    return mark && { ...mark, ties: await this.#count(mark) };
  }

  async #isCommitted(
    { digestOf, look }: NonNullable<OpenWriters['uncommitted']>,
    start: Mark | undefined,
    end: Mark,
  ): Promise<boolean> {
    const { context } = this;
    const query = sql<{ digest: unknown }>`select ${digestOf(this.column)} as digest
      from ${this.source} where ${this.#is('>=', start)} and ${this.#is('<=', end)}`;
    const compiled = query.compile(context.db);
    const written = await holding(context, (session) => look(session, compiled), context);
    return written === String((await this.#ask(query))[0]?.digest);
  }

  #is(operator: Operator, mark: Mark | undefined): Sql {
    if (!mark) return sql`${this.column} is not null`;
    return this.comparisons.compare(this.column, operator, mark);
  }

  async #lastOf(where: Sql, limit: Sql): Promise<Mark | undefined> {
    const key = this.comparisons.keyOf?.(this.column) ?? this.column;
    const spelling = this.comparisons.spell(sql`top.v`);
    const [row] = await this.#ask(sql<{ mark: string | null }>`select ${spelling} as mark from (
      select v from (
        select ${key} as v from ${this.source} where ${where}
        order by ${this.column} ${limit}
      ) as stretch order by v desc limit 1
    ) as top`);
    if (row?.mark === null) throw unfit(this.name, INEXACT);
    return row && markOf(row.mark);
  }

  async #count(mark: Mark): Promise<number> {
    const [row] = await this.#ask(
      sql<{ n: unknown }>`select count(*) as n from ${this.source} where ${this.#is('=', mark)}`,
    );
    return Number(row?.n);
  }

  #ask<Answer>(query: RawBuilder<Answer>): Promise<Answer[]> {
    return ask(this.context, query, this.context);
  }
}

const INEXACT = 'has values that its text does not give back, as a float has';

function unfit(name: string, flaw: string): RowError {
  return new RowError(
    `The rising column ${describe(name)} ${flaw}. Use a whole number, a decimal, a time or text.`,
  );
}
