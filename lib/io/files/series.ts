import { AsyncSubject, firstValueFrom, from, lastValueFrom } from 'rxjs';
import { after, wallTime, type Timer } from '../../base/clock.js';
import { AbortError, OptionError } from '../../base/errors.js';
import { MOST_BYTES, Scale } from '../../base/size.js';
import type { AnyIterable } from '../../kernel/flow/reader.js';
import { Outgrown, type Chunk, type FileEncoder } from '../codecs/codec.js';
import { contentOf, storedForm } from '../codecs/gzip.js';
import type { SinkCommits } from '../connector/sink-commits.js';
import type { SinkContext } from '../connector/sink.js';
import { cannotWrite, FileError } from '../locations/file-error.js';
import type { FileDraft, FileLocation } from '../locations/location.js';
import { PathLocation } from '../locations/path.js';
import { StreamLocation } from '../locations/stream.js';
import { draftAt, type Drafts } from './drafts.js';
import { MarkedDrafts, type Drafter } from './marked-drafts.js';
import { FileMark } from './marked-target.js';

/** A file that is being written. None of it can be read until it is finished. */
interface OpenFile<T> {
  readonly encoder: FileEncoder<T>;
  readonly finished: AsyncSubject<void>;
  /** These are set by the first write, so that records which do not fit leave no file. */
  location?: FileLocation;
  draft?: FileDraft;
  timer?: Timer;
  /** The stamp of the file whose rows it begins with. */
  over?: string;
  /** It replaces the target, or is a part of what will. */
  readonly isOnly: boolean;
  isStart: boolean;
  newRows: number;
  newBytes: number;
}

/** A file stays open this many times as long as its old rows took, so copying never prevails. */
const WRITING_TO_COPYING = 4;

/** A source holds each record until it is acknowledged, so behind one a file ends at any of these. */
const ROLL = { rows: 50_000, bytes: 4 * MOST_BYTES, ms: 10_000 };

const resumed = (encoder: FileEncoder<never>, old: FileLocation): AnyIterable<Chunk> =>
  encoder.resume?.({ ...contentOf(old), wasCut: false }) ?? [];

const unfinished = (): Error => new AbortError('The file was not finished.');

/** The drafted files of one subscription, one after the other. After a failure it writes nothing more. */
export class Series<T> {
  readonly #drafts: Drafts;
  readonly #newEncoder: (isPart: boolean) => FileEncoder<T>;
  readonly #context: SinkContext;
  readonly #scale = new Scale();
  #file: OpenFile<T> | undefined;
  /** Stays rejected, since the rows of earlier writes went with the failed file. */
  #lastTask = Promise.resolve();
  #isBroken = false;
  /** Set once its files are part of the run's commits. */
  #marked: MarkedDrafts | undefined;
  #lastLocation: FileLocation | undefined;
  readonly #drafter: Drafter = {
    finish: () => this.#inTurn(() => this.#finish()),
    discard: () => this.#inTurn(() => this.#discard()).catch(() => undefined),
  };

  /** With `isHandedOver`, the caller holds back the acknowledgements. */
  constructor(
    drafts: Drafts,
    newEncoder: (isPart: boolean) => FileEncoder<T>,
    context: SinkContext,
    private readonly isHandedOver: boolean,
  ) {
    this.#context = context;
    this.#drafts = drafts;
    this.#newEncoder = newEncoder;
  }

  /** A batch is never split between files, so one promise covers it. */
  async write(records: readonly T[]): Promise<void> {
    this.#choosePlacing();
    let misfit: { error: unknown } | undefined;
    const attempt = async (): Promise<void> => {
      await this.#drafts.discarding;
      // It was begun as the only file, before a source that acknowledges was seen.
      if (this.#file?.isOnly && this.#drafts.placing !== 'replace') await this.#finish();
      const file = this.#file ?? (await this.#begin());
      let chunk: Chunk;
      try {
        chunk = await file.encoder.encode(records, file.isStart);
      } catch (error) {
        if (error instanceof FileError) throw error;
        if (error instanceof Outgrown) return this.#finish().then(attempt);
        misfit = { error };
        return;
      }
      await this.#add(file, chunk);
      file.newRows += records.length;
      for (const record of records) file.newBytes += this.#scale.weigh(record);
      if (!this.#isFull(file)) return;
      await this.#finish();
      if (this.#marked) this.#commits?.cutNow();
    };
    await this.#inTurn(attempt);
    if (misfit) throw misfit.error;
  }

  /** Settles when the file that took the last rows is finished, or has failed. A commit sees to that itself. */
  readonly whenDurable = (): Promise<void> => {
    if (this.#marked) return Promise.resolve();
    return this.#file ? lastValueFrom(this.#file.finished) : this.#lastTask;
  };

  /** A cut finishes the file, so none is due before that is. */
  readonly setsPace = (): boolean => this.#file?.timer !== undefined && this.#commits !== undefined;

  /** The source waits for its acknowledgements. */
  readonly flush = (): void => {
    const { placing, target } = this.#drafts;
    if (!this.#file || this.#marked) return;
    if (placing !== 'replace') this.#finishSoon();
    else if (this.#context.isWaitedFor()) {
      const problem =
        'is finished only when the input ends, and the source waits for acknowledgements';
      const cure = 'Write to a path, and leave out append: false';
      this.#context.fail(new OptionError(`${target.name} ${problem}. ${cure}.`));
    } else if (this.#context.comesAgain()) this.#commits?.waitForEnd();
  };

  async close(isComplete: boolean, hasRunFailed: boolean): Promise<void> {
    const drafts = this.#drafts;
    if (isComplete) {
      await drafts.discarding;
      this.#choosePlacing();
      if (!this.#file && this.#commits) await this.#inTurn(() => this.#meetCommits());
      if (drafts.isVacant && !this.#marked) await this.write([]);
    } else if (this.#commits) await this.#lastTask.catch(() => undefined);
    if (this.#marked) return this.#leave(this.#marked, isComplete || !hasRunFailed, isComplete);
    if (isComplete) {
      await this.#inTurn(() => this.#finish({ isLast: true }));
      return;
    }
    if (this.#isBroken || drafts.target instanceof StreamLocation) {
      // A stream may be stuck, and an abort must not wait for it.
      this.#file?.finished.error(unfinished());
      return;
    } else if (hasRunFailed && this.#isToDiscard) {
      drafts.discarding = this.#inTurn(() => Promise.reject(unfinished())).catch(() => undefined);
      return drafts.discarding;
    }
    await this.#inTurn(() => this.#finish({ isLast: true }));
  }

  async #leave(marked: MarkedDrafts, isWanted: boolean, isComplete: boolean): Promise<void> {
    const drafts = this.#drafts;
    // Rows that were lost with a broken file must not be committed, so the drafter stays to say so.
    if (this.#isBroken) {
      marked.leave(undefined, { keepsParts: true });
      return;
    }
    await this.#drafter.finish();
    const isMerged = isWanted && drafts.placing === 'replace';
    if (isMerged) await this.#inTurn(() => this.#merge(marked.parts));
    const last = this.#lastLocation;
    const keepsParts = !isMerged || !this.#context.isBehindAcks();
    const then = last && isComplete ? () => drafts.endSeries(last) : undefined;
    marked.leave(this.#drafter, { keepsParts }, then);
    await this.#commits?.settle();
  }

  /** The parts stay as they are, so a run that is killed after this only does it again. */
  async #merge(parts: readonly PathLocation[]): Promise<void> {
    const { target } = this.#drafts;
    const encoder = this.#newEncoder(false);
    const draft = await draftAt(target);
    const add = async (chunk: Chunk) => draft.write(await storedForm(chunk, target));
    try {
      if (parts.length === 0) await add(await encoder.encode([], true));
      for (const part of parts) for await (const chunk of resumed(encoder, part)) await add(chunk);
      await add((await encoder.finish?.()) ?? '');
      await draft.publish();
    } catch (error) {
      await draft.discard();
      throw error;
    }
  }

  get #commits(): SinkCommits | undefined {
    return this.#context.commits({ evenIfNotLast: true });
  }

  /** Between two files: takes part in the run's commits if it can, and finds what an unfinished run has left. */
  async #meetCommits(): Promise<void> {
    const [drafts, context, commits] = [this.#drafts, this.#context, this.#commits];
    const { target, placing, options } = drafts;
    if (!commits || target instanceof StreamLocation) return;
    const isFirst = !this.#marked;
    const canMark =
      placing === 'replace' ? options.isMergeable : commits.isLast || this.isHandedOver;
    if (isFirst && target instanceof PathLocation) {
      const isLeft = (await new FileMark(commits.marks, 'drafts', target.name).get()) !== undefined;
      if (isLeft || (canMark && context.comesAgain())) {
        this.#marked = MarkedDrafts.enter(target.name, commits, context.fail);
      }
    }
    if (!this.#marked) {
      const mark = new FileMark(commits.marks, 'file', target.name);
      if (await mark.get()) drafts.keepEarlierFiles({ isResumed: true });
      else if (context.comesAgain() && !context.isBehindAcks()) mark.set({});
      return;
    }
    await this.#marked.open(this.#drafter);
    const newest = isFirst && this.#marked.parts.at(-1);
    // The newest part has all the columns, which the encoders of a sink share.
    if (newest)
      await firstValueFrom(from(resumed(this.#newEncoder(true), newest)), { defaultValue: '' });
    if (placing === 'replace') return;
    this.#marked.releaseParts(() => ({ to: drafts.next().name, seriesSince: drafts.seriesSince }));
  }

  /** Part of a result must not take the place of a whole one, and what comes again need not be kept. */
  get #isToDiscard(): boolean {
    const { placing, options } = this.#drafts;
    return placing === 'replace' || (placing === 'series' && !options.append);
  }

  get #rollsByItself(): boolean {
    return this.#drafts.placing !== 'replace' && this.#context.isBehindAcks();
  }

  #choosePlacing(): void {
    try {
      if (!this.#context.isBehindAcks()) return;
      const { target } = this.#drafts;
      this.#drafts.keepEarlierFiles();
      const isLate = this.#file?.isOnly && this.#drafts.placing !== 'replace';
      if (!isLate || target instanceof PathLocation) return;
      const error = new OptionError(
        `${target.name} was about to be replaced when a source that acknowledges began, which ` +
          'would lose what earlier runs wrote. Set newFile or append.',
      );
      this.#inTurn(() => Promise.reject(error)).catch(() => undefined);
      throw error;
    } catch (error) {
      this.#context.fail(error);
      throw error;
    }
  }

  #isFull({ newRows, newBytes }: OpenFile<T>): boolean {
    const { rollRows } = this.#drafts.options;
    if (rollRows !== undefined) return newRows >= rollRows;
    return this.#rollsByItself && (newRows >= ROLL.rows || newBytes >= ROLL.bytes);
  }

  /** The source may wait for this file, so no later write can be relied on to report a failure. */
  #finishSoon(): void {
    const file = this.#file;
    const finish = async () => (this.#file === file ? this.#finish() : undefined);
    if (this.#marked) this.#commits?.cutNow();
    else if (!this.#isBroken) this.#inTurn(finish).catch(this.#context.fail);
  }

  async #begin(): Promise<OpenFile<T>> {
    await this.#meetCommits();
    await this.#drafts.review();
    const { target, placing, options } = this.#drafts;
    const isOnly = placing === 'replace';
    const isPart = isOnly && this.#marked !== undefined;
    const encoder = this.#newEncoder(isPart);
    const file: OpenFile<T> = {
      encoder,
      finished: new AsyncSubject(),
      isOnly,
      isStart: true,
      newRows: 0,
      newBytes: 0,
    };
    this.#file = file;
    const begunAt = wallTime();
    const copy = async (old: FileLocation, stamp?: string): Promise<void> => {
      file.over = stamp;
      if (!(await old.size?.())) return;
      const asItIs = encoder.finish ? [] : contentOf(old).chunks;
      for await (const bytes of asItIs) await this.#add(file, bytes);
      for await (const chunk of resumed(encoder, old)) await this.#add(file, chunk);
    };
    if (placing === 'append') await (this.#marked?.withNewest(copy) ?? copy(target));
    const rollMs = options.rollMs ?? (this.#rollsByItself || isPart ? ROLL.ms : undefined);
    if (rollMs === undefined) return file;
    const leastMs = WRITING_TO_COPYING * (wallTime() - begunAt);
    file.timer = after(Math.max(rollMs, leastMs), () => {
      this.#finishSoon();
    });
    return file;
  }

  async #add(file: OpenFile<T>, chunk: Chunk): Promise<void> {
    const [drafts, marked] = [this.#drafts, this.#marked];
    file.location ??= marked && file.isOnly ? drafts.target : drafts.next();
    const destiny = file.isOnly ? undefined : { over: file.over, seriesSince: drafts.seriesSince };
    file.draft ??= await (marked?.draft(file.location.name, destiny) ?? draftAt(file.location));
    if (chunk.length === 0) return;
    await file.draft.write(await storedForm(chunk, file.location));
    file.isStart = false;
  }

  async #finish({ isLast = false } = {}): Promise<void> {
    if (!this.#file) return;
    const { encoder, location, draft, timer, finished, newRows } = this.#file;
    timer?.unsubscribe();
    if (newRows === 0 && this.#drafts.placing === 'append') await draft?.discard();
    else if (location && draft) {
      // Even if it is empty, since gzip of nothing has bytes too.
      await draft.write(await storedForm((await encoder.finish?.()) ?? '', location));
      await (this.#marked ? draft.publish() : this.#drafts.publish(draft, location, isLast));
      this.#lastLocation = location;
    }
    this.#file = undefined;
    finished.next();
    finished.complete();
  }

  async #discard(): Promise<void> {
    const { draft, timer } = this.#file ?? {};
    this.#file = undefined;
    timer?.unsubscribe();
    await draft?.discard();
  }

  #inTurn(task: () => Promise<void>): Promise<void> {
    return (this.#lastTask = this.#lastTask.then(() => task().catch(this.#fail)));
  }

  readonly #fail = async (cause: unknown): Promise<never> => {
    const { target, placing } = this.#drafts;
    const { location, draft, timer, finished } = this.#file ?? {};
    const error = cannotWrite((placing === 'beside' && location ? location : target).name, cause);
    this.#isBroken = true;
    timer?.unsubscribe();
    finished?.error(error);
    // What a stream was given cannot be taken back.
    const isFreed = location === target && placing === 'replace';
    if (isFreed && !(target instanceof StreamLocation)) this.#drafts.isVacant = true;
    try {
      await draft?.discard();
    } catch {
      // The first error says more.
    }
    throw error;
  };
}
