import type { SinkContext } from '../connector/sink.js';
import { cannotWrite } from '../locations/file-error.js';
import type { FileLocation } from '../locations/location.js';
import { PathLocation, statOf } from '../locations/path.js';
import { StreamLocation } from '../locations/stream.js';
import type { Appender, Appending } from './appender.js';
import { MarkedFile, type Extent } from './marked-file.js';
import { FileMark } from './marked-target.js';
import { bringBack, dropAside, setAside } from './set-aside.js';
import { Syncer } from './syncer.js';

/** One subscription's writes to a file that grows. They share the appender, so none wipes the file. */
export class Growing<T> {
  #isEmpty = true;
  #marked: MarkedFile | undefined;
  /** Set while the file may have content aside. */
  #asidePath: string | undefined;
  #lastWrite: Promise<unknown> = Promise.resolve();
  /** Holds back acknowledgements until their records are synced to a disk, or have left a compressor. */
  readonly whenDurable: (() => Promise<void>) | undefined;
  readonly #syncer: Syncer | undefined;

  constructor(
    private readonly appender: Appender<T>,
    private readonly location: FileLocation,
    private readonly append: boolean | undefined,
    private readonly context: SinkContext,
  ) {
    const secure = (action: () => Promise<void>) => async () => {
      // A commit syncs a marked file.
      if (this.#marked || !context.isBehindAcks()) return;
      await action().catch((cause: unknown) => {
        const error = cannotWrite(location.name, cause);
        context.fail(error);
        throw error;
      });
    };
    if (location instanceof StreamLocation && location.flush)
      this.whenDurable = secure(location.flush);
    if (!(location instanceof PathLocation)) return;
    if (append === undefined) this.#asidePath = location.name;
    // With `false`, the next run wipes the file anyway.
    if (append === false) return;
    const syncer = (this.#syncer = new Syncer(location.name));
    this.whenDurable = secure(() => syncer.sync());
  }

  write(records: readonly T[]): Promise<void> {
    const writing = this.#write(records);
    this.#lastWrite = writing.catch(() => undefined);
    return writing;
  }

  async close(isComplete: boolean, hasRunFailed: boolean): Promise<void> {
    const { context } = this;
    try {
      // An empty input is a result too, and must not leave an earlier one in its place.
      if (isComplete && this.#isEmpty) await this.write([]);
    } finally {
      // This waits for a write that is under way, and a stream may never finish one.
      if (!(this.location instanceof StreamLocation)) {
        await this.#lastWrite;
        await this.#syncer?.last.catch(() => undefined);
        await this.appender
          .close()
          .finally(() =>
            this.#marked?.leave({ keepsMark: !this.append && !context.isBehindAcks() }),
          );
      }
    }
    if (this.#marked) await context.commits()?.settle();
    if (context.isBehindAcks()) await this.#bringBack();
    else if (this.#asidePath && !hasRunFailed && !this.#isEmpty) await dropAside(this.#asidePath);
  }

  async #write(records: readonly T[]): Promise<void> {
    const { appender, context, location } = this;
    const path = this.#asidePath;
    if (path && context.isBehindAcks()) await this.#bringBack();
    const append = this.append ?? context.isBehindAcks();
    const isLookedUp = !this.#marked && !(location instanceof StreamLocation);
    const commits = isLookedUp ? context.commits({ evenIfNotLast: true }) : undefined;
    const isResumed = commits !== undefined && (await this.#meet(commits));
    const appending: Appending = {
      append: append || isResumed,
      isStart: !this.append && !isResumed,
      warn: context.warn,
      beforeReplacing: path && records.length > 0 ? () => setAside(path) : undefined,
    };
    await (this.#marked?.write(appender, records, appending) ?? appender.write(records, appending));
    this.#isEmpty = false;
  }

  /** Says whether an unfinished run has begun the file. */
  async #meet(commits: NonNullable<ReturnType<SinkContext['commits']>>): Promise<boolean> {
    const { context, location } = this;
    const mark = new FileMark<Extent>(commits.marks, 'file', location.name);
    const isBegun = (await mark.get()) !== undefined;
    if (!isBegun && !context.comesAgain()) return false;
    if (commits.isLast && (await isPlainFile(location))) {
      this.#marked = MarkedFile.enter(location.name, commits, context.fail);
      return false;
    }
    if (!this.append && !context.isBehindAcks()) mark.set({});
    return isBegun;
  }

  async #bringBack(): Promise<void> {
    const path = this.#asidePath;
    if (!path) return;
    this.#asidePath = undefined;
    const name = await bringBack(path).catch((error: unknown) => {
      throw cannotWrite(path, error);
    });
    if (!name) return;
    this.context.warn(
      `${path} was replaced before a source that acknowledges began. What it held is now in ` +
        `${name}. Set append: true to keep all in one file.`,
    );
  }
}

/** A pipe or a device cannot be cut back. */
async function isPlainFile(location: FileLocation): Promise<boolean> {
  if (!(location instanceof PathLocation)) return false;
  return (await statOf(location.name))?.isFile() ?? true;
}
