import { randomUUID } from 'node:crypto';
import { readdir, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { FileDraft } from '../locations/location.js';
import { PathLocation, syncToDisk } from '../locations/path.js';
import { FileMark, MarkedTarget } from './marked-target.js';
import { addToSeries } from './path-series.js';

/** A finished file that is still hidden. */
interface Hidden {
  readonly path: string;
  readonly size: number;
}

/** Where it goes once it is committed. */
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

  get parts(): PathLocation[] {
    return this.#parts.map(({ path }) => new PathLocation(path));
  }

  /** Call it before each file. The first call finishes what an earlier run has left. */
  open(drafter: Drafter): Promise<void> {
    this.#drafters.add(drafter);
    return this.inTurn(async () => (this.#tag ? undefined : this.#recover()));
  }

  /** Without a destiny it is a part. */
  async draft(name: string, destiny?: Omit<Destiny, 'to'>): Promise<FileDraft> {
    const draft = await new PathLocation(name).hiddenDraft(
      `${this.#tag as string}${randomUUID().slice(0, 8)}`,
    );
    const { path, target } = draft;
    this.#hasNews = true;
    this.commits.grow(0);
    const publish = async (): Promise<void> => {
      await draft.finish();
      await syncToDisk(dirname(path), { isFolder: true });
      const { size } = await stat(path);
      if (destiny) this.#finished.push({ path, size, to: target, ...destiny });
      else this.#parts.push({ path, size });
      this.#hasNews = true;
    };
    return { ...draft, publish };
  }

  /** Gives `read` the newest form of the file at the path, which keeps its name meanwhile. */
  withNewest(read: (file: PathLocation, stamp: string) => Promise<void>): Promise<void> {
    return this.inTurn(async () => {
      const { path } = this.#finished.at(-1) ?? this.#prepared.at(-1) ?? this;
      await read(new PathLocation(path), await stampOf(path));
    });
  }

  /** The input turns out to have no end, so each part becomes a file of its own. */
  releaseParts(destiny: () => Destiny): void {
    for (const part of this.#parts.splice(0)) {
      this.#finished.push({ ...part, ...destiny() });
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
      this.#prepared = [];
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
      if ((await statUnlessGone(path))?.size === size) continue;
      this.refuseChanged(
        `an unfinished run has committed rows in ${path}, which is changed or gone`,
      );
    }
    await this.#mark.setNow({ writer: this.writer, tag, files });
    await this.#checkUnchanged(files);
    await this.#publish(files);
    [this.#tag, this.#parts, this.#finished, this.#prepared] = [tag, [...parts], [], []];
    this.#hasNews = false;
    await this.#sweep(tag);
  }

  async #checkUnchanged(files: Waiting['files']): Promise<void> {
    for (const { path, to, over } of files) {
      if (over === undefined || !(await statUnlessGone(path))) continue;
      // Each later one has the rows of the one before it.
      if ((await stampOf(to)) === over) return;
      this.refuseChanged(`it has been changed since its rows were copied to ${path}`);
    }
  }

  async #publish(files: Waiting['files']): Promise<void> {
    for (const { path, to, seriesSince } of files) {
      if (!(await statUnlessGone(path))) continue;
      const publish = () => rename(path, to);
      await (seriesSince === undefined ? publish() : addToSeries(this.path, seriesSince, publish));
      await syncToDisk(dirname(to), { isFolder: true });
    }
  }

  async #end(tag: string): Promise<void> {
    await this.#sweep(tag);
    this.#tag = undefined;
    await this.#mark.setNow(undefined);
  }

  async #sweep(tag: string): Promise<void> {
    const real = await realpath(this.path).catch(() => this.path);
    const kept = new Set(await Promise.all(this.#parts.map(({ path }) => realpath(path))));
    for (const folder of new Set([dirname(this.path), dirname(real)])) {
      const realFolder = await realpath(folder);
      for (const name of await readdir(folder)) {
        const path = join(realFolder, name);
        if (name.startsWith(`.partial-${tag}`) && !kept.has(path)) await rm(path, { force: true });
      }
    }
  }
}

/** A file that cannot be looked at must not pass for one that has its name already. */
const statUnlessGone = (path: string) =>
  stat(path).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  });

/** A rename keeps it. */
async function stampOf(path: string): Promise<string> {
  const stats = await statUnlessGone(path);
  return stats ? `${stats.size}:${stats.mtimeMs}` : '';
}
