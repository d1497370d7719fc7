import type { CheckRun } from './check-run.js';

const KEYS = 7;

/** What the checks send through a subject. It survives JSON, a table and a worker's port. */
export interface TestRecord {
  /** Counts from 0, in the order of the input. */
  readonly id: number;
  /** One of a few keys. */
  readonly key: string;
  /** Only in some of the fault checks: up to a million letters and digits. */
  readonly text?: string;
}

/** A record, or a batch of them. */
export type TestItem = TestRecord | readonly TestRecord[];

/** The order that a subject keeps: of all records, of those with the same `key`, or none. */
export type Order = 'all' | 'key' | 'none';

const textOf = (id: number, bytes: number): string => String(id).padEnd(bytes, 'x');

// Neighbours often share a key, so that a subject which ignores keys has the chance to swap them.
export const makeRecords = (count: number, firstId = 0, bytes?: number): TestRecord[] =>
  Array.from({ length: count }, (_, index) => {
    const id = firstId + index;
    const key = `key-${Math.floor(id / 2) % KEYS}`;
    return bytes === undefined ? { id, key } : { id, key, text: textOf(id, bytes) };
  });

export const recordsIn = (item: TestItem): readonly TestRecord[] =>
  Array.isArray(item) ? (item as readonly TestRecord[]) : [item as TestRecord];

export const idsOf = (records: readonly TestRecord[]): number[] => records.map(({ id }) => id);

export function countById(records: readonly TestRecord[]): Map<number, number> {
  const counts = new Map<number, number>();
  for (const { id } of records) counts.set(id, (counts.get(id) ?? 0) + 1);
  return counts;
}

/** Demands that there are no `ids`. `problem` says what is wrong with any that there are. */
export function demandNone(check: CheckRun, ids: readonly number[], problem: string): void {
  const more = ids.length > 5 ? ` and ${ids.length - 5} more` : '';
  check.demand(ids.length === 0, `Records ${problem}: ${ids.slice(0, 5).join(', ')}${more}.`);
}

/** Demands that each expected record is in `actual`, once or more. */
export function demandAll(
  check: CheckRun,
  problem: string,
  actual: readonly TestRecord[],
  expected: readonly TestRecord[],
): void {
  const present = new Set(idsOf(actual));
  demandNone(
    check,
    idsOf(expected).filter((id) => !present.has(id)),
    problem,
  );
}

/** Demands that each record still has the `text` that it was made with. */
export function demandText(check: CheckRun, records: readonly TestRecord[], bytes: number): void {
  const damaged = records.filter(({ id, text }) => text !== textOf(id, bytes));
  demandNone(check, idsOf(damaged), 'lack their text, or part of it');
}

/** Demands that `actual` is `copies` of each expected record. `verb` is such as `stored`. */
export function demandExactly(
  check: CheckRun,
  verb: string,
  actual: readonly TestRecord[],
  expected: readonly TestRecord[],
  copies = 1,
): void {
  const counts = countById(actual);
  const wanted = new Set(idsOf(expected));
  const lost = [...wanted].filter((id) => (counts.get(id) ?? 0) < copies);
  const extra = [...counts].filter(([id, count]) => count > (wanted.has(id) ? copies : 0));
  demandNone(check, lost, `were not ${verb}`);
  demandNone(
    check,
    extra.map(([id]) => id),
    `were ${verb} too often`,
  );
}

/** Only the first copy of each record counts. */
export function demandOrder(check: CheckRun, records: readonly TestRecord[], order: Order): void {
  const seen = new Set<number>();
  const latest = new Map<string, number>();
  for (const { id, key } of order === 'none' ? [] : records) {
    if (seen.has(id)) continue;
    const line = order === 'key' ? key : '';
    const before = latest.get(line) ?? -1;
    check.demand(id > before, `Record ${id} came after record ${before}.`);
    seen.add(id);
    latest.set(line, id);
  }
}
