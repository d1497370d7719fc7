import { RawNode, sql, type CompiledQuery } from 'kysely';
import type { AnyDatabase, Target } from '../sql/dialect.js';
import { compileInsert, onConflict } from '../sql/writing/inserts.js';
import { namesOf } from '../sql/target.js';
import type { RowGroup } from '../sql/rows.js';

interface Column {
  readonly name: string;
  /** The type of the table's rows, as SQL. */
  readonly row: string;
  /** Null where the values of this column cannot be the elements of an array. */
  readonly type: string | null;
}

const columnsOf = (table: string) => sql<Column>`
  select attname as name, reltype::regtype::text as row,
    case when typarray <> 0 and typdelim = ',' then atttypid::regtype::text end as type
  from pg_attribute join pg_type on pg_type.oid = atttypid join pg_class on pg_class.oid = attrelid
  where attrelid = to_regclass(${table}) and attnum > 0`;

/**
 * Compiles inserts that take one array for each column, which the server plans much faster than a
 * list of rows. Each value is still read by its column type's own parser. Gives `undefined` where
 * that would not store the same.
 */
export function unnestCompiler(
  target: Target,
): (trx: AnyDatabase, rows: RowGroup) => Promise<CompiledQuery | undefined> {
  let known = new Map<string, Column>();
  return async (trx, { columns, values }) => {
    const bare = trx.withoutPlugins();
    const names = namesOf(target, columns);
    if (!names.columns.every((name) => known.has(name))) {
      const { rows } = await columnsOf(names.table.compile(bare).sql).execute(bare);
      known = new Map(rows.map((column) => [column.name, column]));
    }
    const [lists, parameters]: [string[], unknown[]] = [[], []];
    for (const [at, name] of names.columns.entries()) {
      const { row, type } = known.get(name) ?? {};
      const array = type && arrayOf(type, values, at, columns.length);
      if (!array) return undefined;
      parameters.push(array);
      // The server gives the parameter its column's type of today, whatever a migration has done.
      const typed = `array[(null::${String(row)}).${sql.id(name).compile(bare).sql}]`;
      lists.push(`unnest(coalesce($${at + 1}, ${typed}))`);
    }
    const select = RawNode.createWithSql(`select ${lists.join(', ')}`);
    return { ...compileInsert(target, onConflict, columns, select), parameters };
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
