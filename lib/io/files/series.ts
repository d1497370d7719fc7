import { AsyncSubject, lastValueFrom } from 'rxjs';
import { after, wallTime, type Timer } from '../../base/clock.js';
import { AbortError, OptionError } from '../../base/errors.js';
import { MOST_BYTES, Scale } from '../../base/size.js';
import { Outgrown, type Chunk, type FileEncoder } from '../codecs/codec.js';
import { contentOf, storedForm } from '../codecs/gzip.js';
import type { SinkContext } from '../connector/sink.js';
import { cannotWrite, FileError } from '../locations/file-error.js';
import type { FileDraft, FileLocation } from '../locations/location.js';
import { StreamLocation } from '../locations/stream.js';
import { draftAt, type Drafts } from './drafts.js';

/** A file that is being written. None of it can be read until it is finished. */
interface OpenFile<T> {
  readonly encoder: FileEncoder<T>;
  readonly finished: AsyncSubject<void>;
  /** These are set by the first write, so that records which do not fit leave no file. */
  location?: FileLocation;
  draft?: FileDraft;
  timer?: Timer;
  isStart: boolean;
  newRows: number;
  newBytes: number;
}

/** A file stays open this many times as long as its old rows took, so copying never prevails. */
const WRITING_TO_COPYING = 4;

/** A source holds each record until it is acknowledged, so behind one a file ends at any of these. */
const ROLL = { rows: 50_000, bytes: 4 * MOST_BYTES, ms: 10_000 };

const unfinished = (): Error => new AbortError('The file was not finished.');

/** The drafted files of one subscription, one after the other. After a failure it writes nothing more. */
export class Series<T> {
  readonly #drafts: Drafts;
  readonly #newEncoder: () => FileEncoder<T>;
  readonly #context: SinkContext;
  readonly #scale = new Scale();
  #file: OpenFile<T> | undefined;
  /** Stays rejected, since the rows of earlier writes went with the failed file. */
  #lastTask = Promise.resolve();
  #isBroken = false;

  constructor(drafts: Drafts, newEncoder: () => FileEncoder<T>, context: SinkContext) {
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
      if (this.#isFull(file)) await this.#finish();
    };
    await this.#inTurn(attempt);
    if (misfit) throw misfit.error;
  }

  /** Settles when the file that took the last rows is finished, or has failed. */
  readonly whenDurable = (): Promise<void> =>
    this.#file ? lastValueFrom(this.#file.finished) : this.#lastTask;

  /** The source waits for its acknowledgements. */
  readonly flush = (): void => {
    const { placing, target } = this.#drafts;
    if (!this.#file) return;
    if (placing !== 'replace') this.#finishSoon();
    else if (this.#context.isWaitedFor()) {
      const problem =
        'is finished only when the input ends, and the source waits for acknowledgements';
      const cure = 'Write to a path, and leave out append: false';
      this.#context.fail(new OptionError(`${target.name} ${problem}. ${cure}.`));
    }
  };

  async close(isComplete: boolean, hasRunFailed: boolean): Promise<void> {
    const drafts = this.#drafts;
    if (isComplete) {
      await drafts.discarding;
      this.#choosePlacing();
      if (drafts.isVacant) await this.write([]);
    } else if (this.#isBroken || drafts.target instanceof StreamLocation) {
      // A stream may be stuck, and an abort must not wait for it.
      this.#file?.finished.error(unfinished());
      return;
    } else if (hasRunFailed && this.#isToDiscard) {
      drafts.discarding = this.#inTurn(() => Promise.reject(unfinished())).catch(() => undefined);
      return drafts.discarding;
    }
    await this.#inTurn(() => this.#finish({ isLast: true }));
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
      if (!this.#file && this.#context.isBehindAcks()) this.#drafts.keepEarlierFiles();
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
    if (!this.#isBroken) this.#inTurn(finish).catch(this.#context.fail);
  }

  async #begin(): Promise<OpenFile<T>> {
    await this.#drafts.review();
    const { target, placing, options } = this.#drafts;
    const encoder = this.#newEncoder();
    const file: OpenFile<T> = {
      encoder,
      finished: new AsyncSubject(),
      isStart: true,
      newRows: 0,
      newBytes: 0,
    };
    this.#file = file;
    const begunAt = wallTime();
    if (placing === 'append' && (await target.size?.())) {
      const asItIs = encoder.finish ? [] : contentOf(target).chunks;
      for await (const bytes of asItIs) await this.#add(file, bytes);
      const resumed = encoder.resume?.({ ...contentOf(target), wasCut: false });
      if (resumed) for await (const chunk of resumed) await this.#add(file, chunk);
    }
    const rollMs = options.rollMs ?? (this.#rollsByItself ? ROLL.ms : undefined);
    if (rollMs === undefined) return file;
    const leastMs = WRITING_TO_COPYING * (wallTime() - begunAt);
    file.timer = after(Math.max(rollMs, leastMs), () => {
      this.#finishSoon();
    });
    return file;
  }

  async #add(file: OpenFile<T>, chunk: Chunk): Promise<void> {
    file.location ??= this.#drafts.next();
    file.draft ??= await draftAt(file.location);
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
      await this.#drafts.publish(draft, location, isLast);
    }
    this.#file = undefined;
    finished.next();
    finished.complete();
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
