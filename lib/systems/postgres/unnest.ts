import { sql, type CompiledQuery } from 'kysely';
import type { Target } from '../sql/dialect.js';
import type { RowGroup } from '../sql/rows.js';
import { quoted } from '../sql/target.js';
import { compileInsert } from '../sql/writing/inserts.js';
import type { PostgresColumn } from './columns.js';

/**
 * Compiles an insert that takes one array for each column, which the server plans much faster than a
 * list of rows. Each value is still read by its column type's own parser. Gives `undefined` where
 * that would not store the same.
 */
export function compileUnnest(target: Target, rows: RowGroup): CompiledQuery | undefined {
  const { columns, values, known } = rows;
  const [lists, parameters]: [string[], unknown[]] = [[], []];
  for (let at = 0; at < columns.length; at++) {
    const column = known?.[at] as PostgresColumn | undefined;
    const array = column?.hasArrays && arrayOf(column.type, values, at, columns.length);
    if (!array) return undefined;
    parameters.push(array);
    // This names the column's type without a right on the type's schema.
    const typed = `array[(null::${column.row}).${quoted(target, sql.id(column.name))}]`;
    lists.push(`unnest(coalesce($${at + 1}, ${typed}))`);
  }
  const select = sql.raw(`select ${lists.join(', ')}`).toOperationNode();
  return { ...compileInsert(target, rows, select), parameters };
}

const NEEDS_ESCAPE = /["\\]/;

/** One column as an array. It is written out here, which is faster, unless it holds objects. */
export function arrayOf(
  type: string,
  values: readonly unknown[],
  first: number,
  width: number,
): unknown {
  let text = '';
  for (let at = first; at < values.length; at += width) {
    const value = values[at];
    if (at > first) text += ',';
    if (typeof value === 'string') {
      text += `"${NEEDS_ESCAPE.test(value) ? value.replace(/["\\]/g, '\\$&') : value}"`;
    } else if (typeof value !== 'object' || value === null) {
      text += String(value);
    } else {
      const column = values.filter((_, index) => index % width === first);
      return column.every((one) => isElement(one, type)) ? column : undefined;
    }
  }
  return `{${text}}`;
}

/** pg writes these into an array as it would send them alone. */
function isElement(value: unknown, type: string): boolean {
  if (typeof value !== 'object' || value === null || value instanceof Date) return true;
  return value instanceof Uint8Array && type === 'bytea';
}
