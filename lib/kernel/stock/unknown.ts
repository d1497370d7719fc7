import { current } from '../runs/link.js';
import type { Run } from '../runs/run.js';
import type { Cargo } from './cargo.js';
import { Fork } from './forks.js';
import { scanned } from './passing.js';
import type { Port } from './port.js';
import { EMITTED_LATER, KEPT_BY_UNKNOWN, NO_SINK } from './refusals.js';
import { inputsOf } from './rxjs-internals.js';

/**
 * A user's own operator or subscriber, or a stock one that could not be seen being made. It must
 * pass each record on within the call, since nothing shows whether it dropped or kept one.
 */
export class Unknown extends Fork {
  static override fits = (): boolean => true;

  #isBusy = false;
  /** How many runs its completion waits for. */
  #closing = 0;
  #isDue = false;

  override take(value: unknown): void {
    const { output, subscriber } = this;
    const inputs = output && current.receipt ? inputsOf(output.subscriber).length : Infinity;
    const wasBusy = this.#isBusy;
    this.#isBusy = true;
    super.take(value);
    this.#isBusy = wasBusy;
    if (current.receipt === undefined) return;
    // It may have been sending the value in parts.
    if (subscriber.closed && !this.mayLetGo) current.receipt.spoil();
    if (output && inputsOf(output.subscriber).length > inputs) this.refuse(KEPT_BY_UNKNOWN);
  }

  override link(branch: Port): void {
    super.link(branch);
    // With no home, it is more likely a Subject that others feed too.
    if (this.output || !this.home) return;
    branch.feeder ??= {
      emit: (value) => {
        if (this.#isBusy || current.sender) branch.take(value);
        else this.deliverAndFail(branch, value, EMITTED_LATER);
      },
    };
  }

  override complete(): void {
    this.#isDue = true;
    if (this.#closing > 0) return;
    this.#isBusy = true;
    super.complete();
    this.#isBusy = false;
  }

  override error(error: unknown): void {
    // What follows an error is the operator's own, as after `catchError`.
    this.#isBusy = true;
    super.error(error);
  }

  /** A bare subscriber hears of the end only once the last acknowledgement is over. */
  completeAfter(run: Run): void {
    this.#closing++;
    run.whenFinished(() => {
      if (--this.#closing === 0 && this.#isDue) this.subscriber.complete();
    });
  }

  override forward(cargo: Cargo): Cargo {
    if (!this.output) return this.forked(cargo);
    // A stock operator that went unseen may be a `scan`.
    return scanned(cargo);
  }

  override get isLoose(): boolean {
    return this.output?.isLoose ?? (!this.home && this.branches.size === 0);
  }

  protected override unreached(): string {
    return this.isLoose && !this.output ? NO_SINK : KEPT_BY_UNKNOWN;
  }
}
