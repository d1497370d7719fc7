import type { Key } from '../../base/key.js';
import { Allowance } from '../../kernel/flow/room.js';

/** How long a pack should take: long beside the cost of a message, and short for a person. */
const PACK_MS = 5;
const LARGEST_PACK = 256;
const FASTEST_GROWTH = 4;

/** A record's place in a backlog, through all its attempts. */
export class Task {
  /** It is held while it waits for a permit, a retry or `onError`. */
  state: 'held' | 'ready' | 'sent' | 'done' = 'held';
  attempt = 0;
  #resolve: ((result: unknown) => void) | undefined;
  #reject: ((error: unknown) => void) | undefined;

  constructor(
    readonly value: unknown,
    readonly key: Key,
  ) {}

  begin(attempt: number): Promise<unknown> {
    this.state = 'ready';
    this.attempt = attempt;
    return new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  succeed(result: unknown): void {
    this.state = 'done';
    this.#resolve?.(result);
  }

  fail(error: unknown): void {
    this.state = 'held';
    this.#reject?.(error);
  }
}

/** Puts those that were sent and have no outcome back in their places, at no cost of an attempt. */
export function takeBack(tasks: readonly Task[]): void {
  for (const task of tasks) if (task.state === 'sent') task.state = 'ready';
}

/** The unfinished records of one worker, if they have keys, or else of all workers. Oldest first. */
export class Backlog {
  /** None until a worker has started. */
  packSize = 0;
  /** What the records weigh that hold a slot of the stage for this backlog. */
  readonly #slots = new Map<object, number>();
  #load = 0;
  readonly #allowance: Allowance;
  #tasks: Task[] = [];

  constructor(
    readonly workers: number,
    readonly isKeyed: boolean,
  ) {
    this.#allowance = new Allowance({
      capacity: 2 * workers * LARGEST_PACK,
      heaviest: 1,
      countsBytes: true,
      openAtFirst: 2 * workers,
    });
  }

  /**
   * Each worker has a pack to work on and one ready. Those are smaller if the records are large, or
   * are held up by the next stage.
   */
  get hasRoom(): boolean {
    const { size } = this.#slots;
    if (size >= 2 * this.workers && this.#load >= this.#allowance.open) {
      this.#allowance.wasFull = true;
      return false;
    }
    return size < 2 * this.workers * this.packSize;
  }

  get hasFreeWorker(): boolean {
    return this.#slots.size < this.workers;
  }

  takeSlot(item: { readonly value: unknown }): void {
    const weight = this.#allowance.weightOf(item.value);
    this.#slots.set(item, weight);
    this.#load += weight;
  }

  freeSlot(item: object): void {
    const weight = this.#slots.get(item) ?? 0;
    this.#slots.delete(item);
    this.#load -= weight;
    this.#allowance.free(weight);
  }

  add(task: Task): void {
    this.#tasks.push(task);
  }

  /** Up to `most` tasks that may run now, in this order. */
  next(most: number): Task[] {
    this.#tasks = this.#tasks.filter(({ state }) => state !== 'done');
    const pack: Task[] = [];
    const heldKeys = new Set<Key>();
    for (const task of this.#tasks) {
      if (pack.length >= most) break;
      if (task.state === 'ready' && !heldKeys.has(task.key)) pack.push(task);
      else if (this.isKeyed) heldKeys.add(task.key);
    }
    return pack;
  }

  learn(records: number, tookMs: number): void {
    const fitting = Math.floor((PACK_MS * records) / tookMs);
    this.packSize = Math.max(1, Math.min(fitting, FASTEST_GROWTH * this.packSize, LARGEST_PACK));
  }
}
