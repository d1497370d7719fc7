import { Fifo } from '../../base/fifo.js';
import { placeOf, type Key } from '../../base/key.js';
import type { Item } from '../../kernel/flow/item.js';
import { Unkeyed, type Line } from '../../kernel/lanes/lines.js';
import type { Backlog } from './backlog.js';

interface LineSettings {
  readonly isOrdered: boolean;
  /** The stage has a rate limit. */
  readonly isLimited: boolean;
}

/** Lets an item out when its backlog has room. One worker's full backlog does not starve another. */
export class PoolLine<T> implements Line<T> {
  /** None until the pool has been loaded. */
  backlogs: readonly Backlog[] = [];
  readonly #keyOf: ((value: T) => Key) | undefined;
  readonly #isOrdered: boolean;
  readonly #isLimited: boolean;
  readonly #arrived = new Fifo<Item<T>>();
  /** By backlog, the items that others may go past. */
  readonly #setAside = new Map<Backlog, Fifo<Item<T>>>();

  constructor(keyOf: ((value: T) => Key) | undefined, { isOrdered, isLimited }: LineSettings) {
    this.#keyOf = keyOf;
    this.#isOrdered = isOrdered;
    this.#isLimited = isLimited;
  }

  backlogOf({ key }: Item<T>): Backlog | undefined {
    const { length } = this.backlogs;
    return this.backlogs[length > 1 && !(key instanceof Unkeyed) ? placeOf(key as Key, length) : 0];
  }

  push(item: Item<T>): void {
    try {
      item.key = this.#keyOf?.(item.value);
    } catch (error) {
      item.key = new Unkeyed(error);
    }
    this.#arrived.push(item);
  }

  shift(): Item<T> | undefined {
    for (const [backlog, items] of this.#setAside) {
      if (this.#hasRoom(backlog) && items.size > 0) return admit(items, backlog);
    }
    for (let item = this.#arrived.first; item; item = this.#arrived.first) {
      const backlog = this.backlogOf(item);
      if (backlog && this.#hasRoom(backlog)) return admit(this.#arrived, backlog);
      if (!backlog?.isKeyed || this.#isOrdered) break;
      let items = this.#setAside.get(backlog);
      if (!items) this.#setAside.set(backlog, (items = new Fifo()));
      items.push(item);
      this.#arrived.shift();
    }
    return undefined;
  }

  finish(item: Item<T>): void {
    this.backlogOf(item)?.freeSlot(item);
  }

  *[Symbol.iterator](): Iterator<Item<T>> {
    for (const items of this.#setAside.values()) yield* items;
    yield* this.#arrived;
  }

  /** A permit is charged as an item takes its slot. Items that then waited would start in a burst. */
  #hasRoom(backlog: Backlog): boolean {
    return backlog.hasRoom && (!this.#isLimited || backlog.hasFreeWorker);
  }
}

function admit<T>(items: Fifo<Item<T>>, backlog: Backlog): Item<T> | undefined {
  const item = items.shift();
  if (item) backlog.takeSlot(item);
  return item;
}
