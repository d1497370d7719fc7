import { callable, either, oneOf, type Rule } from '../../base/options.js';
import type { Outage } from '../../base/outage.js';

/** A record that a stage gave up on. */
export interface DeadLetter<T> {
  readonly value: T;
  readonly error: unknown;
  /** The name of the stage. */
  readonly stage: string;
  readonly attempts: number;
}

/**
 * What becomes of a record that fails for good: it fails the run, is skipped, or goes to a function.
 * The function is awaited before the record is acknowledged, and if it fails, the run fails.
 */
export type OnError<T> = 'fail' | 'skip' | ((letter: DeadLetter<T>) => unknown);

/** The rule of an `onError`. */
export const onErrorRule = either(oneOf('fail', 'skip'), callable) as Rule<OnError<never>>;

type Sync = () => Promise<void>;

/** Syncs that are put off, so that one serves many letters. */
export class DueSyncs {
  readonly #due = new Set<Sync>();
  #all: Promise<unknown> = Promise.resolve();

  add(sync: Sync): void {
    this.#due.add(sync);
  }

  /** Resolves once the letters so far would outlast a power cut. */
  async run(): Promise<void> {
    for (const sync of this.#due) this.#all = this.#all.then(sync);
    this.#due.clear();
    await this.#all;
  }
}

/** The stage or source that a letter comes from, as the letter's writer needs to know it. */
export interface LetterSender {
  readonly outage: Outage;
  readonly isStopped: () => boolean;
  /** The record will not come again once it is acknowledged or committed, so its letter must be synced first. */
  readonly needsSync: boolean;
  /** The sender runs these before that. Without them, the writer syncs at once. */
  readonly dueSyncs?: DueSyncs | undefined;
}

interface SendingOutlet {
  readonly member: {
    readonly outage: Outage;
    readonly run: {
      readonly acknowledges: boolean;
      readonly commits: { readonly stats: object | undefined } | undefined;
    };
  };
  readonly isStopped: boolean;
}

const senders = new WeakMap<object, LetterSender>();

export const senderOf = (letter: DeadLetter<unknown>): LetterSender | undefined =>
  senders.get(letter);

/** Notes who sends a letter, which itself stays plain data. */
export function withSender<T>(letter: DeadLetter<T>, sender: LetterSender): DeadLetter<T> {
  senders.set(letter, sender);
  return letter;
}

/** For the letter of a stage or source. */
export function sentBy<T>(
  outlet: SendingOutlet,
  letter: DeadLetter<T>,
  dueSyncs?: DueSyncs,
): DeadLetter<T> {
  const { outage, run } = outlet.member;
  // Only commits to a store have stats.
  const needsSync = run.acknowledges || run.commits?.stats !== undefined;
  return withSender(letter, { outage, isStopped: () => outlet.isStopped, needsSync, dueSyncs });
}

/** For a writer that has added the letter to a file. */
export async function syncInTime(letter: DeadLetter<unknown>, sync: Sync): Promise<void> {
  const { needsSync, dueSyncs } = senderOf(letter) ?? {};
  if (!needsSync) return;
  if (dueSyncs) dueSyncs.add(sync);
  else await sync();
}
