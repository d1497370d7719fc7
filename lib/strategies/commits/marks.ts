import type { Change, ShelfChanges, ShelfName, Stored } from '../stores/backend.js';
import { shortKey } from '../stores/format.js';
import type { StoreAccess } from '../stores/loader.js';

interface Mark {
  stored: Stored;
  text: Stored;
}

/** What marks need of their run's commits. */
export interface MarkKeeper extends StoreAccess {
  /** Makes a commit of its own. */
  commitAside(changes: ShelfChanges): Promise<void>;
}

/** The few texts that say how far a run has come: positions, lengths of files and watermarks. */
export class Marks {
  readonly #keeper: MarkKeeper;
  readonly #shelf: ShelfName;
  #marks = new Map<string, Mark>();
  readonly #forRun = new Set<string>();

  constructor(keeper: MarkKeeper, shelf: ShelfName) {
    this.#keeper = keeper;
    this.#shelf = shelf;
  }

  get hasWork(): boolean {
    return [...this.#marks.values()].some(({ stored, text }) => stored !== text);
  }

  /** One that `lastsForRun` is deleted when a run has read all its input, so that the next starts over. */
  async get(
    name: string,
    { lastsForRun = false }: { lastsForRun?: boolean | undefined } = {},
  ): Promise<Stored> {
    if (lastsForRun) this.#forRun.add(name);
    return (await this.getAll([name]))[0];
  }

  async getAll(names: readonly string[]): Promise<Stored[]> {
    // A rollback meanwhile makes the answer useless.
    for (;;) {
      const marks = this.#marks;
      const unknown = names.filter((name) => !marks.has(name));
      if (unknown.length === 0) return names.map((name) => marks.get(name)?.text);
      const texts = await this.peekAll(unknown);
      unknown.forEach((name, at) => {
        if (!marks.has(name)) marks.set(name, { stored: texts[at], text: texts[at] });
      });
    }
  }

  /** What the store has now, of marks that other processes write. */
  async peekAll(names: readonly string[]): Promise<Stored[]> {
    if (names.length === 0) return [];
    const keys = names.map(shortKey);
    const rows = await this.#keeper.ask((backend, signal) =>
      backend.load(this.#shelf, keys, signal),
    );
    return keys.map((key) => rows.get(key)?.text);
  }

  /** For the next commit. Read the mark first, and again after a rollback. */
  set(name: string, text: Stored): void {
    const mark = this.#marks.get(name);
    if (mark) mark.text = text;
    else this.#marks.set(name, { stored: undefined, text });
  }

  /** Stores it at once, apart from any record, as a sink must before it first writes. */
  async setNow(name: string, text: Stored): Promise<void> {
    await this.get(name);
    const mark = this.#marks.get(name) as Mark;
    await this.#keeper.commitAside(this.#changesOf([changeOf(name, { ...mark, text })]));
    mark.stored = mark.text = text;
  }

  /** Before the last commit: reads those that it has to delete, and that a rollback has forgotten. */
  async recall(): Promise<void> {
    for (const name of this.#forRun) await this.get(name);
  }

  takeChanges(isLast: boolean): ShelfChanges | undefined {
    const changes: Change[] = [];
    for (const [name, mark] of this.#marks) {
      if (isLast && this.#forRun.has(name)) mark.text = undefined;
      if (mark.text !== mark.stored) changes.push(changeOf(name, mark));
      mark.stored = mark.text;
    }
    return changes.length > 0 ? this.#changesOf(changes) : undefined;
  }

  /** These are read from the store again when they are next wanted. */
  forget(isStale: (name: string) => boolean): void {
    for (const name of this.#marks.keys()) if (isStale(name)) this.#marks.delete(name);
  }

  /** Forgets what is not committed. */
  clear(): void {
    this.#marks = new Map();
  }

  #changesOf(changes: Change[]): ShelfChanges {
    return { shelf: this.#shelf, changes, sweep: undefined };
  }
}

const changeOf = (name: string, { stored, text }: Mark): Change => ({
  key: shortKey(name),
  expected: stored,
  mayBeGone: false,
  row: text === undefined ? null : { text },
});
