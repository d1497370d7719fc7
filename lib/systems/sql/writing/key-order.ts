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
  const histories = new Map<string, RowGroup[]>();
  const keyless: RowGroup[] = [];
  for (const change of changes) {
    const key = pick(change, upsertOn);
    if (key.includes(null) || key.includes(undefined)) {
      keyless.push(change);
      continue;
    }
    const likeness = key.map(likenessOf).join('\0');
    const history = histories.get(likeness);
    if (!history) histories.set(likeness, [change]);
    else if (replaces(change, history.at(-1) as RowGroup, target)) history.splice(-1, 1, change);
    else history.push(change);
  }
  const rounds: RowGroup[][] = [];
  for (const likeness of [...histories.keys()].sort()) {
    histories.get(likeness)?.forEach((change, round) => (rounds[round] ??= []).push(change));
  }
  return [...rounds.flatMap(byShape), ...joinAlike(keyless)];
}

/** Keys that a column's type or collation may hold equal, such as 7 and '07', stay in their order. */
function likenessOf(value: unknown): string {
  if (typeof value === 'number') return String(value);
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
  const shapes = new Map<string, RowGroup[]>();
  for (const run of joinAlike(round)) {
    // Deletes sort first, since they may free a unique value.
    const shape = JSON.stringify([!run.isDelete, run.columns]);
    if (!shapes.get(shape)?.push(run)) shapes.set(shape, [run]);
  }
  return [...shapes.keys()].sort().flatMap((shape) => joinAlike(shapes.get(shape) ?? []));
}
