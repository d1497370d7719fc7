import type { Cells, PostgresChange } from './change.js';
import type { Position, Progress } from './progress.js';
import type { RowMaker } from './rows.js';
import type { Table } from './tables.js';

/** A change whose values are still text. */
export interface Draft {
  readonly op: PostgresChange['op'];
  readonly table: Table;
  readonly position: Position;
  readonly rows: RowMaker;
  readonly cells: Cells;
  readonly before: Cells | undefined;
}

/** The table or partition that a `TRUNCATE` has emptied. */
export interface Emptied {
  readonly table: Table;
  readonly partition: string | undefined;
}

/** What is read at once. It may have no change, and only move on. */
export interface Page {
  readonly drafts: readonly Draft[];
  readonly emptied?: readonly Emptied[];
  /** Why the run must fail, once all earlier changes are finished. */
  readonly refusal?: string;
  readonly end: Progress;
  /** After its first `count` drafts, if reading can go on from there. It holds on to no row. */
  readonly after?: (count: number) => Progress | undefined;
}
