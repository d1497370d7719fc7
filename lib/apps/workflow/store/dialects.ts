// What the store's SQL says differently on each of the two systems that it runs on.
import { sql } from 'kysely';
import { postgres } from '../../../systems/postgres/dialect.js';
import type { Dialect, Sql } from '../../../systems/sql/dialect.js';
import { sqlite } from '../../../systems/sqlite/dialect.js';

export interface StoreDialect {
  readonly name: 'sqlite' | 'postgres';
  /** All who use the database are on one machine, and no connection can go silent. */
  readonly isLocal: boolean;
  /** Many small rows are read faster as one JSON text. */
  readonly prefersJson: boolean;
  /** The planner cannot tell how few rows a JSON array holds, and might read a whole table. */
  readonly needsIdHint: boolean;
  readonly isAmong: (column: Sql, values: readonly (string | number)[]) => Sql;
  /** A table of a JSON array's elements, each as `value`. */
  readonly elementsOf: (json: string) => Sql;
  /** The item at `index` of such a `value`. */
  readonly itemAt: (index: number) => string;
  /** Gives a row if the tables have been made. */
  readonly findMeta: Sql;
  /** What follows the select by which writers take turns. */
  readonly lockRow: Sql;
  readonly lockMigration?: Sql;
  /** Begins each transaction. Missing where there are no schemas. */
  readonly setUp?: (patienceMs: string, schema: string | undefined) => Sql;
}

const onSqlite: StoreDialect = {
  name: 'sqlite',
  isLocal: true,
  prefersJson: true,
  needsIdHint: false,
  isAmong: (column, values) =>
    sql`${column} in (select value from json_each(${JSON.stringify(values)}))`,
  elementsOf: (json) => sql`json_each(${json})`,
  itemAt: (index) => `value ->> '$[${index}]'`,
  findMeta: sql`select 1 from sqlite_master where name = 'sluice_workflow_meta'`,
  lockRow: sql``,
};

const onPostgres: StoreDialect = {
  name: 'postgres',
  isLocal: false,
  prefersJson: false,
  needsIdHint: true,
  isAmong: (column, values) => sql`${column} = any(${values})`,
  elementsOf: (json) => sql`jsonb_array_elements(${json}::jsonb)`,
  itemAt: (index) => `value ->> ${index}`,
  findMeta: sql`select 1 from pg_tables
    where tablename = 'sluice_workflow_meta' and schemaname = any(current_schemas(false))`,
  lockRow: sql`for update`,
  // Any number that other programs are unlikely to lock.
  lockMigration: sql`select pg_advisory_xact_lock(7306930284704785)`,
  setUp: (patienceMs, schema) => sql`
    select set_config('idle_in_transaction_session_timeout', ${patienceMs}, true),
      set_config('lock_timeout', ${patienceMs}, true)
      ${schema === undefined ? sql`` : sql`, set_config('search_path', quote_ident(${schema}), true)`}`,
};

export const STORE_DIALECTS = new Map<Dialect, StoreDialect>([
  [sqlite, onSqlite],
  [postgres, onPostgres],
]);
