// Rows take today's date all day long. If one joins the checkpoint's day while another leaves it, their
// number stays the same, so the checkpoint of a day also has a digest of its rows.
import { steadyTime, wallTime } from '../../../base/clock.js';
import type { Mark, Position } from '../position.js';
import type { SqlCursor } from './cursor.js';
import { addDigest, textOf } from './resuming.js';

const DAY = /^\d{4}-\d\d-\d\d([T ]00:00:00(\.0*)?([+-]00(:00)?)?)?$/;
const DAY_AS_NUMBER = /^(\d{4})(\d\d)(\d\d)$/;
const RECENT_MS = 2 * 86_400_000;
/** While no later day has rows, reading this one's again takes at most one part of the time in so many. */
const PARTS = 20;

function isDay({ value }: Mark): boolean {
  // Only a number that is about today is unlikely to be an id.
  const day = DAY_AS_NUMBER.exec(value)?.slice(1).join('-');
  return day ? Math.abs(wallTime() - Date.parse(day)) < RECENT_MS : DAY.test(value);
}

export class DayRows<Row> {
  /** Of the window's last rows so far that have one value. */
  #run = { value: '', digest: 0 };
  #dueAt = -Infinity;

  constructor(
    private readonly column: string,
    private readonly fetchSize: number,
    private readonly openAt: (position: Position) => SqlCursor<Row>,
  ) {}

  beginWindow(): void {
    this.#run = { value: '', digest: 0 };
  }

  /** Takes a page of the window that ends at `end`. Gives `end` as it is after that page. */
  take(page: readonly Row[], end: Position): Position {
    if (!isDay(end)) return end;
    if (page.length > 0) {
      const valueOf = (row: unknown) => textOf((row as Record<string, unknown>)[this.column]);
      const value = valueOf(page.at(-1));
      const other = page.findLastIndex((row) => valueOf(row) !== value);
      const earlier = other < 0 && value === this.#run.value ? this.#run.digest : 0;
      this.#run = { value, digest: page.slice(other + 1).reduce(addDigest, earlier) };
    }
    return { ...end, digest: this.#run.digest };
  }

  /** Whether its day now has other rows. Once reading has left that day, nothing could tell. */
  async haveChanged(position: Position, isLeaving: boolean): Promise<boolean> {
    const since = steadyTime();
    if (position.digest === undefined || (!isLeaving && since < this.#dueAt)) return false;
    const cursor = this.openAt(position);
    let digest = 0;
    do digest = (await cursor.next(this.fetchSize)).reduce(addDigest, digest);
    while (!cursor.isDone);
    if (digest !== position.digest) return true;
    this.#dueAt = since + PARTS * (steadyTime() - since);
    return false;
  }
}
