import { asyncScheduler, AsyncSubject, lastValueFrom, type Subscription } from 'rxjs';
import { wallTime } from '../../base/clock.js';
import { AbortError } from '../../base/errors.js';
import type { KeptRows } from '../codecs/parquet/kept-rows.js';
import { OpenFile } from '../codecs/parquet/open-file.js';
import type { Places } from '../codecs/parquet/places.js';
import type { Columns } from '../codecs/parquet/types.js';

export interface SeriesSettings {
  readonly rowGroupSize?: number;
  readonly rollRows?: number;
  readonly rollMs?: number;
  /** What each file begins with. */
  readonly keptRows?: () => Promise<KeptRows | undefined>;
}

/** A file stays open this many times as long as its old rows took, so copying never prevails. */
const WRITING_TO_COPYING = 4;

const unfinished = (): Error => new AbortError('The file was not finished.');

/** The files of one subscription, one after the other. After a failure it writes nothing more. */
export class Series {
  /** The rows of earlier writes went with the failed file, so no later write may succeed. */
  hasFailed = false;
  readonly #places: Places;
  readonly #settings: SeriesSettings;
  #file: OpenFile | undefined;
  #finished = new AsyncSubject<void>();
  #timer: Subscription | undefined;
  #lastTask = Promise.resolve();

  constructor(places: Places, settings: SeriesSettings) {
    this.#places = places;
    this.#settings = settings;
  }

  /** A batch is never split between files, so one promise covers it. */
  add(rows: readonly unknown[][], columns: Columns): Promise<void> {
    const { rollRows = Infinity } = this.#settings;
    return this.#inTurn(async () => {
      const file = this.#file ?? (await this.#begin(columns));
      await file.add(rows);
      if (file.rows >= rollRows) await this.#finishFile();
    });
  }

  /** Settles when the file that took the last rows is finished, or has failed. */
  whenDurable(): Promise<void> {
    return this.#file ? lastValueFrom(this.#finished) : this.#lastTask;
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
    this.#finished.error(unfinished());
  }

  async #begin(columns: Columns): Promise<OpenFile> {
    const { rowGroupSize = 10_000, rollMs, keptRows } = this.#settings;
    const file = (this.#file = await OpenFile.in(this.#places, columns, rowGroupSize));
    this.#finished = new AsyncSubject();
    const begunAt = wallTime();
    for await (const rows of (await keptRows?.())?.groups(columns) ?? []) await file.add(rows);
    const leastMs = keptRows ? WRITING_TO_COPYING * (wallTime() - begunAt) : 0;
    if (rollMs === undefined) return file;
    this.#timer = asyncScheduler.schedule(
      () => {
        // The next write, or the end of the run, reports a failure.
        this.finishFile().catch(() => undefined);
      },
      Math.max(rollMs, leastMs),
    );
    return file;
  }

  async #finishFile(): Promise<void> {
    this.#timer?.unsubscribe();
    await this.#file?.finish();
    this.#file = undefined;
    this.#finished.next();
    this.#finished.complete();
  }

  #inTurn(task: () => Promise<void>): Promise<void> {
    return (this.#lastTask = this.#lastTask.then(() => task().catch(this.#fail)));
  }

  readonly #fail = async (error: unknown): Promise<never> => {
    this.hasFailed = true;
    this.#timer?.unsubscribe();
    this.#finished.error(error);
    await this.#file?.discard().catch(() => undefined);
    throw error;
  };
}
