import { setMaxListeners } from 'node:events';
import { after, type Timer } from '../../base/clock.js';
import { TimeoutError } from '../../base/errors.js';

/** One request's connection. It is given up when a wait meets silence, or `stop` fires. */
export class Line {
  readonly #over = new AbortController();
  #timer: Timer | undefined;
  #fail: ((reason: unknown) => void) | undefined;

  constructor(
    private readonly timeoutMs: number,
    private readonly stop: AbortSignal | undefined,
  ) {
    if (!stop) return;
    stop.throwIfAborted();
    // Many requests of one sink may be under way.
    setMaxListeners(0, stop);
    stop.addEventListener('abort', this.#follow);
  }

  get signal(): AbortSignal {
    return this.#over.signal;
  }

  /** Only the time in here counts as silence, so a reader may pause for as long as it likes. */
  async wait<R>(work: () => Promise<R>): Promise<R> {
    this.signal.throwIfAborted();
    try {
      return await new Promise<R>((resolve, reject) => {
        this.#fail = reject;
        this.stir();
        work().then(resolve, reject);
      });
    } finally {
      this.#fail = undefined;
      this.#timer?.unsubscribe();
    }
  }

  readonly stir = (): void => {
    this.#timer?.unsubscribe();
    if (!this.#fail) return;
    this.#timer = after(this.timeoutMs, () => {
      this.#giveUp(new TimeoutError(`the connection was silent for ${this.timeoutMs} ms`));
    });
  };

  /** Ends a request that is still under way. */
  cut(): void {
    this.#over.abort();
  }

  close(): void {
    this.stop?.removeEventListener('abort', this.#follow);
  }

  readonly #follow = (): void => {
    this.#giveUp(this.stop?.reason);
  };

  #giveUp(reason: unknown): void {
    this.#fail?.(reason);
    this.#over.abort(reason);
  }
}
