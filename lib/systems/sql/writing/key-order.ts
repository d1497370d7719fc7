import type { TableKeys } from '../dialect.js';
import { areAlike, joinAlike, pick, type RowGroup } from '../rows.js';

/** Puts single rows into statements. */
export type Arrange = (rows: readonly RowGroup[], keys: TableKeys) => readonly RowGroup[];

/**
 * Arranges single rows into few statements that leave the same table. Round n has the nth change to
 * each key, so no statement meets a key twice. Keys are sorted, so that writers lock them in one order.
 */
export function inKeyOrder(changes: readonly RowGroup[], target: TableKeys): RowGroup[] {
  const { upsertOn = [] } = target;
  const likenesses = changes.map((change) => likenessOfKey(change, upsertOn));
  const keyless = changes.filter((_, at) => likenesses[at] === undefined);
  const order = changes.map((_, at) => at).filter((at) => likenesses[at] !== undefined);
  order.sort((one, other) => compare(likenesses[one] ?? 0, likenesses[other] ?? 0));
  const rounds: RowGroup[][] = [];
  let [round, last]: [number, Likeness | undefined] = [0, undefined];
  for (const at of order) {
    const change = changes[at] as RowGroup;
    if (likenesses[at] !== last) round = 0;
    else if (replaces(change, rounds[round]?.at(-1) as RowGroup, target)) rounds[round]?.pop();
    else round++;
    (rounds[round] ??= []).push(change);
    last = likenesses[at];
  }
  return [...rounds.flatMap(byShape), ...joinAlike(keyless)];
}

/** Numbers stay numbers, which sort faster, and in the order of an index. */
type Likeness = number | string;

function compare(one: Likeness, other: Likeness): number {
  if (typeof one !== typeof other) return typeof one === 'number' ? -1 : 1;
  return one < other ? -1 : Number(one > other);
}

/** Nothing if a part of the key is missing. */
function likenessOfKey(change: RowGroup, key: readonly string[]): Likeness | undefined {
  if (key.length === 1) return likenessOf(change.values[change.columns.indexOf(key[0] as string)]);
  const parts = pick(change, key).map(likenessOf);
  return parts.includes(undefined) ? undefined : parts.join('\0');
}

/** Keys that a column's type or collation may hold equal, such as 7 and '07', stay in their order. */
function likenessOf(value: unknown): Likeness | undefined {
  if (value === null || value === undefined) return undefined;
  if (Number.isFinite(value)) return value as number;
  const text = foldedText(value);
  return Number.isFinite(Number(text)) && String(Number(text)) === text ? Number(text) : text;
}

function foldedText(value: unknown): string {
  if (value instanceof Date) return String(value.getTime());
  if (value instanceof Uint8Array) return Buffer.from(value).toString('hex');
  return String(value)
    .normalize('NFKD')
    .replace(/[\p{M}\s]|^\s*0+(?=\d)/gu, '')
    .toUpperCase();
}

/** Whether `later` leaves nothing of `earlier`, whatever is stored. */
function replaces(later: RowGroup, earlier: RowGroup, target: TableKeys): boolean {
  const { upsertOn = [], versionColumn } = target;
  const earlierKey = pick(earlier, upsertOn);
  const isSameKey = pick(later, upsertOn).every((value, index) => value === earlierKey[index]);
  if (!isSameKey || !areAlike(later, earlier)) return false;
  if (versionColumn === undefined) return true;
  // Only the database knows how any other version compares.
  const [[next], [last]] = [pick(later, [versionColumn]), pick(earlier, [versionColumn])];
  return typeof next === 'number' && typeof last === 'number' && next >= last;
}

function byShape(round: readonly RowGroup[]): RowGroup[] {
  const runs = joinAlike(round);
  if (runs.length === 1) return runs;
  const shapes = new Map<string, RowGroup[]>();
  for (const run of runs) {
    // Deletes sort first, since they may free a unique value.
    const shape = JSON.stringify([!run.isDelete, run.columns]);
    if (!shapes.get(shape)?.push(run)) shapes.set(shape, [run]);
  }
  return [...shapes.keys()].sort().flatMap((shape) => joinAlike(shapes.get(shape) ?? []));
}
