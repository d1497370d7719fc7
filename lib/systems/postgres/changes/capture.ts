// One attempt to read a slot: what is left of the snapshot, and then the log.
import { steadyTime } from '../../../base/clock.js';
import type { SourceContext } from '../../../io/connector/source.js';
import { DatabaseError } from '../../sql/errors.js';
import { mustStartOver } from './errors.js';
import { LargeValues } from './large-values.js';
import type { Link } from './link.js';
import { logPages } from './log-pages.js';
import { writeNote, type Note } from './note.js';
import type { ChangeSettings } from './options.js';
import type { Page } from './page.js';
import { later, lsnOf, positionAt, type Lsn, type Progress } from './progress.js';
import type { Reading } from './rows.js';
import type { Session } from './session.js';
import { Shapes } from './shapes.js';
import { checkServer, checkStillPublished, explainRefusal } from './slot.js';
import { numbersOf, publish, standingOf, type Standing } from './slot.js';
import { createSlot, Snapshot } from './snapshot.js';
import { LogStream } from './stream.js';
import { describeTables, type Table } from './tables.js';

const CHECK_MS = 10_000;

/** What outlasts an attempt. */
export interface Course {
  /** How far changes have been given. At first, it is what the store has. */
  given: Progress | undefined;
  /** Whether the slot was there before this run. */
  isResumed?: boolean;
  /** Without `follow`, where it ends. */
  until?: Lsn;
  readonly finished: () => Lsn;
}

export type CaptureContext = Reading & Pick<SourceContext, 'name' | 'log' | 'wanted'>;

export class Capture {
  stream: LogStream | undefined;
  #snapshot: Snapshot | undefined;
  #tables: readonly Table[] = [];
  #former: readonly number[] = [];
  /** The tables that the publication's comment has as copied. */
  #noted: string | undefined;

  constructor(
    readonly session: Session,
    private readonly settings: ChangeSettings,
    private readonly context: CaptureContext,
    private readonly course: Course,
  ) {}

  async *pages(): AsyncGenerator<Page> {
    const { session, course, context } = this;
    const { link, progress, created } = await this.#prepare();
    const given = (): Progress => course.given as Progress;
    yield { drafts: [], end: progress };
    const left = this.#tables.filter(({ oid }) => !progress.copied.includes(oid));
    if (left.length > 0) {
      const lsn = created ?? (await createSlot(link, undefined));
      this.#snapshot = await Snapshot.of(link, lsn, left, this.settings.slot, progress.bookmark);
      if (!created) {
        yield* this.#follow(given(), lsn);
        await this.stream?.close();
        this.stream = undefined;
      }
      yield* this.#snapshot.pages(given(), context, context.wanted);
      this.#snapshot = undefined;
    }
    await link.close();
    session.throwIfLost();
    yield* this.#follow(given(), course.until);
  }

  /** Has a later run, even one with no store, pass over the tables that are copied. */
  async noteCopied(progress: Progress): Promise<void> {
    if (this.#noted === undefined || this.#noted === String(progress.copied)) return;
    await writeNote(this.session.control, this.settings.slot, this.#noteOf(progress));
    this.#noted = String(progress.copied);
  }

  async lag(): Promise<number | undefined> {
    if (this.#snapshot || !this.stream) return this.#snapshot?.rowsLeft;
    const { rows } = await this.session.control.result(`select pg_current_wal_flush_lsn() - '0/0'`);
    return this.stream.lagTo(Number(rows[0]?.[0]));
  }

  /** Checks all that it can before it makes anything. */
  async #prepare(): Promise<{ link: Link; progress: Progress; created: Lsn | undefined }> {
    const { session, course, settings } = this;
    const { slot } = settings;
    await session.open();
    const { control } = session;
    const server = await checkServer(control);
    const tables = (this.#tables = await describeTables(control, settings.tables));
    await session.lock(slot);
    const standing = await standingOf(control, slot, server, tables);
    const { confirmed, note, user } = standing;
    const earlier = [...(note?.former ?? []), ...Object.values(note?.tables ?? {})];
    this.#former = earlier.filter((oid) => !tables.some((table) => table.oid === oid));
    const known = this.#checked(course.given, standing) ?? note?.progress;
    const link = await session.replicate().catch((error: unknown) => {
      throw explainRefusal(error, user);
    });
    // A table that joins the publication now has had no changes in it, whatever was copied before.
    const stays = (oid: number): boolean => standing.published?.includes(oid) === true;
    const copiedOf = (progress: Progress | undefined): number[] =>
      tables
        .map(({ oid }) => oid)
        .filter((oid) => !settings.snapshot || (stays(oid) && progress?.copied.includes(oid)));
    const copied = copiedOf(known);
    if (!confirmed || copied.length < tables.length) standing.demandFreeSlot();
    const noted = note?.progress && { ...note.progress, copied: copiedOf(note.progress) };
    await publish(control, slot, standing, tables, this.#noteOf(noted));

    const begin = confirmed ?? (await createSlot(link, slot));
    const { origin = begin, position = '', bookmark } = known ?? {};
    const progress: Progress = {
      ...{ origin, copied, position: later(position, positionAt(begin)) },
      bookmark: bookmark && settings.snapshot && stays(bookmark.table) ? bookmark : undefined,
    };
    if (!noted) await writeNote(control, slot, this.#noteOf(progress));
    this.#noted = String((noted ?? progress).copied);
    course.isResumed ??= noted !== undefined;
    if (!settings.follow) course.until ??= standing.end;
    return { link, progress, created: confirmed ? undefined : begin };
  }

  #noteOf(progress: Progress | undefined): Note {
    return { tables: numbersOf(this.#tables), former: this.#former, progress };
  }

  #checked(given: Progress | undefined, { note, end }: Standing): Progress | undefined {
    const { slot } = this.settings;
    if (given && given.origin !== note?.progress?.origin) {
      throw new DatabaseError(
        `The slot ${slot} has been dropped since this run or its store read it, so changes are ` +
          'missing. To start over, empty what was made from it, and give the slot a new name.',
      );
    }
    if (given && lsnOf(given.position) > end) {
      throw mustStartOver(slot, 'The server has lost changes that were read, as by a restore.');
    }
    return given;
  }

  async *#follow(from: Progress, until: Lsn | undefined): AsyncGenerator<Page> {
    const { session, settings, context, course } = this;
    const { slot, timeoutMs, wholeRows } = settings;
    const [snapshot, tables] = [this.#snapshot, this.#tables];
    const setup = { slot, timeoutMs, from: lsnOf(from.position), finished: course.finished };
    const { inbox } = (this.stream = new LogStream(await session.replicate(), setup));
    // Another connection might wait behind somebody who waits for the snapshot's locks.
    const link = snapshot?.link ?? session.control;
    let checkedAt = steadyTime();
    const take = async () => {
      if (steadyTime() - checkedAt >= Math.min(CHECK_MS, timeoutMs)) {
        await checkStillPublished(session.control, slot, tables);
        checkedAt = steadyTime();
      }
      return inbox.take(context.wanted());
    };
    yield* logPages(from, {
      ...{ take, until, snapshot, wholeRows, mayHaveGivenMore: course.isResumed === true },
      shapes: new Shapes(link, tables, this.#former, context),
      largeValues: new LargeValues(link),
    });
  }
}
