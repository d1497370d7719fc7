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
import { partitionsOf } from './partitions.js';
import { later, lsnOf, parseLsn, positionAt } from './progress.js';
import type { Lsn, Position, Progress } from './progress.js';
import { layoutsOf } from './rewrites.js';
import type { Reading } from './rows.js';
import type { Session } from './session.js';
import { Shapes } from './shapes.js';
import { checkServer, checkStillPublished, explainRefusal } from './slot.js';
import { numbersOf, publish, standingOf, type Standing } from './slot.js';
import { createSlot, Snapshot } from './snapshot.js';
import { LogStream } from './stream.js';
import { describeTables, type Table } from './tables.js';
import { UnloggedChanges } from './unlogged.js';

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
  /** After the last change that is finished, in this run or an earlier one. */
  lastChange: Position;
  /** The last change that the publication's comment surely has, and how far all was finished then. */
  noted: { readonly change: Position; readonly lsn: Lsn };
  /** The run has a store that keeps its position. */
  hasStore: boolean;
  /** Some store has had changes of this slot. */
  isStored: boolean;
  /** What the store has by now. Another reader may have had the slot while this one waited. */
  readonly stored: () => Promise<Progress | undefined>;
}

export type CaptureContext = Reading & Pick<SourceContext, 'name' | 'log' | 'wanted'>;

export class Capture {
  stream: LogStream | undefined;
  #snapshot: Snapshot | undefined;
  #tables: readonly Table[] = [];
  #former: readonly number[] = [];
  #unlogged!: UnloggedChanges;
  /** What the publication's comment has, and since when. */
  #noted: { readonly note: Note; readonly at: number } | undefined;
  /** Rows have changed unlogged before this place in the log, so reading ends there. */
  #halt: { readonly lsn: Lsn; readonly refusal: string } | undefined;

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
    await this.#check();
    yield* this.#follow(given(), course.until);
    if (this.#halt) yield { drafts: [], refusal: this.#halt.refusal, end: given() };
  }

  /** Tells a later run, even one with no store, which tables are copied, and now and then how far it has come. */
  async note(progress: Progress, { isDue = false } = {}): Promise<void> {
    if (!this.#noted) return;
    const { note, at } = this.#noted;
    const { lastChange, noted } = this.course;
    const hasCopied = String(note.progress?.copied) !== String(progress.copied);
    if (hasCopied || ((isDue || steadyTime() - at >= CHECK_MS) && noted.change !== lastChange))
      await this.#write(progress);
  }

  async #write(progress: Progress | undefined): Promise<void> {
    const [before, note] = [this.#noted, this.#noteOf(progress)];
    // Before the write, so that the acknowledgements that come meanwhile do not repeat it.
    this.#noted = { note, at: steadyTime() };
    await writeNote(this.session.control, this.settings.slot, note).catch((error: unknown) => {
      this.#noted = before;
      throw error;
    });
    this.course.noted = { change: note.finished ?? '', lsn: lsnOf(progress?.position ?? '') };
  }

  async #check(look = () => this.#unlogged.check(this.session.control)): Promise<void> {
    const before = JSON.stringify(this.#unlogged.known);
    const refusal = await look();
    if (JSON.stringify(this.#unlogged.known) !== before)
      await this.#write(this.#noted?.note.progress);
    if (!refusal || this.#halt) return;
    const { rows } = await this.session.control.result('select pg_current_wal_flush_lsn()');
    this.#halt = { lsn: parseLsn(rows[0]?.[0] ?? ''), refusal };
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
    const known = (await this.#checked(standing)) ?? note?.progress;
    course.lastChange = later(course.lastChange, note?.finished ?? '');
    course.isStored ||= note?.isStored === true;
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
    // What was written in a table whose snapshot is yet to begin will be in that.
    const layouts = { ...(await layoutsOf(control, tables)) };
    for (const { oid } of tables) {
      const isGiven = copied.includes(oid) || known?.bookmark?.table === oid;
      if (isGiven && note?.progress && note.layouts?.[oid]) layouts[oid] = note.layouts[oid];
    }
    const partitions = partitionsOf(tables, note?.progress && note.partitions);
    this.#unlogged = new UnloggedChanges(tables, settings, { partitions, layouts });
    const first = this.#noteOf(noted);
    await publish(control, slot, standing, tables, first);
    course.noted = { change: first.finished ?? '', lsn: '' };

    const begin = confirmed ?? (await createSlot(link, slot));
    const { origin = begin, position = '', bookmark } = known ?? {};
    const progress: Progress = {
      ...{ origin, copied, position: later(position, positionAt(begin)) },
      bookmark: bookmark && settings.snapshot && stays(bookmark.table) ? bookmark : undefined,
    };
    if (!noted) await writeNote(control, slot, this.#noteOf(progress));
    this.#noted = { note: this.#noteOf(noted ?? progress), at: steadyTime() };
    course.isResumed ??= noted !== undefined;
    if (!settings.follow) course.until ??= standing.end;
    return { link, progress, created: confirmed ? undefined : begin };
  }

  #noteOf(progress: Progress | undefined): Note {
    const { lastChange: finished, isStored } = this.course;
    const tables = numbersOf(this.#tables);
    return { tables, former: this.#former, progress, finished, isStored, ...this.#unlogged.known };
  }

  async #checked({ note, end, confirmed = '' }: Standing): Promise<Progress | undefined> {
    const { course } = this;
    const { slot } = this.settings;
    // An idle slot advances with no commit, so its own place does not show that a change is missing.
    const isBehind = (progress: Progress | undefined): boolean =>
      progress
        ? progress.position < (note?.finished ?? '') && lsnOf(progress.position) < confirmed
        : course.hasStore && note?.isStored === true;
    const isFirst = course.isResumed === undefined;
    if (isFirst && isBehind(course.given)) course.given = await course.stored();
    const { given } = course;
    if (given && given.origin !== note?.progress?.origin) {
      throw new DatabaseError(
        `The slot ${slot} has been dropped since this run or its store read it, so changes are ` +
          'missing. To start over, empty what was made from it, and give the slot a new name.',
      );
    }
    if (given && lsnOf(given.position) > end) {
      throw mustStartOver(slot, 'The server has lost changes that were read, as by a restore.');
    }
    if (isFirst && isBehind(given)) {
      throw new DatabaseError(
        `The store lacks changes that the slot ${slot} has given up, as when it is emptied, restored ` +
          'or left out of a run. To start over, drop the slot, empty what was made from it, and give it a new name.',
      );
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
        if (!snapshot && !this.#halt) await this.#check();
        checkedAt = steadyTime();
      }
      return inbox.take(context.wanted());
    };
    yield* logPages(from, {
      until: () => (snapshot ? until : (this.#halt?.lsn ?? until)),
      ...{ take, snapshot, wholeRows, mayHaveGivenMore: course.isResumed === true },
      shapes: new Shapes(link, tables, this.#former, context, (table, oid) =>
        this.#check(() => this.#unlogged.meet(link, table, oid)),
      ),
      largeValues: new LargeValues(link),
    });
  }
}
