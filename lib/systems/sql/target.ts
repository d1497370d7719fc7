import {
  sql,
  type ColumnNode,
  type InsertQueryNode,
  type SelectQueryNode,
  type TableNode,
} from 'kysely';
import type { AnyKysely, Database, Sql, TableKeys, Target } from './dialect.js';
import { compileNode, withOwnPlugins } from './kysely-internals.js';

/** The longest name, in bytes, that every system keeps whole. */
export const LONGEST_NAME = 63;

export const identifier = (name: string) => ({ kind: 'IdentifierNode', name }) as const;

type NamedInsert = InsertQueryNode & Required<Pick<InsertQueryNode, 'into' | 'columns'>>;

/** The start of an insert as plugins see it, with every name whole. */
export function insertNode(table: string, columns: readonly string[]): NamedInsert {
  const into: TableNode = {
    kind: 'TableNode',
    table: { kind: 'SchemableIdentifierNode', identifier: identifier(table) },
  };
  const named = (name: string): ColumnNode => ({ kind: 'ColumnNode', column: identifier(name) });
  return { kind: 'InsertQueryNode', into, columns: columns.map(named) };
}

function renamed(db: AnyKysely, table: string, columns: readonly string[]) {
  const given = insertNode(table, columns);
  const renames = db.getExecutor().plugins.length > 0;
  return renames ? (compileNode(withOwnPlugins(db), given).query as NamedInsert) : given;
}

/** These columns as the database knows them. */
export const columnNames = (
  { db, table }: Pick<Target, 'db' | 'table'>,
  columns: readonly string[],
): string[] => renamed(db, table, columns).columns.map(({ column }) => column.name);

export function targetOf(database: Database, table: string, keys: TableKeys = {}): Target {
  const { db, dialect, silenceMs } = database;
  const { upsertOn, versionColumn } = keys;
  const known = renamed(db, table, []).into.table;
  const [schema = null, name] = [known.schema?.name, known.identifier.name];
  const names = {
    schema,
    name,
    id: schema === null ? sql.id(name) : sql.id(schema, name),
    keys: columnNames({ db, table }, upsertOn ?? []),
    version: versionColumn && columnNames({ db, table }, [versionColumn])[0],
  };
  return { db, dialect, silenceMs, table, upsertOn, versionColumn, names };
}

/**
 * For a table of our own whose rows no plugin may see. Any plugin may say where `table` is, and
 * `rename` then gives the name of the one that is meant.
 */
export function plainTarget(
  database: Database,
  table: string,
  rename: (name: string) => string,
  keys?: TableKeys,
): Target {
  const { into } = insertNode(table, []);
  const select = { kind: 'SelectQueryNode', from: { kind: 'FromNode', froms: [into] } } as const;
  const [seen] = (compileNode(database.db, select).query as SelectQueryNode).from?.froms ?? [];
  const { schema, identifier } = (seen?.kind === 'TableNode' ? (seen as TableNode) : into).table;
  const bare = database.db.withoutPlugins();
  const db = schema ? bare.withSchema(schema.name) : bare;
  return targetOf({ ...database, db }, rename(identifier.name), keys);
}

export const listOf = (names: readonly string[]): Sql =>
  sql.join(names.map((name) => sql.id(name)));

/** An identifier as text. */
export const quoted = ({ db }: Database, id: Sql): string => id.compile(db.withoutPlugins()).sql;

/** Makes a table of these columns, with `upsertOn` as its primary key. */
export function createStatement(
  target: Target,
  columns: readonly string[],
  typeOf: (column: string, at: number) => string,
): Sql {
  const { id, keys } = target.names;
  const ids = columnNames(target, columns).map((name) => sql.id(name));
  const parts = columns.map((column, at) => sql`${ids[at]} ${sql.raw(typeOf(column, at))}`);
  if (keys.length > 0) parts.push(sql`primary key (${listOf(keys)})`);
  return sql`create table ${id} (${sql.join(parts)})`;
}
