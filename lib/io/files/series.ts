import { AsyncSubject, lastValueFrom } from 'rxjs';
import { after, wallTime, type Timer } from '../../base/clock.js';
import { AbortError } from '../../base/errors.js';
import { Outgrown, type Chunk, type FileEncoder } from '../codecs/codec.js';
import { contentOf, storedForm } from '../codecs/gzip.js';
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
}

/** A file stays open this many times as long as its old rows took, so copying never prevails. */
const WRITING_TO_COPYING = 4;

const unfinished = (): Error => new AbortError('The file was not finished.');

/** The drafted files of one subscription, one after the other. After a failure it writes nothing more. */
export class Series<T> {
  readonly #drafts: Drafts;
  readonly #newEncoder: () => FileEncoder<T>;
  #file: OpenFile<T> | undefined;
  /** Stays rejected, since the rows of earlier writes went with the failed file. */
  #lastTask = Promise.resolve();
  #isBroken = false;

  constructor(drafts: Drafts, newEncoder: () => FileEncoder<T>) {
    this.#drafts = drafts;
    this.#newEncoder = newEncoder;
  }

  /** A batch is never split between files, so one promise covers it. */
  async write(records: readonly T[]): Promise<void> {
    const { rollRows = Infinity } = this.#drafts.options;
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
      if ((file.newRows += records.length) >= rollRows) await this.#finish();
    };
    await this.#inTurn(attempt);
    if (misfit) throw misfit.error;
  }

  /** Settles when the file that took the last rows is finished, or has failed. */
  readonly whenDurable = (): Promise<void> =>
    this.#file ? lastValueFrom(this.#file.finished) : this.#lastTask;

  async close(isComplete: boolean, hasRunFailed: boolean): Promise<void> {
    const drafts = this.#drafts;
    if (isComplete) {
      await drafts.discarding;
      if (drafts.isVacant) await this.write([]);
    } else if (this.#isBroken || drafts.target instanceof StreamLocation) {
      // A stream may be stuck, and an abort must not wait for it.
      this.#file?.finished.error(unfinished());
      return;
    } else if (hasRunFailed && drafts.placing === 'replace') {
      // Part of a result must not take the place of a whole one.
      drafts.discarding = this.#inTurn(() => Promise.reject(unfinished())).catch(() => undefined);
      return drafts.discarding;
    }
    await this.#inTurn(() => this.#finish());
  }

  async #begin(): Promise<OpenFile<T>> {
    const { target, placing, options } = this.#drafts;
    const encoder = this.#newEncoder();
    const file: OpenFile<T> = { encoder, finished: new AsyncSubject(), isStart: true, newRows: 0 };
    this.#file = file;
    const begunAt = wallTime();
    if (placing === 'append' && (await target.size?.())) {
      const asItIs = encoder.finish ? [] : contentOf(target).chunks;
      for await (const bytes of asItIs) await this.#add(file, bytes);
      const resumed = encoder.resume?.(contentOf(target));
      if (resumed) for await (const chunk of resumed) await this.#add(file, chunk);
    }
    if (options.rollMs === undefined) return file;
    const leastMs = WRITING_TO_COPYING * (wallTime() - begunAt);
    file.timer = after(Math.max(options.rollMs, leastMs), () => {
      // The next write, or the end of the run, reports a failure.
      this.#inTurn(() => this.#finish()).catch(() => undefined);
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

  async #finish(): Promise<void> {
    if (!this.#file) return;
    const { encoder, location, draft, timer, finished, newRows } = this.#file;
    timer?.unsubscribe();
    if (newRows === 0 && this.#drafts.placing === 'append') await draft?.discard();
    else if (location && draft) {
      // Even if it is empty, since gzip of nothing has bytes too.
      await draft.write(await storedForm((await encoder.finish?.()) ?? '', location));
      await draft.publish();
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
    const error = cannotWrite((location ?? target).name, cause);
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
