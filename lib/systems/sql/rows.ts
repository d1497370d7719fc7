import { describe, isObject } from '../../base/options.js';
import { hasJsonMarks, isMarkedAsJson, type JsonAtom } from '../../io/values/json-fields.js';
import { JsonScalar, type Column } from './columns/column.js';
import { RowError } from './errors.js';

/** One or more rows that have the same columns, and are all stored or all deleted. */
export interface RowGroup {
  readonly columns: readonly string[];
  /** The values of the first row, then those of the second, and so on. */
  readonly values: unknown[];
  readonly isDelete?: boolean | undefined;
  /** Their source could not tell all their columns, so they may be unfit to insert. */
  readonly isPatch?: boolean | undefined;
  /** What the table has for each of `columns`, once the values are converted for them. */
  readonly known?: readonly (Column | undefined)[];
}

/** The rows of a stream are mostly alike, and share one list, which is then quick to compare. */
let lastColumns: readonly string[] = [];

/**
 * Makes a group of one row. A column that the row leaves out, or has as `undefined`, is not in it,
 * and so keeps its default or its stored value.
 */
export function readRow(table: string, row: unknown): RowGroup {
  if (!isObject(row)) {
    throw new RowError(`A row for ${describe(table)} must be an object, not ${describe(row)}.`);
  }
  let columns = Object.keys(row);
  let values: unknown[] = Object.values(row);
  if (values.includes(undefined)) {
    columns = columns.filter((column) => row[column] !== undefined);
    values = values.filter((value) => value !== undefined);
  }
  if (columns.length === 0) throw new RowError(`A row for ${describe(table)} has no columns.`);
  if (hasJsonMarks(row)) {
    values = columns.map((name) =>
      isMarkedAsJson(row, name) ? new JsonScalar(row[name] as JsonAtom) : row[name],
    );
  }
  if (!areSame(columns, lastColumns)) lastColumns = columns;
  return { columns: lastColumns, values };
}

/** The database computes such a column, whatever a row has for it. */
export function withoutGenerated(table: string, group: RowGroup): RowGroup {
  const { columns, values, known } = group;
  if (!known?.some((column) => column?.isGenerated)) return group;
  const isKept = (_: unknown, at: number): boolean => !known[at % columns.length]?.isGenerated;
  if (!columns.some(isKept)) {
    throw new RowError(`A row for ${describe(table)} has only generated columns.`);
  }
  return {
    columns: columns.filter(isKept),
    values: values.filter(isKept),
    known: known.filter(isKept),
  };
}

/** The values that these converted rows have for each column that passes `test`. */
export function valuesByColumn<Own extends Column>(
  groups: readonly RowGroup[],
  test: (column: Own) => boolean,
): Map<Own, unknown[]> {
  const lists = new Map<Own, unknown[]>();
  let last: RowGroup['known'];
  let wanted: [at: number, list: unknown[]][] = [];
  for (const { columns, values, known } of groups) {
    if (known !== last) {
      wanted = ((last = known) ?? []).flatMap((column, at) => {
        if (!column || !test(column as Own)) return [];
        const list = lists.get(column as Own) ?? [];
        lists.set(column as Own, list);
        return [[at, list]];
      });
    }
    for (const [first, list] of wanted) {
      for (let at = first; at < values.length; at += columns.length) list.push(values[at]);
    }
  }
  return lists;
}

/** The values of these columns in a group of one row. */
export function pick({ columns, values }: RowGroup, wanted: readonly string[]): unknown[] {
  return wanted.map((column) => values[columns.indexOf(column)]);
}

/** Joins neighbours that are alike, in their order. */
export function joinAlike(rows: readonly RowGroup[]): RowGroup[] {
  const groups: RowGroup[] = [];
  for (let start = 0, end = 0; start < rows.length; start = end) {
    const first = rows[start] as RowGroup;
    let count = 0;
    for (let row; (row = rows[end]) && areAlike(first, row); end++) count += row.values.length;
    const values = new Array<unknown>(count);
    for (let [row, at] = [start, 0]; row < end; row++) {
      for (const value of (rows[row] as RowGroup).values) values[at++] = value;
    }
    groups.push({ ...first, values });
  }
  return groups;
}

export function splitRows(group: RowGroup): RowGroup[] {
  const width = group.columns.length;
  return Array.from({ length: group.values.length / width }, (_, row) => ({
    ...group,
    values: group.values.slice(row * width, (row + 1) * width),
  }));
}

export function areAlike(one: RowGroup, other: RowGroup): boolean {
  return (
    one.isDelete === other.isDelete &&
    one.isPatch === other.isPatch &&
    areSame(one.columns, other.columns)
  );
}

function areSame(names: readonly string[], others: readonly string[]): boolean {
  if (names === others) return true;
  if (names.length !== others.length) return false;
  for (let at = 0; at < names.length; at++) if (names[at] !== others[at]) return false;
  return true;
}

export function* inParts<Item>(items: readonly Item[], size: number): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** Cuts a group into statements of at most `most.values` values and `most.size`, or of one row. */
export function statementsOf(
  group: RowGroup,
  most: { readonly values: number; readonly size: number },
): RowGroup[] {
  const { columns, values } = group;
  const width = columns.length;
  const statements: RowGroup[] = [];
  let start = 0;
  for (let at = 0, size = 0; at < values.length; at += width) {
    let rowSize = 0;
    for (let index = at; index < at + width; index++) rowSize += sizeOf(values[index]);
    if (at > start && (size + rowSize > most.size || at + width - start > most.values)) {
      statements.push({ ...group, values: values.slice(start, at) });
      [start, size] = [at, 0];
    }
    size += rowSize;
  }
  return start === 0 ? [group] : [...statements, { ...group, values: values.slice(start) }];
}

/** Roughly, in characters or bytes. */
function sizeOf(value: unknown): number {
  if (typeof value === 'string') return 4 + value.length;
  if (typeof value !== 'object' || value === null) return 24;
  if (value instanceof Uint8Array) return 4 + value.length;
  return Array.isArray(value) ? value.reduce<number>((sum, one) => sum + sizeOf(one), 4) : 24;
}
