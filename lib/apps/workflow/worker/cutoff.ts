import { after, type Timer } from '../../../base/clock.js';
import { AbortError, TimeoutError } from '../../../base/errors.js';
import type { Assignment, AttemptOutcome } from '../model/messages.js';

export const DEFAULT_GRACE_MS = 2000;

export interface CutoffOptions {
  /** Stops the attempt. */
  readonly signal: AbortSignal;
  /** How long work that was cut off has to wind up. */
  readonly graceMs?: number;
}

/** Ends an attempt early: at its timeout, on a stop, or for a refusal. The first cause counts. */
export class Cutoff {
  readonly #controller = new AbortController();
  readonly #assignment: Assignment;
  readonly #options: CutoffOptions;
  #outcome: AttemptOutcome | undefined;
  /** For the timeout, and after a cut for the grace. */
  #timer: Timer | undefined;
  #giveUp: ((outcome: AttemptOutcome) => void) | undefined;

  constructor(assignment: Assignment, options: CutoffOptions) {
    this.#assignment = assignment;
    this.#options = options;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get isOver(): boolean {
    return this.#outcome !== undefined;
  }

  /** The outcome of `work`, which must not reject, or that of a cut that came before it. */
  async guard(work: () => Promise<AttemptOutcome>): Promise<AttemptOutcome> {
    const { signal } = this.#options;
    if (signal.aborted) return (this.#outcome = { status: 'stopped' });
    const { timeoutMs } = this.#assignment;
    if (timeoutMs !== undefined) this.#timer = after(timeoutMs, this.#timeOut);
    signal.addEventListener('abort', this.#stop);
    const outcome = await new Promise<AttemptOutcome>((resolve) => {
      this.#giveUp = resolve;
      void work().then(resolve);
    });
    this.#timer?.unsubscribe();
    signal.removeEventListener('abort', this.#stop);
    return (this.#outcome ??= outcome);
  }

  /** Settles the outcome, and fires the signal. */
  cut(outcome: AttemptOutcome, reason: unknown): void {
    if (this.#outcome) return;
    this.settle(outcome);
    this.#controller.abort(reason);
  }

  /** Fixes the outcome, and waits for the work no longer than the grace. */
  settle(outcome: AttemptOutcome): void {
    if (this.#outcome) return;
    this.#outcome = outcome;
    this.#timer?.unsubscribe();
    const { graceMs = DEFAULT_GRACE_MS } = this.#options;
    this.#timer = after(graceMs, () => this.#giveUp?.(outcome));
  }

  readonly #stop = (): void => {
    this.cut({ status: 'stopped' }, new AbortError('The attempt was stopped.'));
  };

  readonly #timeOut = (): void => {
    const error = `The attempt took over its timeoutMs of ${String(this.#assignment.timeoutMs)} ms.`;
    this.cut({ status: 'failed', error }, new TimeoutError(error));
  };
}
