import { AsyncSubject, lastValueFrom } from 'rxjs';
import { after, wallTime, type Timer } from '../../base/clock.js';
import { AbortError } from '../../base/errors.js';
import type { Chunk, FileEncoder } from '../codecs/codec.js';
import { contentOf } from '../codecs/gzip.js';
import { cannotRead, FileError } from '../locations/file-error.js';
import type { Drafts, OpenDraft } from './drafts.js';

export interface Rolling {
  readonly rollRows?: number;
  readonly rollMs?: number;
}

/** A file that is being written. None of it can be read until it is finished. */
interface OpenFile<T> {
  readonly encoder: FileEncoder<T>;
  readonly finished: AsyncSubject<void>;
  /** Made by the first write, so that records which do not fit leave no file. */
  draft?: OpenDraft;
  timer?: Timer;
  isStart: boolean;
  newRows: number;
}

/** A file stays open this many times as long as its old rows took, so copying never prevails. */
const WRITING_TO_COPYING = 4;

const unfinished = (): Error => new AbortError('The file was not finished.');

/** The drafted files of one subscription, one after the other. After a failure it writes nothing more. */
export class Series<T> {
  /** The rows of earlier writes went with the failed file, so no later write may succeed. */
  hasFailed = false;
  readonly #drafts: Drafts;
  readonly #newEncoder: () => FileEncoder<T>;
  readonly #rolling: Rolling;
  #file: OpenFile<T> | undefined;
  #lastTask = Promise.resolve();

  constructor(drafts: Drafts, newEncoder: () => FileEncoder<T>, rolling: Rolling) {
    this.#drafts = drafts;
    this.#newEncoder = newEncoder;
    this.#rolling = rolling;
  }

  /** A batch is never split between files, so one promise covers it. */
  async add(records: readonly T[]): Promise<void> {
    const { rollRows = Infinity } = this.#rolling;
    let misfit: { error: unknown } | undefined;
    await this.#inTurn(async () => {
      await this.#drafts.discarding;
      const file = this.#file ?? (await this.#begin());
      let chunk: Chunk;
      try {
        chunk = await file.encoder.encode(records, file.isStart);
      } catch (error) {
        if (error instanceof FileError) throw error;
        misfit = { error };
        return;
      }
      await this.#write(file, chunk);
      if ((file.newRows += records.length) >= rollRows) await this.#finishFile();
    });
    if (misfit) throw misfit.error;
  }

  /** Settles when the file that took the last rows is finished, or has failed. */
  whenDurable(): Promise<void> {
    return this.#file ? lastValueFrom(this.#file.finished) : this.#lastTask;
  }

  finishFile(): Promise<void> {
    return this.#inTurn(() => this.#finishFile());
  }

  /** Deletes the open file. None of its rows is acknowledged. */
  async discardFile(): Promise<void> {
    await this.#inTurn(() => Promise.reject(unfinished())).catch(() => undefined);
  }

  /** Gives the open file up, without waiting for a write. */
  abandon(): void {
    this.#file?.finished.error(unfinished());
  }

  async #begin(): Promise<OpenFile<T>> {
    const finished = new AsyncSubject<void>();
    const file: OpenFile<T> = { encoder: this.#newEncoder(), finished, isStart: true, newRows: 0 };
    this.#file = file;
    const begunAt = wallTime();
    if (this.#drafts.placing === 'append') await this.#copyOld(file);
    const { rollMs } = this.#rolling;
    if (rollMs === undefined) return file;
    // The next write, or the end of the run, reports a failure.
    const roll = () => void this.finishFile().catch(() => undefined);
    file.timer = after(Math.max(rollMs, WRITING_TO_COPYING * (wallTime() - begunAt)), roll);
    return file;
  }

  async #copyOld(file: OpenFile<T>): Promise<void> {
    const { target } = this.#drafts;
    try {
      if (!(await target.size?.())) return;
      const asItIs = file.encoder.finish ? [] : contentOf(target).chunks;
      for await (const bytes of asItIs) await this.#write(file, bytes);
      const resumed = file.encoder.resume?.(contentOf(target)) ?? [];
      for await (const chunk of resumed) await this.#write(file, chunk);
    } catch (error) {
      throw cannotRead(target.name, error);
    }
  }

  async #write(file: OpenFile<T>, chunk: Chunk): Promise<void> {
    file.draft ??= await this.#drafts.next();
    if (chunk.length === 0) return;
    await file.draft.write(chunk);
    file.isStart = false;
  }

  async #finishFile(): Promise<void> {
    if (!this.#file) return;
    const { encoder, draft, timer, finished, newRows } = this.#file;
    timer?.unsubscribe();
    if (newRows === 0 && this.#drafts.placing === 'append') await draft?.discard();
    else if (draft) {
      // Even if it is empty, since gzip of nothing has bytes too.
      await draft.write((await encoder.finish?.()) ?? '');
      await draft.publish();
    }
    this.#file = undefined;
    finished.next();
    finished.complete();
  }

  #inTurn(task: () => Promise<void>): Promise<void> {
    return (this.#lastTask = this.#lastTask.then(() => task().catch(this.#fail)));
  }

  readonly #fail = async (error: unknown): Promise<never> => {
    this.hasFailed = true;
    this.#file?.timer?.unsubscribe();
    this.#file?.finished.error(error);
    await this.#file?.draft?.discard().catch(() => undefined);
    throw error;
  };
}
