// A plugin such as `CamelCasePlugin` copies and renames what it is given.
import { isDeepStrictEqual } from 'node:util';
import type { CompiledQuery } from 'kysely';
import { noteOf } from '../../../base/note.js';
import { isMarkedAsJson, markAsJson } from '../../../io/values/json-fields.js';
import type { AnyKysely } from '../dialect.js';
import { transformRows } from '../kysely-internals.js';
import type { ResultColumn } from '../portal.js';

type Fields = Record<string, unknown>;

/** Passes a page through the plugins of `db`. What they only copy keeps its marks and its spelling. */
export async function throughPlugins<Row>(
  db: AnyKysely,
  query: CompiledQuery,
  page: Row[],
  columns: readonly ResultColumn[],
): Promise<{ rows: Row[]; columns: readonly ResultColumn[] }> {
  const rows = await transformRows(db, query, page);
  const [before, after] = [page as Fields[], rows as Fields[]];
  if (!before[0] || before[0] === after[0] || before.length !== after.length) {
    return { rows, columns };
  }
  const names = newNames(before[0], after[0]);
  for (const [from, to] of names) {
    for (const [at, row] of before.entries()) restore(row, from, after[at] as Fields, to);
  }
  const renamed = ({ name, type }: ResultColumn) => ({ name: names.get(name) ?? name, type });
  return { rows, columns: columns.map(renamed) };
}

/** A name that is gone has become the new one in its place, if there is one. */
function newNames(before: Fields, after: Fields | undefined): Map<string, string> {
  const [olds, news] = [Object.keys(before), Object.keys(after ?? {})];
  const names = new Map<string, string>();
  for (const [at, name] of olds.entries()) {
    const other = olds.length === news.length ? news[at] : undefined;
    if (news.includes(name)) names.set(name, name);
    else if (other !== undefined && !olds.includes(other)) names.set(name, other);
  }
  return names;
}

function restore(before: Fields, from: string, after: Fields, to: string): void {
  const value = before[from];
  if (value !== after[to]) {
    if (hasNote(value) && isDeepStrictEqual(value, after[to])) after[to] = value;
  } else if (isMarkedAsJson(before, from)) markAsJson(after, to);
}

const hasNote = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && noteOf(value) !== undefined;
