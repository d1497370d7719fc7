import { after, type Timer } from '../../base/clock.js';
import type { SinkContext } from '../connector/sink.js';
import type { LocationUse } from '../locations/location.js';

/** Enough to store the rows so far on a server that answers. */
export const GRACE_MS = 5000;

/** How long a sink waits for its location: through an outage, but only briefly once its run has failed. */
export class Patience {
  readonly #over = new AbortController();
  #run: AbortSignal | undefined;
  #timer: Timer | undefined;

  constructor(private readonly context: SinkContext) {}

  readonly use = (): LocationUse => {
    if (!this.#run) {
      this.#run = this.context.signal();
      this.#run.addEventListener('abort', this.runOut);
      if (this.#run.aborted) this.runOut();
    }
    return { outage: this.context.outage(), signal: this.#over.signal };
  };

  readonly runOut = (): void => {
    const giveUp = (): void => {
      this.#over.abort(new Error('the run has ended, and the server does not answer'));
    };
    this.#timer ??= after(GRACE_MS, giveUp, { isBackground: true });
  };

  end(): void {
    this.#run?.removeEventListener('abort', this.runOut);
    this.#timer?.unsubscribe();
  }
}
