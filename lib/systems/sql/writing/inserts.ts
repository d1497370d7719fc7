import { sql, type CompiledQuery, type OperationNode, type TableNode } from 'kysely';
import { LRUCache } from 'lru-cache';
import { identity } from 'rxjs';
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
    return compileInsert(target, group, list);
  };
  if (!onlyRenames(target.db)) return compile;
  const templates = new LRUCache<string, CompiledQuery>({ max: 100 });
  return (group) => {
    const { columns, values } = group;
    const shape = JSON.stringify([values.length, columns, fixedIn(group)]);
    const template = templates.get(shape) ?? compile({ ...group, values: values.map(() => null) });
    templates.set(shape, template);
    return { ...template, parameters: values };
  };
}

const fixedIn = ({ columns, known }: RowGroup): string[] =>
  columns.filter((_, at) => known?.[at]?.isFixed);

export function compileInsert(target: Target, group: RowGroup, rows: OperationNode): CompiledQuery {
  const { columns } = group;
  const fixed = fixedIn(group);
  const overriding = {
    kind: 'RawNode',
    sqlFragments: ['overriding system value ', ''],
    parameters: [rows],
  } as const;
  const values = fixed.length > 0 ? overriding : rows;
  const updated = columns.filter((column) => !fixed.includes(column));
  const { db, dialect, table, upsertOn, versionColumn } = target;
  const plain = db.withoutPlugins().insertInto('stored');
  const clauses = (upsertOn ? dialect.upsert(plain, target, updated) : plain).toOperationNode();
  const insert = { ...clauses, ...insertNode(table, columns), values };
  // A table named `excluded` would hide the new row, and nothing would be updated.
  if (clauses.onConflict && (versionColumn || table.toLowerCase() === 'excluded')) {
    const aliased = { kind: 'AliasNode', node: insert.into, alias: identifier('stored') };
    return compileNode(db, { ...insert, into: aliased as unknown as TableNode });
  }
  return compileNode(db, insert);
}

/** The upsert of SQLite and PostgreSQL. */
export const onConflict: Dialect['upsert'] = (
  insert,
  { dialect, upsertOn = [], versionColumn },
  columns,
) =>
  insert.onConflict((conflict) => {
    const updates = columns
      .filter((column) => !upsertOn.includes(column))
      .map((column) => [column, sql`excluded.${sql.id(column)}`] as const);
    if (updates.length === 0) return conflict.columns(upsertOn).doNothing();
    const update = conflict.columns(upsertOn).doUpdateSet(Object.fromEntries(updates));
    if (versionColumn === undefined) return update;
    const [stored, given] = [
      sql`stored.${sql.id(versionColumn)}`,
      sql`excluded.${sql.id(versionColumn)}`,
    ].map(dialect.inOrder ?? identity);
    return update.where(sql<boolean>`coalesce(${stored} <= ${given}, true)`);
  });
