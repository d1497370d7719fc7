import { noop, Subscription } from 'rxjs';
import { after } from '../../base/clock.js';
import type { Member } from '../runs/run.js';
import { attemptHook } from './attempt-hook.js';

/** How long a read may go on before it is asked to end. Cancelling one in flight can lose its item. */
const UNDISTURBED_MS = 250;

/** A source, as its drain sees it. */
interface Drained {
  readonly name: string;
  readonly member: Member;
  /** Starts no more reads, but takes the item of one that is under way. */
  readonly finishRead: () => void;
  /** Asks the input to end that read. */
  readonly cancelRead: () => void;
  /** Takes no more items. */
  readonly endInput: () => void;
  readonly fail: (error: unknown) => void;
}

interface Input {
  readonly hooks: { readonly onDrain?: () => unknown };
  readonly mayConsume?: boolean | undefined;
}

/** Decides when a drained source stops taking items, so that it loses none that cannot come again. */
export class SourceDrain {
  /** If so, an error of the read is only its answer to that. */
  hasCancelled = false;
  readonly #source: Drained;
  readonly #mayConsume: boolean;
  readonly #onDrain: (() => unknown) | undefined;
  #timers: Subscription | undefined;

  constructor(source: Drained, { hooks, mayConsume = false }: Input) {
    this.#source = source;
    this.#mayConsume = mayConsume;
    this.#onDrain = hooks.onDrain;
  }

  begin(): void {
    const { finishRead, endInput, fail } = this.#source;
    if (this.#onDrain) attemptHook(this.#onDrain, fail, noop);
    else if (this.#mayConsume) finishRead();
    else endInput();
  }

  /** An idle input that ignores its signal looks just like a slow one, so the wait has an end. */
  awaitRead(): void {
    if (this.#timers) return;
    const { name, member, cancelRead, endInput, fail } = this.#source;
    const ms = Math.max(member.run.lastReadMs, 2 * UNDISTURBED_MS);
    const cancel = (): void => {
      this.hasCancelled = true;
      attemptHook(cancelRead, fail, noop);
    };
    const giveUp = (): void => {
      member.run.log.warn(
        `${name}: the drain waited ${Math.round(ms)} ms for a read, and goes on without it. If that ` +
          "read still takes an item, the item is lost. End the read when the input's signal fires, " +
          'or give the source an ack or an onDrain.',
      );
      endInput();
    };
    this.#timers = new Subscription();
    this.#timers.add(after(UNDISTURBED_MS, cancel));
    this.#timers.add(after(ms, giveUp));
  }

  stop(): void {
    this.#timers?.unsubscribe();
  }
}
