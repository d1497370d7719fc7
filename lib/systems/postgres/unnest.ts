import { sql, type CompiledQuery } from 'kysely';
import type { Target } from '../sql/dialect.js';
import type { RowGroup } from '../sql/rows.js';
import { quoted } from '../sql/target.js';
import { compileInsert } from '../sql/writing/inserts.js';
import { binaryArrayOf } from './binary.js';
import type { PostgresColumn } from './columns.js';

/**
 * Compiles inserts that take one array for each column, which the server plans much faster than a
 * list of rows. Gives `undefined` where that would not store the same. For a batch, `copy` is slower.
 */
export function unnestCompiler(
  target: Target,
): (rows: RowGroup, takesBinary: boolean) => CompiledQuery | undefined {
  const templates = new WeakMap<object, CompiledQuery>();
  return (rows, takesBinary) => {
    const known = (rows.known ?? [undefined]) as readonly (PostgresColumn | undefined)[];
    if (!known.every((column): column is PostgresColumn => column?.hasArrays === true)) return;
    const parameters = known.map(({ type, binary }, at) => {
      const bytes = takesBinary && binary && binaryArrayOf(binary, rows.values, at, known.length);
      return bytes || arrayOf(type, rows.values, at, known.length);
    });
    if (parameters.includes(undefined)) return;
    const template = templates.get(known) ?? compile(target, rows, known);
    templates.set(known, template);
    return { ...template, parameters };
  };
}

function compile(target: Target, rows: RowGroup, known: readonly PostgresColumn[]): CompiledQuery {
  const lists = known.map(({ row, name, binary }, at) => {
    if (binary) return `unnest($${at + 1}::pg_catalog.${binary.name}[])`;
    // This names the column's type without a right on the type's schema.
    const typed = `array[(null::${row}).${quoted(target, sql.id(name))}]`;
    return `unnest(coalesce($${at + 1}, ${typed}))`;
  });
  return compileInsert(target, rows, sql.raw(`select ${lists.join(', ')}`).toOperationNode());
}

/** JSON's own escapes, such as `\n`. An array has only those of a quote and a backslash. */
const JSON_ESCAPE = /\\[^"\\]/;

/** One column as an array of text. It is written out here, which is faster, unless it holds objects. */
export function arrayOf(
  type: string,
  values: readonly unknown[],
  first: number,
  width: number,
): unknown {
  const column = new Array<unknown>(values.length / width);
  let [isJson, hasObjects] = [true, false];
  for (let row = 0; row < column.length; row++) {
    const value = (column[row] = values[first + row * width]);
    if (typeof value === 'string' || value === null || Number.isFinite(value)) continue;
    isJson = false;
    hasObjects ||= typeof value === 'object';
  }
  if (hasObjects) return column.every((one) => isElement(one, type)) ? column : undefined;
  const json = isJson && JSON.stringify(column);
  if (json && !JSON_ESCAPE.test(json)) return `{${json.slice(1, -1)}}`;
  return `{${column.map(elementOf).join()}}`;
}

const elementOf = (value: unknown): string =>
  typeof value === 'string' ? `"${value.replace(/["\\]/g, '\\$&')}"` : String(value);

/** pg writes these into an array as it would send them alone. */
function isElement(value: unknown, type: string): boolean {
  if (typeof value !== 'object' || value === null || value instanceof Date) return true;
  return value instanceof Uint8Array && type === 'bytea';
}
