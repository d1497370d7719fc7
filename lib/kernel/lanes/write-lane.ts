import { PartialWriteError } from '../../base/errors.js';
import type { Inlet } from '../flow/inlet.js';
import type { Item } from '../flow/item.js';
import { Lane, type LaneHost, type LanePolicy } from './lane.js';
import type { Suspects } from './suspects.js';

/** What a lane needs to know of its sink. */
export interface WriteHooks {
  /** Such an error is no record's fault: after `retry` it fails the run, whatever `onError` says. */
  readonly isOutage?: (error: unknown) => boolean;
  /**
   * For an outage that one record can also cause, such as a server's internal error. With `onError`,
   * the record is rejected if later ones are written. Only a `'likely'` cause has a batch halved.
   */
  readonly suspicionOf?: (error: unknown) => 'likely' | 'possible' | undefined;
  /**
   * For writes that are safe only later, as when a file is closed. Called after each write. The batch
   * is passed on at once, but acknowledged only when the promise resolves, and never if it rejects.
   */
  readonly whenDurable?: () => PromiseLike<unknown>;
}

interface Failure {
  readonly error: unknown;
  readonly attempts: number;
}

/** A lane of a sink. It passes on what it wrote, and finds the bad records of a failed batch. */
export class WriteLane<T> extends Lane<T, T> {
  readonly #hooks: WriteHooks;
  /** Set while a part of the batch is being written. */
  #onPartWritten: ((failure?: Failure) => void) | undefined;

  readonly #suspects: Suspects | undefined;
  #turn = 0;

  constructor(
    policy: LanePolicy<T, T>,
    host: LaneHost<T, T>,
    index: number,
    hooks: WriteHooks,
    suspects?: Suspects,
  ) {
    super(policy, host, index);
    this.#hooks = hooks;
    this.#suspects = suspects;
  }

  override start(item: Item<T>): void {
    this.#turn = this.#suspects?.begin() ?? 0;
    super.start(item);
  }

  override returned(): void {
    // Nothing is sent for an empty batch, so it says nothing of the system.
    const batch = this.item?.value;
    this.#suspects?.end(this.#turn, !Array.isArray(batch) || batch.length > 0);
    if (this.#onPartWritten) this.#onPartWritten();
    else this.#passOn(this.item?.value as T);
  }

  override emitted(item: Item<T>, inlet: Inlet<T>): void {
    inlet.free(item);
    item.receipt?.release();
  }

  override completed(): void {
    this.returned();
  }

  override gaveUp(error: unknown, attempts: number): void {
    const batch = this.item?.value;
    this.#suspects?.end(this.#turn, false);
    if (this.#onPartWritten) {
      this.#onPartWritten({ error, attempts });
    } else if (this.policy.onError === 'fail') {
      super.gaveUp(error, attempts);
    } else {
      const records: unknown[] = Array.isArray(batch) ? batch : [batch];
      this.whenDone(this.#salvage(records, { error, attempts }), (written) => {
        if (written.length > 0) this.#passOn(written as T);
        else this.finishEmpty();
      });
    }
  }

  #passOn(written: T): void {
    const { whenDurable } = this.#hooks;
    const receipt = whenDurable && this.item?.receipt?.claim();
    if (receipt) {
      new Promise((resolve) => {
        resolve(whenDurable());
      }).then(receipt.release.bind(receipt), receipt.abandon.bind(receipt));
    }
    super.returned(written);
  }

  /** With no attempt, the error came from the record's key or cost, and not from the system. */
  #isOutage({ error, attempts }: Failure): boolean {
    return (
      attempts > 0 &&
      !(error instanceof PartialWriteError) &&
      (this.#hooks.isOutage?.(error) ?? false)
    );
  }

  /** Halves a failed batch until each bad record stands alone. Gives the records it wrote. */
  async #salvage(records: unknown[], failure: Failure): Promise<unknown[]> {
    if (this.#isOutage(failure)) {
      const suspicion = this.#hooks.suspicionOf?.(failure.error);
      if (suspicion && records.length === 1) {
        this.#hold(records[0], failure, suspicion === 'likely');
        return [];
      }
      if (suspicion !== 'likely') throw failure.error;
    }
    if (failure.error instanceof PartialWriteError) {
      const { rejected } = failure.error;
      for (const [at, error] of rejected) await this.#reject(records[at], { ...failure, error });
      return records.filter((_, at) => !rejected.has(at));
    }
    if (records.length <= 1) {
      for (const record of records) await this.#reject(record, failure);
      return [];
    }
    const middle = Math.ceil(records.length / 2);
    const written: unknown[][] = [];
    for (const half of [records.slice(0, middle), records.slice(middle)]) {
      const failureOfHalf = await this.#write(half);
      written.push(failureOfHalf ? await this.#salvage(half, failureOfHalf) : half);
    }
    return written.flat();
  }

  // A part that is known to hold a bad record is not retried, but a lone record and an outage are.
  async #write(part: unknown[]): Promise<Failure | undefined> {
    const attempt = (mayRetry: boolean): Promise<Failure | undefined> =>
      new Promise((resolve) => {
        this.#onPartWritten = resolve;
        this.#turn = this.#suspects?.begin() ?? 0;
        this.caller.call(part as T, mayRetry);
      });
    let failure = await attempt(part.length === 1);
    const isToHalve = failure && this.#hooks.suspicionOf?.(failure.error) === 'likely';
    if (failure && part.length > 1 && this.#isOutage(failure) && !isToHalve) {
      failure = await attempt(true);
    }
    this.#onPartWritten = undefined;
    return failure;
  }

  #hold(record: unknown, failure: Failure, isLikely: boolean): void {
    const receipt = this.item?.receipt?.claim();
    const reject = async (): Promise<void> => {
      if (this.host.outlet.isStopped) receipt?.spoil();
      await this.#reject(record, failure);
    };
    this.#suspects?.hold({ turn: this.#turn, error: failure.error, isLikely, receipt, reject });
  }

  async #reject(record: unknown, failure: Failure): Promise<void> {
    const { onError, name } = this.policy;
    const { outlet } = this.host;
    if (outlet.isStopped) return;
    outlet.member.noteFailure(failure.error);
    if (typeof onError === 'function') {
      await onError({ value: record as never, stage: name, ...failure });
    }
  }
}
