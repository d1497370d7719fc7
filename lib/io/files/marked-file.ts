import { createHash, type Hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { truncate } from 'node:fs/promises';
import { dirname } from 'node:path';
import { PathLocation, syncToDisk } from '../locations/path.js';
import { removeNote, wasAddedTo } from '../locations/write-note.js';
import type { Appender, Appending } from './appender.js';
import { FileMark, MarkedTarget } from './marked-target.js';

/** So much of what a file held before a run is checked too, with all that the run has added. */
const OLD_BYTES = 4096;

/** A file's mark in the store. That of a sink which is not last is empty, and only says that the file is begun. */
export interface Extent {
  readonly writer?: string;
  /** What the commits cover, and the SHA-256 of that from the byte `from` on. */
  readonly length?: number;
  readonly from?: number;
  readonly digest?: string;
  /** Its writer may have added more. */
  readonly isOpen?: boolean;
  /** Nothing is committed yet, and what the file holds is to be replaced. */
  readonly replaces?: boolean;
}

interface Progress {
  readonly from: number;
  readonly hash: Hash;
  /** As of the last cut, and now. */
  length: number;
  end: number;
  replaces: boolean;
}

/** A growing file that holds each record once. Each commit stores its length, and it is cut back to that. */
export class MarkedFile extends MarkedTarget {
  readonly #mark = new FileMark<Extent>(this.commits.marks, 'file', this.path);
  readonly #location = new PathLocation(this.path);
  readonly #appenders = new Set<Appender<never>>();
  #progress: Progress | undefined;
  /** The store has it as open. */
  #isOpen = false;
  #hasWritten = false;
  #isMarkKept = true;

  get hasWork(): boolean {
    const progress = this.#progress;
    return progress !== undefined && (progress.end > progress.length || this.writers === 0);
  }

  write<T>(appender: Appender<T>, records: readonly T[], appending: Appending): Promise<void> {
    return this.inTurn(async () => {
      this.#appenders.add(appender);
      const progress = (this.#progress ??= await this.#begin(appender, appending).catch(
        this.blame,
      ));
      const append = !progress.replaces || progress.end > 0;
      const before = appender.written;
      await appender.write(records, { ...appending, append, isMarked: true });
      progress.end += appender.written - before;
      this.#hasWritten = true;
      this.commits.grow(0);
    });
  }

  /** Unless it `keepsMark`, the next run takes the file as it finds it. */
  async leave({ keepsMark }: { readonly keepsMark: boolean }): Promise<void> {
    await this.inTurn(() => Promise.resolve());
    this.#isMarkKept = keepsMark;
    this.writers--;
    this.leaveIfUnused();
  }

  prepare(): Promise<undefined> {
    return this.inTurn(async () => {
      const progress = this.#progress;
      if (!progress || !this.hasWork) return undefined;
      const isOpen = this.writers > 0;
      if (this.#hasWritten) await this.#secure(progress).catch(this.blame);
      this.#mark.set(isOpen || this.#isMarkKept ? this.#extentOf(progress, isOpen) : undefined);
      if (!isOpen) this.#progress = undefined;
      return undefined;
    });
  }

  committed(): Promise<void> {
    return this.inTurn(async () => {
      if (this.#progress || !this.#isOpen) return;
      this.#isOpen = false;
      await removeNote(this.path);
    });
  }

  protected goBack(): Promise<void> {
    return this.inTurn(async () => {
      if (!this.#isOpen) return;
      this.#progress = undefined;
      const mark = await this.#mark.get();
      this.checkOwner(mark);
      if (!mark?.replaces) await this.#restore(mark);
      else if (this.#hasWritten) await this.#cutTo(0);
      await removeNote(this.path);
      const isKept = this.writers > 0 || this.#isMarkKept;
      await this.#mark.setNow(mark && isKept ? { ...mark, isOpen: false } : undefined);
      this.#isOpen = false;
    }).catch(this.blame);
  }

  async #begin<T>(appender: Appender<T>, appending: Appending): Promise<Progress> {
    const mark = await this.#mark.get();
    let progress = mark?.replaces ? undefined : await this.#restore(mark);
    const isResumed = mark !== undefined && !mark.replaces;
    const append = isResumed || (!mark && (appending.append || appender.hasOpened));
    await appender.forget();
    if (append) await appender.mend(appending);
    const length = append ? await this.#location.size() : 0;
    if (progress?.length !== length) {
      const from = Math.max(0, length - OLD_BYTES);
      progress = { ...(await this.#hashed(from, length)), replaces: !append };
    }
    if (length > 0) await syncToDisk(this.path);
    await this.#mark.setNow(this.#extentOf(progress, true));
    this.#isOpen = true;
    this.#hasWritten = false;
    return progress;
  }

  async #restore(mark: Extent | undefined): Promise<Progress | undefined> {
    if (mark?.length === undefined) return undefined;
    const { from = 0, length, digest, isOpen } = mark;
    const size = await this.#location.size();
    const progress = size < length ? undefined : await this.#hashed(from, length);
    const isAddedTo = size > length && (!isOpen || (await wasAddedTo(this.path)));
    if (!progress || digestOf(progress) !== digest || isAddedTo) {
      const how = !progress ? 'shortened or removed' : isAddedTo ? 'added to' : 'changed';
      this.refuseChanged(
        `it has been ${how} since an unfinished run committed ${length} bytes of it`,
      );
    }
    if (size > length) await this.#cutTo(length);
    return progress;
  }

  async #cutTo(length: number): Promise<void> {
    for (const appender of this.#appenders) await appender.forget();
    await truncate(this.path, length);
    await removeNote(this.path);
  }

  /** Makes what was written outlast a power cut, before a commit says that it is there. */
  async #secure(progress: Progress): Promise<void> {
    const { hash, length, end } = progress;
    if ((await this.#location.size()) !== end) {
      this.refuseChanged('somebody else has changed it during the run');
    }
    await Promise.all([
      this.#feed(hash, length, end),
      syncToDisk(this.path),
      length === 0 && syncToDisk(dirname(this.path), { isFolder: true }),
    ]);
    progress.length = end;
    progress.replaces = false;
  }

  async #hashed(from: number, length: number): Promise<Progress> {
    const hash = createHash('sha256');
    await this.#feed(hash, from, length);
    return { from, hash, length, end: length, replaces: false };
  }

  async #feed(hash: Hash, start: number, end: number): Promise<void> {
    if (start === end) return;
    const chunks = createReadStream(this.path, { start, end: end - 1, highWaterMark: 2 ** 20 });
    for await (const bytes of chunks) hash.update(bytes as Buffer);
  }

  #extentOf(progress: Progress, isOpen: boolean): Extent {
    const { from, length, replaces } = progress;
    return { writer: this.writer, from, length, digest: digestOf(progress), isOpen, replaces };
  }
}

const digestOf = ({ hash }: Progress): string => hash.copy().digest('base64url');
