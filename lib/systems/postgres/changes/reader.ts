import type Pg from 'pg';
import { after, type Timer } from '../../../base/clock.js';
import { withDeadline } from '../../../base/deadline.js';
import { optionName } from '../../../base/description.js';
import { outageRetry, retrying } from '../../../base/retry.js';
import { Checkpoint, UnbrokenRun } from '../../../io/connector/checkpoint.js';
import type { Feed, SourceContext } from '../../../io/connector/source.js';
import { DatabaseError } from '../../sql/errors.js';
import type { ValueForm } from '../../sql/portal.js';
import { Capture, type Course } from './capture.js';
import { isTransient } from './errors.js';
import type { ChangeSettings } from './options.js';
import type { Emptied, Page } from './page.js';
import { later, lsnOf, parseProgress, progressText, spellLsn } from './progress.js';
import type { Lsn, Progress } from './progress.js';
import { recordMaker } from './records.js';
import { Session } from './session.js';

const NOTHING: Lsn = '0'.repeat(16);
/** With a store, the slot advances only once its last change is noted, which takes a write. */
const NOTE_MS = 1000;

export interface ChangeDelivery {
  readonly records: readonly unknown[];
  readonly endsBatch: () => boolean;
  /** After all its records, or after the first `count`. */
  readonly progress: (count?: number) => Progress | undefined;
  readonly mark: ReturnType<Checkpoint<Progress>['trackInParts']>;
  readonly finishedRun: UnbrokenRun;
}

/** One subscription's reading of a slot. After an outage, it goes on with the next change. */
export class ChangeReader {
  readonly #course: Course = {
    given: undefined,
    finished: () => this.#finishedLsn,
    lastChange: '',
    noted: { change: '', lsn: '' },
    hasStore: false,
    isStored: false,
    stored: () => this.context.refresh().then(() => this.#stored()),
  };
  readonly #backends = new Set<string>();
  readonly #checkpoint = new Checkpoint<Progress>((progress) => this.#save(progress));
  #capture: Capture | undefined;
  #saved: Progress | undefined;
  /** What the store or the slot had at the start. */
  #first: Progress | undefined;
  #onSettled: (() => void) | undefined;
  #released = NOTHING;
  #noting: Timer | undefined;

  constructor(
    private readonly config: Pg.ClientConfig,
    private readonly form: ValueForm,
    private readonly settings: ChangeSettings,
    private readonly context: SourceContext,
  ) {}

  get feed(): Feed<ChangeDelivery> {
    return {
      read: (signal) => this.#read(signal),
      ack: async ({ mark, records, progress }) => {
        if (records.length > 0) this.#noteChange(progress());
        await mark.finish();
        if (this.#checkpoint.behind === 0) this.#onSettled?.();
      },
      ackPart: ({ finishedRun, progress, mark }, indexes) => {
        const reached = finishedRun.add(indexes) && progress(finishedRun.length);
        if (reached) this.#noteChange(reached);
        return reached && mark.reach(reached);
      },
      isEndless: this.settings.follow,
      isStarved: () => this.#onSettled !== undefined,
      lag: () => this.#capture?.lag(),
      close: () => this.#close(),
      tracking: {
        scope: `postgres:${this.settings.slot}`,
        positionOf(delivery, count) {
          const progress = delivery.progress(count);
          return progress && progressText(progress);
        },
      },
    };
  }

  /** With nothing under way it is all that was read, so an idle slot advances without a commit. */
  get #finished(): Progress | undefined {
    if (!this.#first) return undefined;
    return this.#checkpoint.behind === 0 ? this.#course.given : this.#saved;
  }

  /** A store that loses commits then gets their changes again, or else is known to lack them. */
  get #finishedLsn(): Lsn {
    const { hasStore, noted, lastChange } = this.#course;
    const mustWait = hasStore && noted.change !== lastChange;
    const lsn = mustWait ? noted.lsn : lsnOf(this.#finished?.position ?? '');
    return (this.#released = later(this.#released, lsn));
  }

  #noteChange(progress: Progress | undefined): void {
    const course = this.#course;
    course.lastChange = later(course.lastChange, progress?.position ?? '');
    course.isStored ||= course.hasStore;
    if (!course.hasStore) return;
    this.#noting ??= after(NOTE_MS, () => void this.#noteNow(), { isBackground: true });
  }

  #noteNow(): Promise<void> {
    this.#noting = undefined;
    return this.#report({ isDue: true });
  }

  async *#read(signal: AbortSignal): AsyncGenerator<ChangeDelivery> {
    const { settings, context } = this;
    const course = this.#course;
    course.given = await this.#stored();
    course.hasStore = context.hasStore() && settings.id === undefined;
    const retry = outageRetry(settings.retry, isTransient);
    const recordsOf = recordMaker(context, settings);
    let pages: AsyncGenerator<Page> | undefined;
    const nextPage = (): Promise<IteratorResult<Page>> => {
      const next = () => (pages ??= this.#connect().pages()).next();
      return withDeadline(next, { timeoutMs: null, signals: [signal] }).catch((error: unknown) => {
        // At the end, the server has yet to be told how much is finished.
        if (!signal.aborted) this.#capture?.session.hangUp();
        pages = undefined;
        throw error;
      });
    };
    for (;;) {
      const next = await retrying(nextPage, retry, signal, context.outage);
      if (next.done) return;
      const { drafts, emptied = [], refusal, end } = next.value;
      if (refusal) {
        await this.#settle(signal);
        throw new DatabaseError(refusal);
      }
      for (const one of emptied) await this.#truncate(one, signal);
      const { records, counts } = await recordsOf(drafts);
      const before = (this.#first ??= end) === end ? end : (course.given as Progress);
      if (this.#checkpoint.behind === 0) this.#saved = before;
      course.given = end;
      const isMilestone = emptied.length > 0 || end.copied.length > before.copied.length;
      if (records.length > 0 || isMilestone || end.bookmark !== before.bookmark) {
        yield {
          records,
          endsBatch: () => isMilestone,
          progress: progressWithin(end, next.value.after, counts),
          mark: this.#checkpoint.trackInParts(end),
          finishedRun: new UnbrokenRun(),
        };
      } else {
        await this.#report();
      }
    }
  }

  async #stored(): Promise<Progress | undefined> {
    const text = await this.context.position();
    return text === undefined ? undefined : parseProgress(text, this.settings.slot);
  }

  /** Waits until all that was given is finished. */
  async #settle(signal: AbortSignal): Promise<void> {
    if (this.#checkpoint.behind === 0) return;
    const settled = () => new Promise<void>((resolve) => (this.#onSettled = resolve));
    await withDeadline(settled, { timeoutMs: null, signals: [signal] });
    this.#onSettled = undefined;
  }

  #connect(): Capture {
    const { settings, context, form } = this;
    const session = new Session(this.config, settings.timeoutMs, this.#backends);
    return (this.#capture = new Capture(session, settings, { ...context, form }, this.#course));
  }

  /** No change can stand for it, so it is dealt with after all earlier ones, and before any later one. */
  async #truncate({ table, partition }: Emptied, signal: AbortSignal): Promise<void> {
    const { onTruncate } = this.settings;
    if (onTruncate === 'skip') return;
    await this.#settle(signal);
    if (onTruncate !== 'fail' && !partition) {
      await onTruncate(table.name);
      return;
    }
    const option = optionName(this.settings, 'onTruncate');
    const what = partition ? `The partition ${partition} of ${table.id}` : table.id;
    const other =
      partition || option !== 'onTruncate' ? '' : ', or to a function that removes them';
    throw new DatabaseError(
      `${what} was emptied by TRUNCATE, which logs no rows. All earlier changes are finished. ` +
        `Remove those rows from your copy and set ${option} to 'skip'${other}.`,
    );
  }

  #save(progress: Progress): Promise<void> {
    this.#saved = progress;
    return this.#report();
  }

  /** What the server does not hear now, it is told after the outage, or else it is read again. */
  async #report({ isDue = false } = {}): Promise<void> {
    const [capture, finished] = [this.#capture, this.#finished];
    capture?.stream?.confirm();
    if (finished) await capture?.note(finished, { isDue }).catch(() => undefined);
    if (isDue) capture?.stream?.confirm();
  }

  async #close(): Promise<void> {
    const { session, stream } = this.#capture ?? {};
    this.#noting?.unsubscribe();
    const finished = this.#finished;
    if (finished)
      await session?.briefly(async () => this.#capture?.note(finished, { isDue: true }));
    const isHeard = await session?.briefly(async () => stream?.close());
    await session?.close();
    if (isHeard || !finished || finished.position === this.#first?.position) return;
    const { slot, timeoutMs } = this.settings;
    const lsn = spellLsn(this.#finishedLsn);
    const last = new Session(this.config, timeoutMs, this.#backends);
    const advance = () =>
      last.control.result(`select pg_replication_slot_advance(slot_name, '${lsn}')
        from pg_replication_slots where slot_name = '${slot}' and confirmed_flush_lsn < '${lsn}'`);
    await last.briefly(async () => {
      await last.open();
      await retrying(advance, { attempts: 6, delayMs: 20, when: isTransient });
    });
    await last.close();
  }
}

/** Apart from the reading, so that it holds on to no page. */
function progressWithin(end: Progress, within: Page['after'], counts: readonly number[]) {
  return (count = counts.length): Progress | undefined =>
    count === counts.length ? end : within?.(counts[count - 1] as number);
}
