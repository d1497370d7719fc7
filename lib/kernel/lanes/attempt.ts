import type { HandlerContext } from './handler.js';

/** One call of a handler. Its signal is made on demand: most handlers never ask, and it is slow. */
export class Attempt implements HandlerContext {
  /** No later call may use it: it is a retry, was cancelled, or has a signal to gather listeners. */
  isSpent = false;
  traceparent: string | undefined = undefined;
  #controller: AbortController | undefined = undefined;
  #reason: Error | undefined = undefined;

  constructor(
    readonly attempt: number,
    readonly lane: number,
  ) {}

  get signal(): AbortSignal {
    this.isSpent = true;
    this.#controller ??= new AbortController();
    if (this.#reason) this.#controller.abort(this.#reason);
    return this.#controller.signal;
  }

  throwIfCancelled(): void {
    if (this.#reason) throw this.#reason;
  }

  cancel(reason: Error): void {
    this.isSpent = true;
    this.#reason = reason;
    this.#controller?.abort(reason);
  }
}
