import { PartialWriteError } from '../../base/errors.js';
import type { Inlet } from '../flow/inlet.js';
import type { Item } from '../flow/item.js';
import { Stake } from '../runs/receipt.js';
import { Lane, type LaneHost, type LanePolicy } from './lane.js';
import type { Suspects } from './suspects.js';
import { DueSyncs, sentBy } from '../flow/on-error.js';

/** What a lane needs to know of its sink. */
export interface WriteHooks {
  /** Such an error is no record's fault: after `retry` it fails the run, whatever `onError` says. */
  readonly isOutage?: (error: unknown) => boolean;
  /**
   * For an outage that one record can also cause, such as a server's internal error. With `onError`,
   * the record is rejected if later ones are written. Only a `'likely'` cause has a batch halved,
   * unless the outage is waited out.
   */
  readonly suspicionOf?: (error: unknown) => 'likely' | 'possible' | undefined;
  /** The lane's last write has overtaken suspects. With `true`, it is made again after theirs. */
  readonly willRepeat?: (written: unknown, lane: number) => boolean;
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
  #hasOvertaken = false;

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
    const isWritten = !Array.isArray(batch) || batch.length > 0;
    const [suspects, turn] = [this.#suspects, this.#turn];
    suspects?.closeCase(this.item);
    this.#hasOvertaken = isWritten && suspects?.noteOvertaking(turn) === true;
    if (this.#hasOvertaken && !this.#onPartWritten) {
      this.#conclude(() => Promise.resolve(this.#settled(Array.isArray(batch) ? batch : [batch])));
      suspects?.end(turn, true);
      return;
    }
    suspects?.end(turn, isWritten);
    if (this.#onPartWritten) this.#onPartWritten();
    else this.#passOn(batch as T);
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
    const [suspects, turn] = [this.#suspects, this.#turn];
    const isLastTry = suspects?.closeCase(this.item) ?? false;
    this.#hasOvertaken =
      error instanceof PartialWriteError && suspects?.noteOvertaking(turn) === true;
    const goesOnTrial = !isLastTry && suspects?.waitsOut && this.#hooks.suspicionOf?.(error);
    if (this.#onPartWritten) {
      this.#onPartWritten({ error, attempts });
    } else if (this.policy.onError === 'fail' && !goesOnTrial) {
      super.gaveUp(error, attempts);
    } else {
      const records: unknown[] = Array.isArray(batch) ? batch : [batch];
      this.#conclude(() => this.#salvage(records, { error, attempts }, isLastTry));
    }
    suspects?.end(turn, false);
  }

  /** Ends an item with the records that `work` gives. */
  #conclude(work: () => Promise<unknown[]>): void {
    this.whenDone(this.#suspects?.during(work) ?? work(), (written) => {
      if (written.length === 0) this.finishEmpty();
      else this.#passOn(this.#asItem(written));
    });
  }

  #asItem(records: unknown[]): T {
    return (Array.isArray(this.item?.value) ? records : records[0]) as T;
  }

  /** Gives the records of the last write, or none if they are to be written again. */
  #settled(written: unknown[]): unknown[] {
    if (!this.#hasOvertaken || written.length === 0) return written;
    if (!this.#hooks.willRepeat?.(this.#asItem(written), this.index)) return written;
    this.#hold(written);
    return [];
  }

  #passOn(written: T): void {
    const { whenDurable } = this.#hooks;
    const receipt = this.item?.receipt;
    // With nothing at stake it would only hold up a cut.
    if (whenDurable && receipt && receipt.stake !== Stake.none) {
      receipt.claim();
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
  async #salvage(records: unknown[], failure: Failure, isLastTry = false): Promise<unknown[]> {
    if (this.#isOutage(failure)) {
      if (!this.#hooks.suspicionOf?.(failure.error)) throw failure.error;
      if (records.length > 1 && !this.#isToHalve(failure)) throw failure.error;
      if (records.length === 1 && !isLastTry) {
        this.#hold(records, failure);
        return [];
      }
    }
    if (failure.error instanceof PartialWriteError) {
      const { rejected } = failure.error;
      const syncs = new DueSyncs();
      for (const [at, error] of rejected) {
        await this.#reject(records[at], { ...failure, error }, syncs);
      }
      await syncs.run();
      return this.#settled(records.filter((_, at) => !rejected.has(at)));
    }
    if (records.length <= 1) {
      for (const record of records) await this.#reject(record, failure);
      return [];
    }
    const middle = Math.ceil(records.length / 2);
    const written: unknown[][] = [];
    for (const half of [records.slice(0, middle), records.slice(middle)]) {
      if (this.#suspects?.areGoingBack) {
        this.#hold(half);
        continue;
      }
      const failureOfHalf = await this.#write(half);
      written.push(failureOfHalf ? await this.#salvage(half, failureOfHalf) : this.#settled(half));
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
    if (failure && part.length > 1 && this.#isOutage(failure) && !this.#isToHalve(failure)) {
      failure = await attempt(true);
    }
    this.#onPartWritten = undefined;
    return failure;
  }

  /** Where the run would not fail, a batch that is never halved could hold it up for ever. */
  #isToHalve({ error }: Failure): boolean {
    const suspicion = this.#hooks.suspicionOf?.(error);
    return suspicion === 'likely' || (suspicion !== undefined && this.#suspects?.waitsOut === true);
  }

  #hold(records: unknown[], failure?: Failure): void {
    const error = failure?.error;
    const receipt = this.item?.receipt?.claim();
    const reject =
      failure &&
      (async (): Promise<void> => {
        if (this.host.outlet.isStopped) receipt?.spoil();
        await this.#reject(records[0], failure);
      });
    this.#suspects?.hold({
      turn: this.#turn,
      value: this.#asItem(records),
      error,
      isLikely: failure !== undefined && this.#hooks.suspicionOf?.(error) === 'likely',
      receipt,
      reject,
    });
  }

  async #reject(record: unknown, failure: Failure, syncs?: DueSyncs): Promise<void> {
    const { onError, name } = this.policy;
    const { outlet } = this.host;
    if (outlet.isStopped) return;
    outlet.member.noteFailure(failure.error, record, onError);
    if (onError === 'fail') throw failure.error;
    if (typeof onError === 'function') {
      await onError(sentBy(outlet, { value: record as never, stage: name, ...failure }, syncs));
    }
  }
}
