import { afterIo, type Timer } from '../../base/clock.js';
import { SluiceError } from '../../base/errors.js';
import { Fifo } from '../../base/fifo.js';

/** A broker is away or busy for now, so the same may work later. */
export class BrokerAway extends SluiceError {}

/** What a message takes in memory beside its data. */
export const MESSAGE_BYTES = 600;

/** What a broker has pushed over one link, and the reader has yet to take. */
export class Inbox<T extends { readonly bytes: number }> {
  bytes = 0;
  /** Why the link is over. What it held is then gone, since the broker delivers that again. */
  ending: Error | undefined;
  readonly #waiting = new Fifo<T>();
  #wake: (() => void) | undefined;
  #waking: Timer | undefined;

  get size(): number {
    return this.#waiting.size;
  }

  get first(): T | undefined {
    return this.#waiting.first;
  }

  push(arrival: T): void {
    if (this.ending) return;
    this.#waiting.push(arrival);
    this.bytes += arrival.bytes;
    // Not at once, so that what came together goes into one batch.
    if (this.#wake) this.#waking ??= afterIo(this.#wake);
  }

  shift(): T | undefined {
    const arrival = this.#waiting.shift();
    this.bytes -= arrival?.bytes ?? 0;
    return arrival;
  }

  /** Waits for the next message, or the end. */
  async changed(): Promise<void> {
    await new Promise<void>((resolve) => (this.#wake = resolve));
    this.#waking?.unsubscribe();
    this.#wake = this.#waking = undefined;
  }

  end(reason: Error): void {
    this.ending ??= reason;
    this.#waiting.replace([]);
    this.bytes = 0;
    this.#wake?.();
  }
}
