import type { DueKey, Stored } from './backend.js';

/** One key of a shelf. Change it only through `put`. */
export class Entry {
  /** Its stage's own decoded form. It is lost when the entry leaves the cache. */
  memo: unknown = undefined;
  /** Gives the present text, if `text` is out of date. */
  encode: (() => string) | undefined = undefined;

  constructor(
    readonly key: string,
    public text: Stored,
    public due?: number | undefined,
    public expires?: number | undefined,
  ) {}

  get exists(): boolean {
    return this.text !== undefined || this.encode !== undefined;
  }

  set(text: Stored | (() => string), due: number | undefined, expires: number | undefined): void {
    this.encode = typeof text === 'function' ? text : undefined;
    if (typeof text !== 'function') this.text = text;
    if (text === undefined) this.memo = undefined;
    this.due = due;
    this.expires = expires;
  }
}

/** The keys of one stage, in memory or in a store. */
export interface Shelf {
  /** What it has changed is stored by commits, and what is due shows only after one. */
  readonly isStored: boolean;
  /** How many keys it holds, once that is known. */
  readonly size: number | undefined;
  /** Whether `open` can give the key now. If not, it is loaded, with the others that are asked for. */
  isReady(key: string): boolean;
  /** Calls `then` once, after the next load. */
  afterLoad(then: () => void): void;
  /** For a key that is ready. Hold a receipt for as long as you use the entry. */
  open(key: string): Entry;
  /** Nothing deletes it. A function is asked for the text at the next commit, and must not fail. */
  put(entry: Entry, text: Stored | (() => string), due?: number, expires?: number): void;
  due(upTo: number, most: number): Promise<DueKey[]> | DueKey[];
}
