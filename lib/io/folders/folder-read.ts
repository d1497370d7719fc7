import { sleep } from '../../base/clock.js';
import { optionName } from '../../base/description.js';
import { Bookmark, RowsChanged } from '../files/bookmark.js';
import { FileRows, type Format } from '../files/file-rows.js';
import type { SourceContext } from '../connector/source.js';
import { FileError } from '../locations/file-error.js';
import type { FileLocation, ListedFile } from '../locations/location.js';
import { notePathOf } from '../locations/write-note.js';
import type { Entry } from './finished.js';
import { fileOf, GlobLocation, identityOf } from './glob-location.js';
import { endsWithinLine, type Found, type Lookout } from './lookout.js';
import type { FolderSettings } from './options.js';
import type { FileDelivery, Progress } from './progress.js';

/** What a format may use while it reads a file. */
export interface FileUse {
  readonly context: SourceContext;
  /** Fires when the source closes. */
  readonly signal: AbortSignal;
  /** The next files that will be read, for a format that fetches ahead. */
  readonly upcoming: (count: number) => readonly ListedFile[];
  /** For a format that does not read the bytes in order. */
  readonly onProgress: ((share: number) => void) | undefined;
}

/** Chooses how a file is read, or throws. It does no I/O, and what it gives may go unused. */
export type FormatOf = (file: ListedFile, use: FileUse) => Format;

interface Parts {
  readonly location: FileLocation;
  readonly settings: FolderSettings;
  readonly formatOf: FormatOf;
  readonly context: SourceContext;
  readonly signal: AbortSignal;
  readonly lookout: Lookout;
  /** Missing if nothing needs to know what is finished. */
  readonly progress: Progress | undefined;
}

/** One subscription's read of many files, one after the other. */
export class FolderRead {
  #rows: FileRows | undefined;
  /** The files that a sink has open, which the log has named. */
  #held = new Set<string>();
  /** A file that cannot be read now can be left for later. */
  readonly #goesOn: boolean;

  constructor(private readonly parts: Parts) {
    this.#goesOn = parts.settings.follow || parts.settings.checkpoint !== undefined;
  }

  get closing(): Promise<void> | undefined {
    return this.#rows?.closing;
  }

  async *deliveries(): AsyncGenerator<FileDelivery> {
    const { settings, signal, location } = this.parts;
    for (;;) {
      const found = await this.#look();
      if (found.length === 0 && !this.#goesOn) {
        throw new FileError(location.name, undefined, 'no file matches it.');
      }
      yield* this.#forgetGone(found);
      const due = found.filter((file) => !this.#isFinished(file));
      const whole = await (settings.follow ? this.#wholeNow(due) : this.#wholeSoon(due));
      yield* this.#readAll(whole);
      if (!this.#goesOn) await this.#refuseGrown(whole);
      if (!settings.follow) return;
      if (whole.length > 0) yield { records: [], endsBatch: () => true };
      await sleep(settings.pollMs, signal);
    }
  }

  /** A file that is renamed during a listing may be in it under neither name, and would be forgotten. */
  async #look(): Promise<Found[]> {
    const { lookout, progress } = this.parts;
    const found = await lookout.look();
    const known = found.filter(({ key }) => progress?.entries.has(key));
    return known.length < (progress?.entries.size ?? 0) ? lookout.look() : found;
  }

  #isFinished({ key, version }: Found): boolean {
    const [known, , isWhole] = this.parts.progress?.entries.get(key) ?? [];
    return isWhole === true && known === version;
  }

  /** A renamed file keeps its position. Its version is left incomplete, so that its rows are checked. */
  *#forgetGone(found: readonly Found[]): Generator<FileDelivery> {
    const { progress, location } = this.parts;
    if (!progress) return;
    const versions = new Map(found.map(({ key, version }) => [key, version]));
    const changes = new Map<string, Entry | undefined>();
    const left = new Map<string, { key: string; position: string }>();
    for (const [key, [version, position]] of progress.entries) {
      const now = versions.get(key);
      if (now === undefined) changes.set(key, undefined);
      if (location instanceof GlobLocation && now !== version) {
        left.set(fileOf(version), { key, position });
      }
    }
    for (const { key, version } of left.size > 0 ? found : []) {
      const old = left.get(fileOf(version));
      // A second link to a file is no move.
      if (!old || fileOf(versions.get(old.key) ?? '') === fileOf(version)) continue;
      if (!changes.has(old.key)) changes.set(old.key, undefined);
      changes.set(key, [`${identityOf(version)}:`, old.position, false]);
    }
    if (changes.size > 0) yield progress.deliver([], () => changes);
  }

  async #wholeNow(due: readonly Found[]): Promise<Found[]> {
    const whole: Found[] = [];
    const held = new Set<string>();
    // An empty file has nothing to give yet.
    for (const file of due.filter(({ size, quietMs }) => size > 0 || quietMs === undefined)) {
      const waitMs = await this.parts.lookout.waitFor(file);
      if (waitMs === 0) whole.push(file);
      if (waitMs < Infinity) continue;
      if (!this.#held.has(file.key)) this.parts.context.log.info(busy(file, waitMs).message);
      held.add(file.key);
    }
    this.#held = held;
    return whole;
  }

  /** It waits before the first record, so that a refusal leaves nothing half done. */
  async #wholeSoon(first: readonly Found[]): Promise<Found[]> {
    const { lookout, settings, signal, context } = this.parts;
    const keys = new Set(first.map(({ key }) => key));
    let due = first;
    for (let leftMs = settings.settleMs + settings.waitMs; ;) {
      const waits = new Map<Found, number>();
      for (const file of due) waits.set(file, await lookout.waitFor(file));
      const longest = [...waits.values()].reduce((most, one) => Math.max(most, one), 0);
      if (longest === 0 || leftMs < 0) {
        for (const [file, waitMs] of waits) {
          if (waitMs === 0) continue;
          if (!this.#goesOn) throw busy(file, waitMs);
          context.log.warn(`${busy(file, waitMs).message} It is left for the next run.`);
        }
        return due.filter((file) => waits.get(file) === 0);
      }
      const pauseMs = Math.ceil(longest < Infinity ? longest : settings.pollMs);
      leftMs -= pauseMs;
      await sleep(pauseMs + 1, signal);
      due = (await lookout.look()).filter((file) => keys.has(file.key) && !this.#isFinished(file));
    }
  }

  async *#readAll(files: readonly Found[]): AsyncGenerator<FileDelivery> {
    const { formatOf, context, signal, settings } = this.parts;
    const total = files.reduce((sum, { size }) => sum + size, 0);
    const tell = settings.follow || total === 0 ? undefined : settings.onProgress;
    const useOf = (at: number, bytesBefore: number, size: number): FileUse => ({
      context,
      signal,
      upcoming: (count) => files.slice(at + 1, at + 1 + count),
      onProgress:
        tell &&
        ((share) => {
          tell((bytesBefore + share * size) / total);
        }),
    });
    // A file of no known format is refused before the first record.
    for (const [at, file] of files.entries()) formatOf(file, useOf(at, 0, 0));
    let bytes = 0;
    for (const [at, file] of files.entries()) {
      const use = useOf(at, bytes, file.size);
      bytes += file.size;
      try {
        yield* this.#readOne(file, use);
      } catch (error) {
        if (!(await this.#isLeftForLater(file))) throw error;
      }
    }
  }

  /** No later run would read the rest of a file whose writer had only paused. */
  async #refuseGrown(files: readonly Found[]): Promise<void> {
    for (const file of files) {
      const { location, size, quietMs } = file;
      if (quietMs === undefined || ((await location.size?.()) ?? 0) <= size) continue;
      // A sink of this run may add to it.
      if ((await this.parts.lookout.waitFor(file)) === Infinity) continue;
      const cure = `Read it again, and if its writer pauses, raise ${optionName(this.parts.settings, 'settleMs')}.`;
      throw new FileError(location.name, undefined, `it has grown since it was read. ${cure}`);
    }
  }

  /** After a read has failed: whether that is since the file has changed or gone. */
  async #isLeftForLater({ key, version, location }: Found): Promise<boolean> {
    const { lookout, context } = this.parts;
    if (!this.#goesOn || context.hasStopped()) return false;
    const now = (await lookout.look()).find((file) => file.key === key);
    if (now?.version === version) return false;
    const fate = now ? 'has changed, and is read once it is whole' : 'has gone';
    context.log.warn(`${location.name} was not read to its end. It ${fate}.`);
    return true;
  }

  async *#readOne(file: Found, use: FileUse): AsyncGenerator<FileDelivery> {
    const { name } = file.location;
    const [version, position] = this.parts.progress?.entries.get(file.key) ?? [];
    for (let starts = position?.split(' ') ?? []; ;) {
      try {
        yield* this.#readFrom(starts, file, use);
        return;
      } catch (error) {
        if (!(error instanceof RowsChanged) || !this.#goesOn) throw error;
      }
      if (version === file.version) {
        const problem =
          'its first rows were read with other options. Change those back, or delete the checkpoint.';
        throw new FileError(name, undefined, problem);
      }
      starts = starts.slice(1);
      const from = starts.length > 0 ? 'its last row, which had no line end' : 'its start';
      this.parts.context.log.warn(`${name} has changed, so it is read from ${from}.`);
    }
  }

  /** A file that ends within a line gets a second position, before its last row, which may be unfinished. */
  async *#readFrom(
    [start, earlier]: readonly string[],
    file: Found,
    use: FileUse,
  ): AsyncGenerator<FileDelivery> {
    const { progress, context, signal, settings, formatOf } = this.parts;
    const { key, version, location } = file;
    const closer = new AbortController();
    const close = (): void => {
      closer.abort();
    };
    signal.throwIfAborted();
    signal.addEventListener('abort', close);
    const options = { onError: settings.onError, onProgress: use.onProgress, isOneOfMany: true };
    const rows = (this.#rows = new FileRows(location, context, options, closer.signal));
    try {
      const bookmark = progress && new Bookmark(location.name, start);
      let [end, beforeEnd] = [start, earlier];
      for await (const { records, positionAt } of rows.deliveries(formatOf(file, use), bookmark)) {
        if (!progress || !positionAt) yield { records };
        else {
          const { length } = records;
          for (const position of [positionAt(Math.max(length - 1, 0)), positionAt(length)])
            if (position !== end) [end, beforeEnd] = [position, end];
          yield progress.deliver(records, (count = length) => [
            [key, [version, positionAt(count), false]],
          ]);
        }
      }
      // A source that has stopped leaves the loop early.
      if (!progress || end === undefined || context.hasStopped()) return;
      const isOpen = beforeEnd && file.quietMs !== undefined && (await endsWithinLine(file));
      const entry: Entry = [version, isOpen ? `${end} ${beforeEnd as string}` : end, true];
      yield progress.deliver([], () => [[key, entry]]);
    } finally {
      signal.removeEventListener('abort', close);
      close();
      await rows.closing;
    }
  }
}

function busy({ location: { name } }: Found, waitMs: number): FileError {
  const problem =
    waitMs < Infinity
      ? 'it is still being written. Read it once that is over, or set a longer wait.'
      : `a sink has it open, or was killed. If no run will finish it, delete ${notePathOf(name)}.`;
  return new FileError(name, undefined, problem);
}
