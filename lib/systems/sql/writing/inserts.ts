import {
  AliasNode,
  ColumnNode,
  ColumnUpdateNode,
  createQueryId,
  IdentifierNode,
  InsertQueryNode,
  OnConflictNode,
  PrimitiveValueListNode,
  sql,
  TableNode,
  ValuesNode,
  WhereNode,
  type CompiledQuery,
  type OperationNode,
  type RawBuilder,
} from 'kysely';
import type { Target } from '../dialect.js';
import { onlyRenames } from '../target.js';
import { Recent } from '../recent.js';
import { splitRows, type RowGroup } from '../rows.js';

/** The parts of an insert that make it an upsert of these columns. */
export type Upsert = (target: Target, columns: readonly string[]) => Partial<InsertQueryNode>;

/**
 * Compiles multi-row inserts and upserts. Compiling costs about as much as storing, so each shape
 * is compiled once, unless the caller has a plugin that may want to see the values.
 */
export function insertCompiler(target: Target, upsert: Upsert): (rows: RowGroup) => CompiledQuery {
  const compile = (group: RowGroup): CompiledQuery => {
    const rows = splitRows(group).map(({ values }) => PrimitiveValueListNode.create(values));
    return compileInsert(target, upsert, group.columns, ValuesNode.create(rows));
  };
  if (!onlyRenames(target.db)) return compile;
  const templates = new Recent<CompiledQuery>(100);
  return ({ columns, values }) => {
    const shape = JSON.stringify([values.length, columns]);
    const template = templates.take(shape) ?? compile({ columns, values: values.map(() => null) });
    templates.put(shape, template);
    return { ...template, parameters: values };
  };
}

// Made of nodes, since kysely's builders read dots and " as " in a name as syntax.
export function compileInsert(
  target: Target,
  upsert: Upsert,
  columns: readonly string[],
  values: OperationNode,
): CompiledQuery {
  const insert: InsertQueryNode = {
    ...InsertQueryNode.create(TableNode.create(target.table)),
    columns: columns.map((column) => ColumnNode.create(column)),
    values,
    ...(target.upsertOn && upsert(target, columns)),
  };
  const executor = target.db.getExecutor();
  const id = createQueryId();
  return executor.compileQuery(executor.transformQuery(insert, id), id);
}

export const assignment = (column: string, value: RawBuilder<unknown>): ColumnUpdateNode =>
  ColumnUpdateNode.create(ColumnNode.create(column), value.toOperationNode());

/** The upsert of SQLite and PostgreSQL. */
export const onConflict: Upsert = ({ table, upsertOn: keys = [], versionColumn }, columns) => {
  const updates = columns
    .filter((column) => !keys.includes(column))
    .map((column) => assignment(column, sql`excluded.${sql.id(column)}`));
  const version = versionColumn === undefined ? undefined : sql.id(versionColumn);
  const isCurrent = version && sql`coalesce(stored.${version} <= excluded.${version}, true)`;
  const alias = AliasNode.create(TableNode.create(table), IdentifierNode.create('stored'));
  return {
    // A table named `excluded` would hide the new row, and nothing would be updated.
    ...((version || table.toLowerCase() === 'excluded') && { into: alias as unknown as TableNode }),
    onConflict: OnConflictNode.cloneWith(OnConflictNode.create(), {
      columns: keys.map((key) => ColumnNode.create(key)),
      ...(updates.length > 0 ? { updates } : { doNothing: true }),
      ...(isCurrent && { updateWhere: WhereNode.create(isCurrent.toOperationNode()) }),
    }),
  };
};
