// A transaction can take the value 7, and commit after another has committed 8. So no row is passed
// until the transactions that were open when its value was first seen have ended.
import { sleep, steadyTime, wallTime } from '../../../base/clock.js';
import { holding } from '../connection.js';
import type { OpenWriters, Session } from '../portal.js';
import type { Mark } from '../position.js';
import type { ReadContext } from './cursor.js';

const TELL_AFTER_MS = 2000;
const LONGEST_PAUSE_MS = 250;
const DAY_MS = 86_400_000;

/** Waits for writers. It holds no connection and no lock meanwhile. */
export class LateCommits {
  /** A wait has run out, so rows may still commit below those that are read from now on. */
  isUnsettled = false;

  constructor(
    private readonly context: Omit<ReadContext<never>, 'query' | 'openCursor'>,
    readonly writers: OpenWriters,
    private readonly waitMs: number | null,
  ) {}

  /** Waits for those that are at work now, and so may have taken a value up to `ceiling`. */
  async outwait(ceiling: Mark): Promise<void> {
    const since = steadyTime();
    let open: readonly string[] | undefined;
    await this.#until(async () => {
      const find = (session: Session) =>
        this.writers.atWork(session, { ceiling, before: open, elapsedMs: steadyTime() - since });
      open = await holding(this.context, find, this.context);
      return open.length > 0 ? this.writers.describe(open) : undefined;
    });
  }

  /** Waits until `isCommitted` says so of a window. */
  outwaitRows(isCommitted: () => Promise<boolean>): Promise<void> {
    return this.#until(async () =>
      (await isCommitted()) ? undefined : 'a transaction that has written rows among the next',
    );
  }

  async #until(obstacle: () => Promise<string | undefined>): Promise<void> {
    const { name, log, signal, retrying, countsOnce } = this.context;
    const since = steadyTime();
    let isTold = false;
    for (let pauseMs = 5; !this.isUnsettled; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      const what = await retrying(obstacle);
      const waitedMs = steadyTime() - since;
      if (what === undefined) {
        if (isTold) log.warn(`${name} goes on, after ${Math.round(waitedMs / 1000)} s.`);
        return;
      }
      if (waitedMs >= (this.waitMs ?? Infinity)) {
        this.isUnsettled = true;
        log.warn(
          `${name} leaves its checkpoint where it is, because of ${what}. ` +
            (countsOnce
              ? 'It leaves the newer rows for the next run.'
              : 'The rows that it reads from here on come again in the next run.'),
        );
        return;
      }
      if (!isTold && waitedMs >= TELL_AFTER_MS) {
        isTold = true;
        log.warn(`${name} holds its checkpoint and newer rows back, and waits for ${what}.`);
      }
      await sleep(pauseMs, signal);
    }
  }
}

const TIME = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d:\d\d(?:\.(\d*?)0*(?!\d))?/;

/** How long a clock may go on giving this value. The zone is not known, so today is three days long. */
export function tickOf({ value }: Mark): number {
  const isRecent = (ms: number): boolean => Math.abs(wallTime() - ms) < 2 * DAY_MS;
  const [, day, fraction = ''] = TIME.exec(value) ?? [];
  if (day) return isRecent(Date.parse(day)) ? Math.ceil(1000 / 10 ** fraction.length) : 0;
  return /^\d+$/.test(value) && isRecent(Number(value) * 1000) ? 1000 : 0;
}
