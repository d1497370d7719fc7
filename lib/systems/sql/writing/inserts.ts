import { sql, type CompiledQuery, type OperationNode, type TableNode } from 'kysely';
import { LRUCache } from 'lru-cache';
import type { Dialect, Target } from '../dialect.js';
import { compileNode, onlyRenames } from '../kysely-internals.js';
import { splitRows, type RowGroup } from '../rows.js';
import { identifier, insertNode } from '../target.js';

/**
 * Compiles multi-row inserts and upserts. Compiling costs about as much as storing, so each shape
 * is compiled once, unless the caller has a plugin that may want to see the values.
 */
export function insertCompiler(target: Target): (rows: RowGroup) => CompiledQuery {
  const compile = (group: RowGroup): CompiledQuery => {
    const rows = splitRows(group).map(({ values }) => ({ kind: 'PrimitiveValueListNode', values }));
    const list = { kind: 'ValuesNode', values: rows } as const;
    return compileInsert(target, group.columns, list);
  };
  if (!onlyRenames(target.db)) return compile;
  const templates = new LRUCache<string, CompiledQuery>({ max: 100 });
  return ({ columns, values }) => {
    const shape = JSON.stringify([values.length, columns]);
    const template = templates.get(shape) ?? compile({ columns, values: values.map(() => null) });
    templates.set(shape, template);
    return { ...template, parameters: values };
  };
}

export function compileInsert(
  target: Target,
  columns: readonly string[],
  values: OperationNode,
): CompiledQuery {
  const { db, dialect, table, upsertOn, versionColumn } = target;
  const plain = db.withoutPlugins().insertInto('stored');
  const clauses = (upsertOn ? dialect.upsert(plain, target, columns) : plain).toOperationNode();
  const insert = { ...clauses, ...insertNode(table, columns), values };
  // A table named `excluded` would hide the new row, and nothing would be updated.
  if (clauses.onConflict && (versionColumn || table.toLowerCase() === 'excluded')) {
    const aliased = { kind: 'AliasNode', node: insert.into, alias: identifier('stored') };
    return compileNode(db, { ...insert, into: aliased as unknown as TableNode });
  }
  return compileNode(db, insert);
}

/** The upsert of SQLite and PostgreSQL. */
export const onConflict: Dialect['upsert'] = (insert, { upsertOn = [], versionColumn }, columns) =>
  insert.onConflict((conflict) => {
    const updates = columns
      .filter((column) => !upsertOn.includes(column))
      .map((column) => [column, sql`excluded.${sql.id(column)}`] as const);
    if (updates.length === 0) return conflict.columns(upsertOn).doNothing();
    const update = conflict.columns(upsertOn).doUpdateSet(Object.fromEntries(updates));
    if (versionColumn === undefined) return update;
    const version = sql.id(versionColumn);
    return update.where(sql<boolean>`coalesce(stored.${version} <= excluded.${version}, true)`);
  });
