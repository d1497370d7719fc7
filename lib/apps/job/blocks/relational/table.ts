// The table that a block names, which may not exist.
import { describe } from '../../../../base/options.js';
import { outageRetry } from '../../../../base/retry.js';
import { suggest } from '../../../../config/documents/suggest.js';
import type { Path } from '../../../../config/documents/tree.js';
import type { DeclaredTypes } from '../../../../io/values/value-type.js';
import { isTransient } from '../../../../systems/databases.js';
import type { Column } from '../../../../systems/sql/columns/column.js';
import { typeOfAll } from '../../../../systems/sql/columns/new-types.js';
import { ask } from '../../../../systems/sql/connection.js';
import type { Database, Target } from '../../../../systems/sql/dialect.js';
import { DatabaseError, NoAnswerError } from '../../../../systems/sql/errors.js';
import { createStatement, targetOf } from '../../../../systems/sql/target.js';
import type { BlockContext } from '../../model/context.js';

export type TableColumns = ReadonlyMap<string, Column>;
export type Cell = [column: string, value: unknown];

export const RETRY = outageRetry(
  undefined,
  (error) => isTransient(error) || error instanceof NoAnswerError,
);

export const tableIn = ({ db, dialect }: Database, table: string, schema?: string): Target =>
  targetOf({ db: schema === undefined ? db : db.withSchema(schema), dialect }, table);

/** Gives nothing if the table is missing. */
export async function columnsOf(table: Target): Promise<TableColumns | undefined> {
  const columns = await table.dialect.tables.columnsOf(table, (query) => ask(table, query));
  return columns.length > 0 ? new Map(columns.map((one) => [one.name, one])) : undefined;
}

export async function existingColumns(
  table: Target,
  context: BlockContext,
  cure = '',
): Promise<TableColumns> {
  const { schema, name } = table.names;
  const inSchema = schema === null ? '' : ` in the schema ${describe(schema)}`;
  const problem = `There is no table ${describe(name)}${inSchema}.${cure}`;
  return (await columnsOf(table)) ?? context.refuse(['table'], problem);
}

/** The column that an option means, which it may spell in another case. */
export function columnNamed(
  name: string,
  columns: TableColumns,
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

/** Makes a table that holds `cells`, unless another writer is first. Gives its columns. */
export async function createTable(
  table: Target,
  cells: readonly Cell[],
  declared: DeclaredTypes,
): Promise<TableColumns> {
  const values = new Map<string, unknown[]>();
  for (const [name, value] of cells) if (!values.get(name)?.push(value)) values.set(name, [value]);
  const typeFor = await table.dialect.tables.typesFor(table);
  const typeOf = (name: string): string =>
    typeFor(name, typeOfAll(values.get(name) ?? [], declared(name)));
  const create = createStatement(table, [...values.keys()], typeOf);
  const cause = await ask(table, create).catch((error: unknown) => error);
  const columns = await columnsOf(table);
  if (columns) return columns;
  if (RETRY.when?.(cause, 1)) throw cause;
  const problem = `The table ${describe(table.table)} cannot be made: ${String(cause)}`;
  throw new DatabaseError(problem, { cause });
}
