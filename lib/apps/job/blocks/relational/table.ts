import { sql, type RawBuilder } from 'kysely';
import { describe } from '../../../../base/options.js';
import { outageRetry } from '../../../../base/retry.js';
import { suggest } from '../../../../config/documents/suggest.js';
import type { Path } from '../../../../config/documents/tree.js';
import type { AnyDatabase } from '../../../../systems/sql/dialect.js';
import { codeOf } from '../../../../systems/sql/errors.js';
import { ask, NoAnswerError, type Deadlines } from '../../../../systems/sql/connection.js';
import { isTransient, systemOf, type System } from '../../../../systems/databases.js';
import type { BlockContext } from '../../model/context.js';

export type Sql = RawBuilder<unknown>;

/** Each column's type in lower case, by its name. */
export type Columns = ReadonlyMap<string, string>;

/** The type given to MariaDB's `json`, which is a `longtext` with a check. */
export const JSON_TEXT = 'json text';

export const RETRY = outageRetry(
  undefined,
  (error) => isTransient(error) || error instanceof NoAnswerError,
);

export const DEADLINES = { timeoutMs: 60_000, closeTimeoutMs: 2000 };

/** A table that a block names, which may not exist. */
export class NamedTable {
  readonly system: System;
  /** The quoted name, with its schema. */
  readonly id: Sql;

  constructor(
    readonly db: AnyDatabase,
    readonly name: string,
    readonly schema: string | undefined,
  ) {
    this.system = systemOf(db);
    this.id = schema === undefined ? sql.id(name) : sql.id(schema, name);
  }

  /** What a sink takes beside `name`. */
  get inSchema(): AnyDatabase {
    return this.schema === undefined ? this.db : this.db.withSchema(this.schema);
  }

  ask<Row>(query: RawBuilder<Row>, deadlines: Deadlines = DEADLINES): Promise<Row[]> {
    return ask(this.db, query.compile(this.db), deadlines);
  }

  /** Gives nothing if the table is missing. */
  async columns(): Promise<Columns | undefined> {
    const rows = await this.ask(this.#columnQuery()).catch((error: unknown) => {
      if (codeOf(error) === 'ER_NO_SUCH_TABLE') return [];
      throw error;
    });
    if (rows.length === 0) return undefined;
    const columns = new Map(rows.map(({ Field, Type }) => [Field, Type.toLowerCase()]));
    const texts = [...columns.keys()].filter((name) => columns.get(name) === 'longtext');
    const checks = this.system === 'mysql' && texts.length > 0 ? await this.#mariaDbChecks() : [];
    for (const name of texts) {
      const quoted = sql.id(name).compile(this.db).sql;
      if (checks.includes(`json_valid(${quoted})`)) columns.set(name, JSON_TEXT);
    }
    return columns;
  }

  async existingColumns(context: BlockContext, cure = ''): Promise<Columns> {
    const inSchema = this.schema === undefined ? '' : ` in the schema ${describe(this.schema)}`;
    const problem = `There is no table ${describe(this.name)}${inSchema}.${cure}`;
    return (await this.columns()) ?? context.refuse(['table'], problem);
  }

  /** The checks that columns have of their own. MySQL's list of checks has another shape. */
  async #mariaDbChecks(): Promise<string[]> {
    const [server] = await this.ask(sql<{ version: string }>`select version() as version`);
    if (!server?.version.includes('MariaDB')) return [];
    // Older releases have no `LEVEL`.
    const checks = await this.ask(sql<{ CHECK_CLAUSE: string; LEVEL?: string }>`
      select * from information_schema.check_constraints
      where constraint_schema = coalesce(${this.schema ?? null}, database())
        and table_name = ${this.name}`);
    return checks.filter(({ LEVEL }) => LEVEL !== 'Table').map((check) => check.CHECK_CLAUSE);
  }

  #columnQuery(): RawBuilder<{ Field: string; Type: string }> {
    if (this.system === 'mysql') return sql`show columns from ${this.id}`;
    if (this.system === 'sqlite') {
      return sql`select name as Field, type as Type
        from pragma_table_xinfo(${this.name}, ${this.schema ?? null})`;
    }
    return sql`select attname as "Field", format_type(atttypid, null) as "Type" from pg_attribute
      where attrelid = to_regclass(${this.id.compile(this.db).sql}) and attnum > 0
        and not attisdropped
      order by attnum`;
  }
}

/** The column that an option means, which it may spell in another case. */
export function columnNamed(
  name: string,
  columns: Columns,
  context: BlockContext,
  path: Path,
): string {
  if (columns.has(name)) return name;
  const names = [...columns.keys()];
  return (
    names.find((column) => column.toLowerCase() === name.toLowerCase()) ??
    context.refuse(path, `The table has no column ${describe(name)}. ${suggest(name, names)}`)
  );
}
