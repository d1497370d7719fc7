import { after, wallTime, type Timer } from '../../base/clock.js';
import type { Key } from '../../base/key.js';
import type { Receipt } from '../../kernel/runs/receipt.js';
import type { Commits } from '../commits/commits.js';
import type { CallLimit } from '../rate/options.js';
import { decodeKey } from '../stores/format.js';
import type { Entry, Shelf } from '../stores/shelf.js';
import { DueKeys } from './due-keys.js';

/** The shelf is asked this often for the timers of twice as long. */
const LOOK_MS = 1000;

/** Stands in a stage's line for a key whose time has come. It is the `value` of its dead letter. */
export class Wake {
  constructor(readonly key: Key) {}
}

/** A `Wake` is no record, so it costs 1, and all of them share one limit where keys have their own. */
export function forWakesToo<T, R>(limit: CallLimit<T, R>): CallLimit<T, R> {
  const { cost, key, actualCost } = limit;
  return {
    ...limit,
    ...(cost && { cost: (value) => (value instanceof Wake ? 1 : cost(value)) }),
    ...(key && { key: (value) => (value instanceof Wake ? 'onWake' : key(value)) }),
    ...(actualCost && {
      actualCost: (result, value) => (value instanceof Wake ? 1 : actualCost(result, value)),
    }),
  };
}

interface Host {
  /** Whether it can take another key now. */
  readonly hasRoom: () => boolean;
  readonly take: (wake: Wake, receipt: Receipt | undefined) => void;
  readonly wake: () => void;
}

/** The timers of one `shard`, one for each key, by the wall clock. */
export class Timers {
  readonly shelf: Shelf;
  readonly #commits: Commits | undefined;
  readonly #host: Host;
  readonly #due: DueKeys;
  #timer: { readonly timer: Timer; readonly at: number } | undefined;
  #lookAt = 0;
  /** A timer has been set or used that the page does not know of. */
  #isStale = false;
  /** When the input ended, and how far the first commit after that has come. */
  #end: { readonly at: number; commit?: 'prepared' | 'confirmed' } | undefined;

  constructor(shelf: Shelf, commits: Commits | undefined, host: Host) {
    this.shelf = shelf;
    this.#commits = shelf.isStored ? commits : undefined;
    this.#host = host;
    this.#due = new DueKeys(shelf, host.wake);
  }

  /** After `end`: all that was due by then has been given to the stage. */
  get isDone(): boolean {
    return this.#end?.commit === 'confirmed' && this.#due.isThrough && !this.#due.isFull;
  }

  set(entry: Entry, at: number | undefined): void {
    if (at === entry.due) return;
    this.shelf.put(entry, at === undefined ? undefined : String(at), at);
    if (at === undefined) return;
    this.#isStale ||= at <= wallTime() + 2 * LOOK_MS;
    if (!this.#commits) this.#wakeAt(this.#isStale ? 0 : this.#lookAt);
  }

  end(): void {
    if (this.#end) return;
    this.#end = { at: wallTime() };
    if (this.#commits) {
      this.#commits.cutNow();
    } else {
      this.prepare();
      this.committed();
    }
  }

  prepare(): void {
    if (this.#end) this.#end.commit ??= 'prepared';
  }

  committed(): void {
    const end = this.#end?.commit === 'prepared' ? this.#end : undefined;
    if (end) end.commit = 'confirmed';
    if (end || this.#isStale || this.#due.isFull) this.#look();
  }

  /** What had fired since the last commit is due again. */
  rollBack(): void {
    this.#end = undefined;
    this.#look();
  }

  work(): void {
    const now = wallTime();
    const isTime = now >= this.#lookAt || (this.#isStale && !this.#commits);
    if (isTime && !this.#end && !this.#due.isAsking) this.#look();
    while (this.#host.hasRoom() && !this.#commits?.isCutting) {
      const key = (this.#due.first?.due ?? Infinity) <= now ? this.#due.take() : undefined;
      if (key === undefined) break;
      this.#host.take(new Wake(decodeKey(key)), this.#commits?.receipt([]));
    }
    if (this.#due.isFull && this.#due.isThrough) {
      if (this.#commits) this.#commits.cutNow();
      else if (this.#host.hasRoom()) [this.#isStale, this.#lookAt] = [true, now];
    }
    const next = this.#due.first?.due ?? Infinity;
    const hasAny = this.#commits !== undefined || this.shelf.size !== 0;
    if (!hasAny) return;
    if (!this.#end) this.#wakeAt(Math.min(next > now ? next : Infinity, this.#lookAt));
    else if (this.#due.isFull && this.#due.isThrough && !this.#commits) this.#look();
  }

  cancel(): void {
    this.#timer?.timer.unsubscribe();
    this.#due.clear();
  }

  #look(): void {
    this.#isStale = false;
    this.#lookAt = wallTime() + LOOK_MS;
    this.#due.ask(this.#end?.at ?? this.#lookAt + LOOK_MS);
  }

  #wakeAt(at: number): void {
    if (this.#timer && this.#timer.at <= at) return;
    this.#timer?.timer.unsubscribe();
    const timer = after(Math.max(0, at - wallTime()), () => {
      this.#timer = undefined;
      this.#host.wake();
    });
    this.#timer = { timer, at };
  }
}
