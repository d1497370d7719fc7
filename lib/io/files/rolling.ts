import { wallTime } from '../../base/clock.js';
import { MOST_BYTES, Scale } from '../../base/size.js';
import { Outgrown, resumed, type Chunk, type FileEncoder } from '../codecs/codec.js';
import { contentOf } from '../codecs/gzip.js';
import type { SinkContext } from '../connector/sink.js';
import { FileError } from '../locations/file-error.js';
import type { FileLocation } from '../locations/location.js';
import type { Drafts } from './drafts.js';
import { inParallel } from './in-parallel.js';
import { OpenFile } from './open-file.js';
import { OpenFiles } from './open-files.js';
import type { SeriesCommits } from './series-commits.js';

/** A file stays open this many times as long as its old rows took, so copying never prevails. */
const WRITING_TO_COPYING = 4;

/** A source holds each record until it is acknowledged, so behind one the files end at any of these. */
const ROLL = { rows: 50_000, bytes: 4 * MOST_BYTES, ms: 10_000 };

/** What a finished file counts for while it waits, so that no commit has more than a few thousand. */
const BYTES_IN_COMMIT = 4096;

/** Why an encoder took none of some records. */
export interface Misfit {
  readonly error: unknown;
}

/** Begins, fills and finishes the files of one subscription. One call runs at a time. */
export class Rolling<T> {
  readonly files = new OpenFiles<T>();
  lastFinished: FileLocation | undefined;
  /** The file that a failure is about. */
  current: OpenFile<T> | undefined;
  readonly #scale = new Scale();

  constructor(
    private readonly drafts: Drafts,
    private readonly context: SinkContext,
    private readonly inCommits: SeriesCommits<T>,
    private readonly newEncoder: (isPart: boolean) => FileEncoder<T>,
    private readonly whenDue: () => void,
  ) {}

  /** Records are never split between files. Gives the file that has them. */
  async add(folder: string, records: readonly T[]): Promise<OpenFile<T> | Misfit> {
    const { files, drafts } = this;
    // It was begun as the only file, before a source that acknowledges was seen.
    if (files.in(folder)?.isOnly && drafts.placing !== 'replace') await this.finishAll();
    const file = (this.current = files.in(folder) ?? (await this.#begin(folder)));
    let chunk: Chunk;
    try {
      chunk = await file.encoder.encode(records, file.isStart);
    } catch (error) {
      if (error instanceof FileError) throw error;
      if (error instanceof Outgrown)
        return this.#finish(file).then(() => this.add(folder, records));
      if (folder !== '' && !file.placed) files.remove(file);
      return { error };
    }
    let weight = 0;
    for (const record of records) weight += this.#scale.weigh(record);
    await file.add(chunk, records.length, weight);
    files.count(file, records.length, weight);
    if (await this.#isFull(file)) await this.#finishEarly(file);
    while (files.holdTooMuch) await files.makeRoom((one) => this.#finishEarly(one));
    return file;
  }

  /** Call it after each batch. */
  async rollIfDue(): Promise<void> {
    const { rollRows, rollBytes } = this.drafts.options;
    const { rows, weight } = this.files;
    if ((rollRows ?? rollBytes) !== undefined || !this.#rollsByItself) return;
    if (rows < ROLL.rows && weight < ROLL.bytes) return;
    await this.finishAll();
    if (this.inCommits.marked) this.inCommits.commits?.cutNow();
  }

  /** `isLast` says that the sink writes no more after them. */
  finishAll({ isLast = false } = {}): Promise<void> {
    return inParallel(this.files.all, (file) => this.#finish(file, isLast));
  }

  /** Those who wait for the files get `error`. */
  async discardAll(error: unknown): Promise<void> {
    const { all } = this.files;
    for (const file of all) {
      this.files.remove(file);
      file.fail(error);
    }
    await inParallel(all, async ({ placed }) => await placed?.draft.discard());
  }

  get #rollsByItself(): boolean {
    return this.drafts.placing !== 'replace' && this.context.isBehindAcks();
  }

  async #isFull(file: OpenFile<T>): Promise<boolean> {
    const { rollRows = Infinity, rollBytes } = this.drafts.options;
    return file.rows >= rollRows || (rollBytes !== undefined && file.hasReached(rollBytes));
  }

  async #begin(folder: string): Promise<OpenFile<T>> {
    const { drafts, inCommits, files } = this;
    // Neither can change while another partition's file is open.
    if (files.isEmpty) {
      await drafts.prepare();
      await inCommits.refuseRepeat(folder);
      await inCommits.meet();
      await drafts.review();
    }
    const isOnly = drafts.placing === 'replace';
    const { encoder, isStart } =
      isOnly && inCommits.marked
        ? inCommits.nextPart()
        : { encoder: this.newEncoder(false), isStart: true };
    const file = (this.current = new OpenFile(encoder, folder, isOnly, inCommits));
    file.isStart = isStart;
    files.add(file);
    const begunAt = wallTime();
    if (drafts.placing === 'append')
      await inCommits.withNewest((old, stamp) => copy(old, file, stamp));
    const { rollMs = this.#rollsByItself || inCommits.marked ? ROLL.ms : undefined } =
      drafts.options;
    if (rollMs !== undefined)
      files.time(Math.max(rollMs, WRITING_TO_COPYING * (wallTime() - begunAt)), this.whenDue);
    return file;
  }

  /** A cut finishes every file, so one partition's file asks for none until enough has gathered. */
  async #finishEarly(file: OpenFile<T>): Promise<void> {
    await this.#finish(file);
    const commits = this.inCommits.marked && this.inCommits.commits;
    if (file.folder === '') commits?.cutNow();
    else commits?.grow(BYTES_IN_COMMIT + (this.context.isBehindAcks() ? file.weight : 0));
  }

  async #finish(file: OpenFile<T>, isLast = false): Promise<void> {
    const { drafts } = this;
    const { placed, rows } = file;
    try {
      if (rows === 0 && drafts.placing === 'append') await placed?.draft.discard();
      else if (placed) {
        const { draft, location } = placed;
        await file.end(placed);
        await (this.inCommits.marked ? draft.publish() : drafts.publish(draft, location, isLast));
        this.lastFinished = location;
      }
    } catch (error) {
      this.current = file;
      throw error;
    }
    this.files.remove(file);
    file.succeed();
  }
}

/** Begins a file with the rows of the one that it will replace. */
async function copy<T>(old: FileLocation, file: OpenFile<T>, stamp?: string): Promise<void> {
  file.over = stamp;
  if (!(await old.size?.())) return;
  const asItIs = file.encoder.finish ? [] : contentOf(old).chunks;
  for await (const bytes of asItIs) await file.add(bytes);
  for await (const chunk of resumed(file.encoder, contentOf(old))) await file.add(chunk);
}
