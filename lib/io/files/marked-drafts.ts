import { randomUUID } from 'node:crypto';
import type { FileDraft, FileLocation } from '../locations/location.js';
import type { Hidden, Staging } from '../locations/staging.js';
import { stagingOf } from './disk-staging.js';
import { inParallel } from './in-parallel.js';
import { FileMark, MarkedTarget } from './marked-target.js';
import { addToSeries } from './path-series.js';

/** Where a hidden file goes once it is committed. */
export interface Destiny {
  readonly to: string;
  /** The stamp of the file that it takes the place of, whose rows it has too. */
  readonly over?: string;
  /** The file at the sink's path first joins the series, as one from before this time. */
  readonly seriesSince?: number;
}

interface Waiting {
  readonly writer: string;
  /** Begins the names of the hidden files, so that those which no commit covers can be found. */
  readonly tag: string;
  readonly files: readonly (Hidden & Destiny)[];
  /** Makes each commit change the mark, so that it fails if another process has taken over. */
  readonly turn?: string;
}

/** What a subscription does with its open file at a cut, and at a rollback. */
export interface Drafter {
  finish(): Promise<void>;
  discard(): Promise<void>;
}

/** They lie hidden until the input ends, and then make one file. */
interface Parts {
  readonly parts: readonly Hidden[];
}

/** Files that can be read only once they are finished. Each stays hidden until a commit covers it. */
export class MarkedDrafts extends MarkedTarget {
  readonly #mark = new FileMark<Waiting>(this.commits.marks, 'drafts', this.path);
  readonly #partsMark = new FileMark<Parts>(this.commits.marks, 'parts', this.path);
  readonly #drafters = new Set<Drafter>();
  /** Set while the store has a mark of this run. */
  #tag: string | undefined;
  #staging!: Staging;
  #parts: Hidden[] = [];
  /** Those for the next commit, and those of the one that is being written. */
  #finished: (Hidden & Destiny)[] = [];
  #prepared: (Hidden & Destiny)[] = [];
  #hasNews = false;
  #isOver = false;
  #whenPublished: (() => Promise<void>) | undefined;

  get hasWork(): boolean {
    return this.#hasNews;
  }

  /** Their names, by which they can be read. */
  get parts(): string[] {
    return this.#parts.map(({ path }) => path);
  }

  /** Call it before each file. The first call finishes what an earlier run has left. */
  open(drafter: Drafter, target: FileLocation): Promise<void> {
    this.#staging = stagingOf(target) as Staging;
    this.#drafters.add(drafter);
    return this.inTurn(async () => (this.#tag ? undefined : this.#recover()));
  }

  /** Without a destiny it is a part. */
  async draft(location: FileLocation, destiny?: Omit<Destiny, 'to'>): Promise<FileDraft> {
    const isReadBack = !destiny || destiny.over !== undefined;
    // Its calls wait as long as the subscription does, whose location this is.
    const staging = stagingOf(location.beside?.(this.path) as FileLocation) as Staging;
    const draft = await staging.draft(location.name, { tag: this.#tag as string, isReadBack });
    this.#hasNews = true;
    this.commits.grow(0);
    const publish = async (): Promise<void> => {
      const { to, ...hidden } = await draft.finish();
      if (destiny) this.#finished.push({ ...hidden, to, ...destiny });
      else this.#parts.push(hidden);
      this.#hasNews = true;
    };
    return Object.assign(draft, { publish });
  }

  /** Gives `read` the newest form of the file at the path, which keeps its name meanwhile. */
  withNewest(read: (name: string, stamp: string) => Promise<void>): Promise<void> {
    return this.inTurn(async () => {
      const { path } = this.#finished.at(-1) ?? this.#prepared.at(-1) ?? this;
      await read(path, await this.#stampOf(path));
    });
  }

  /** The input turns out to have no end, so each part becomes a file of its own, or without a destiny is dropped. */
  releaseParts(destiny?: () => Destiny): void {
    for (const part of this.#parts.splice(0)) {
      if (destiny) this.#finished.push({ ...part, ...destiny() });
      this.#hasNews = true;
    }
  }

  /** With `keepsParts`, they stay until the run has read all its input, since a later run may add to them. */
  leave(
    drafter: Drafter | undefined,
    { keepsParts }: { keepsParts: boolean },
    then?: () => Promise<void>,
  ): void {
    if (drafter) this.#drafters.delete(drafter);
    this.writers--;
    this.#whenPublished = then;
    if (!keepsParts) this.#parts = [];
    this.#hasNews = true;
    this.commits.grow(0);
    if (this.#parts.length === 0) this.leaveIfUnused();
  }

  async prepare(isLast: boolean): Promise<undefined> {
    for (const drafter of this.#drafters) await drafter.finish();
    const tag = this.#tag;
    if (isLast) this.#parts = [];
    this.#isOver = this.writers === 0 && this.#parts.length === 0;
    if (!tag || !this.#hasNews) return undefined;
    this.#hasNews = false;
    this.#prepared = this.#finished.splice(0);
    await this.#checkUnchanged(this.#prepared);
    this.#mark.set({ writer: this.writer, tag, files: this.#prepared, turn: randomUUID() });
    this.#partsMark.set(this.#parts.length > 0 ? { parts: this.#parts } : undefined);
    return undefined;
  }

  committed(): Promise<void> {
    return this.inTurn(async () => {
      await this.#publish(this.#prepared);
      await this.#forgetUploads(this.#prepared.splice(0));
      if (!this.#isOver || this.writers > 0 || this.#hasNews || !this.#tag) return;
      await this.#whenPublished?.();
      await this.#end(this.#tag);
    }).catch(this.blame);
  }

  protected async goBack(): Promise<void> {
    for (const drafter of this.#drafters) await drafter.discard();
    // Each that goes on is there again with its next file.
    this.#drafters.clear();
    await this.inTurn(async () => {
      if (!this.#tag) return;
      this.checkOwner(await this.#mark.get());
      await this.#recover();
      if (this.writers === 0 && this.#parts.length === 0) await this.#end(this.#tag);
    }).catch(this.blame);
  }

  async #recover(): Promise<void> {
    const { tag = randomUUID().slice(0, 8), files = [] } = (await this.#mark.get()) ?? {};
    const { parts = [] } = (await this.#partsMark.get()) ?? {};
    for (const { path, size } of parts) {
      if ((await this.#staging.look(path))?.size === size) continue;
      this.refuseChanged(
        `an unfinished run has committed rows in ${path}, which is changed or gone`,
      );
    }
    await this.#mark.setNow({ writer: this.writer, tag, files });
    await this.#checkUnchanged(files);
    await this.#publish(files);
    [this.#tag, this.#parts, this.#finished, this.#prepared] = [tag, [...parts], [], []];
    this.#hasNews = false;
    await this.#forgetUploads(files);
    await this.#sweep(tag);
  }

  async #checkUnchanged(files: Waiting['files']): Promise<void> {
    for (const { path, to, over } of files) {
      const hidden = over !== undefined && (await this.#staging.look(path));
      if (!hidden) continue;
      // Each later one has the rows of the one before it. A bucket has both for a moment.
      if ([over, hidden.stamp].includes(await this.#stampOf(to))) return;
      this.refuseChanged(`it has been changed since its rows were copied to ${path}`);
    }
  }

  async #publish(files: Waiting['files']): Promise<void> {
    const publish = async ({ to, seriesSince, ...file }: Hidden & Destiny): Promise<void> => {
      const reveal = async (): Promise<void> => {
        if (await this.#staging.reveal(file, to)) return;
        this.refuse(
          `an unfinished run has committed rows in an upload to ${to}, which has been aborted. ` +
            'Start over with an empty store, and let a lifecycle rule wait longer than a run may be down.',
        );
      };
      if (seriesSince === undefined) await reveal();
      else if (await this.#staging.look(file.path))
        await addToSeries(this.path, seriesSince, reveal);
    };
    const areApart = files.every(({ over, seriesSince }) => (over ?? seriesSince) === undefined);
    if (areApart) await inParallel(files, publish);
    else for (const file of files) await publish(file);
  }

  /** An object that somebody takes away later must not look like an upload that was lost. */
  async #forgetUploads(published: Waiting['files']): Promise<void> {
    if (!published.some(({ upload }) => upload)) return;
    await this.#mark.setNow({ writer: this.writer, tag: this.#tag as string, files: [] });
  }

  async #stampOf(name: string): Promise<string> {
    return (await this.#staging.look(name))?.stamp ?? '';
  }

  async #end(tag: string): Promise<void> {
    await this.#sweep(tag);
    this.#tag = undefined;
    await this.#mark.setNow(undefined);
  }

  #sweep(tag: string): Promise<void> {
    return this.#staging.sweep(tag, this.parts);
  }
}
