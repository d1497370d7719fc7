import { after, type Timer } from '../../base/clock.js';
import { MOST_BYTES } from '../../base/size.js';
import { inParallel } from './in-parallel.js';
import type { OpenFile } from './open-file.js';

/** What the files of all partitions may hold together. Beyond it, some are written out or finished. */
const MOST_HELD = 16 * MOST_BYTES;

/** The unfinished files of one subscription: one, or one for each partition. */
export class OpenFiles<T> {
  /** The sums of their `rows` and `weight`. */
  rows = 0;
  weight = 0;
  readonly #byFolder = new Map<string, OpenFile<T>>();
  /** What each was last seen to hold. */
  readonly #held = new Map<OpenFile<T>, number>();
  #heldBytes = 0;
  #timer: Timer | undefined;

  get all(): OpenFile<T>[] {
    return [...this.#byFolder.values()];
  }

  get isEmpty(): boolean {
    return this.#byFolder.size === 0;
  }

  get isTimed(): boolean {
    return this.#timer !== undefined;
  }

  in(folder: string): OpenFile<T> | undefined {
    return this.#byFolder.get(folder);
  }

  add(file: OpenFile<T>): void {
    this.#byFolder.set(file.folder, file);
  }

  /** One timer serves all of them. It runs from the first, and stops with the last. */
  time(ms: number, whenDue: () => void): void {
    this.#timer ??= after(ms, whenDue);
  }

  /** Call it after a file has taken records. */
  count(file: OpenFile<T>, rows: number, weight: number): void {
    this.rows += rows;
    this.weight += weight;
    this.#weigh(file, file.heldBytes);
  }

  remove(file: OpenFile<T>): void {
    if (!this.#byFolder.delete(file.folder)) return;
    this.rows -= file.rows;
    this.weight -= file.weight;
    this.#weigh(file, 0);
    this.#held.delete(file);
    if (!this.isEmpty) return;
    this.#timer?.unsubscribe();
    this.#timer = undefined;
  }

  get holdTooMuch(): boolean {
    return this.#heldBytes > MOST_HELD && this.#byFolder.size > 1;
  }

  /** Frees a quarter of the room, from the files that hold most, and among equals from the oldest. */
  async makeRoom(finish: (file: OpenFile<T>) => Promise<void>): Promise<void> {
    const largest = [...this.#held].sort(([, one], [, other]) => other - one);
    let freed = 0;
    const chosen = largest.filter(([, bytes]) => (freed += bytes) - bytes < MOST_HELD / 4);
    await inParallel(chosen, async ([file, bytes]) => {
      await file.writeOut();
      if (file.heldBytes > bytes / 2) await finish(file);
      else this.#weigh(file, file.heldBytes);
    });
  }

  #weigh(file: OpenFile<T>, bytes: number): void {
    this.#heldBytes += bytes - (this.#held.get(file) ?? 0);
    this.#held.set(file, bytes);
  }
}
