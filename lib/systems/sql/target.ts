import {
  CamelCasePlugin,
  ColumnNode,
  createQueryId,
  DeduplicateJoinsPlugin,
  HandleEmptyInListsPlugin,
  InsertQueryNode,
  ParseJSONResultsPlugin,
  sql,
  TableNode,
  WithSchemaPlugin,
  type RawBuilder,
} from 'kysely';
import { describe } from '../../base/options.js';
import type { AnyDatabase, TableNames, Target } from './dialect.js';
import { isOfClass } from './kysely-internals.js';

const KNOWN_PLUGINS: readonly { readonly name: string }[] = [
  CamelCasePlugin,
  DeduplicateJoinsPlugin,
  HandleEmptyInListsPlugin,
  ParseJSONResultsPlugin,
  WithSchemaPlugin,
];

/** Whether the plugins of `db` change nothing in a write but its names. */
export function onlyRenames(db: AnyDatabase): boolean {
  return db
    .getExecutor()
    .plugins.every((plugin) =>
      KNOWN_PLUGINS.some((known) => plugin.constructor === known || isOfClass(plugin, known.name)),
    );
}

export function namesOf(target: Target, columns: readonly string[] = []): TableNames {
  const { db, upsertOn = [], versionColumn } = target;
  const rename = (some: readonly string[]): InsertQueryNode => {
    const insert = InsertQueryNode.cloneWith(
      InsertQueryNode.create(TableNode.create(target.table)),
      { columns: some.map((column) => ColumnNode.create(column)) },
    );
    return onlyRenames(db) ? db.getExecutor().transformQuery(insert, createQueryId()) : insert;
  };
  const renamed = (some: readonly string[]): string[] =>
    rename(some).columns?.map(({ column }) => column.name) ?? [];
  const { schema, identifier } = (rename([]).into as TableNode).table;
  return {
    schema: schema?.name,
    name: identifier.name,
    table: schema ? sql.id(schema.name, identifier.name) : sql.id(identifier.name),
    columns: renamed(columns),
    keys: renamed(upsertOn),
    version: versionColumn && renamed([versionColumn])[0],
  };
}

export const listOf = (names: readonly string[]): RawBuilder<unknown> =>
  sql.join(names.map((name) => sql.id(name)));

/** Names the place of the value at an index among the values of rows with these columns. */
export const placeIn =
  (table: string, columns: readonly string[]) =>
  (index: number): string =>
    `Column ${describe(columns[index % columns.length])} of ${describe(table)}`;
