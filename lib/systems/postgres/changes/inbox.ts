import { Fifo } from '../../../base/fifo.js';
import { MOST_BYTES } from '../../../base/size.js';
import type { Link } from './link.js';

const FULL_BYTES = MOST_BYTES / 8;
/** What an item takes beside its text. */
const ITEM_BYTES = 100;

/** What a statement has sent and nobody has taken yet. While it is full, the socket is not read. */
export class Inbox<Item extends { readonly bytes: number }> {
  readonly #link: Link;
  readonly #items = new Fifo<Item>();
  #bytes = 0;
  #end: { readonly error: Error | undefined } | undefined;
  #wake: (() => void) | undefined;

  constructor(link: Link) {
    this.#link = link;
  }

  get size(): number {
    return this.#items.size;
  }

  get isFull(): boolean {
    return this.#bytes >= FULL_BYTES;
  }

  push(item: Item): void {
    if (!this.#link.isOpen) return;
    this.#items.push(item);
    this.#bytes += item.bytes + ITEM_BYTES;
    if (this.isFull) this.#link.setPaused(true);
    this.#rouse();
  }

  readonly end = (error?: Error): void => {
    this.#end ??= { error };
    this.#rouse();
  };

  /** Gives from one to `most` items, and none after the last. */
  async take(most: number): Promise<Item[]> {
    if (this.size === 0 && !this.#end) {
      await this.#link.wait(new Promise<void>((resolve) => (this.#wake = resolve)));
    }
    if (this.size === 0 && this.#end?.error) throw this.#end.error;
    const items: Item[] = [];
    while (items.length < most && this.size > 0) {
      const item = this.#items.shift() as Item;
      this.#bytes -= item.bytes + ITEM_BYTES;
      items.push(item);
    }
    if (!this.isFull) this.#link.setPaused(false);
    return items;
  }

  #rouse(): void {
    this.#wake?.();
    this.#wake = undefined;
  }
}
