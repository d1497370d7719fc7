import { sql, type CompiledQuery } from 'kysely';
import type { AnyKysely, Target } from '../sql/dialect.js';
import type { RowGroup } from '../sql/rows.js';
import { columnNames, quoted } from '../sql/target.js';
import { compileInsert } from '../sql/writing/inserts.js';
import { attributesOf, type Attribute } from './tables.js';

/**
 * Compiles inserts that take one array for each column, which the server plans much faster than a
 * list of rows. Each value is still read by its column type's own parser. Gives `undefined` where
 * that would not store the same.
 */
export function unnestCompiler(
  target: Target,
): (trx: AnyKysely, rows: RowGroup) => Promise<CompiledQuery | undefined> {
  let known = new Map<string, Attribute>();
  return async (trx, { columns, values }) => {
    const names = columnNames(target, columns);
    if (!names.every((name) => known.has(name))) {
      const { rows } = await attributesOf(target).execute(trx.withoutPlugins());
      known = new Map(rows.map((column) => [column.name, column]));
    }
    const [lists, parameters]: [string[], unknown[]] = [[], []];
    for (const [at, name] of names.entries()) {
      const { row, element } = known.get(name) ?? {};
      const array = element && arrayOf(element, values, at, columns.length);
      if (!array) return undefined;
      parameters.push(array);
      // The server gives the parameter its column's type of today, whatever a migration has done.
      const typed = `array[(null::${String(row)}).${quoted(target, sql.id(name))}]`;
      lists.push(`unnest(coalesce($${at + 1}, ${typed}))`);
    }
    const select = sql.raw(`select ${lists.join(', ')}`).toOperationNode();
    return { ...compileInsert(target, columns, select), parameters };
  };
}

const NEEDS_ESCAPE = /["\\]/;

/** One column as an array. It is written out here, which is faster, unless it holds objects. */
function arrayOf(type: string, values: unknown[], first: number, width: number): unknown {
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
