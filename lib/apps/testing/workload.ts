import { setImmediate as nextTurn } from 'node:timers/promises';
import type { CheckRun } from './check-run.js';
import { Latch } from './latch.js';
import { recordsIn, type TestItem } from './records.js';

/**
 * The handler that a check gives its subject. It answers with the value that it got: at once, late
 * or with an error, as the check needs. Pass on the handler's context, so that it sees the signal.
 */
export type Work = <T extends TestItem>(
  value: T,
  context?: { readonly signal: AbortSignal },
) => T | Promise<T>;

/** A check's side of `work`: it decides how each call goes, and keeps count. */
export class Workload {
  readonly latch = new Latch();
  /** Each call takes a few turns of the event loop, so that later ones overtake earlier ones. */
  isUneven = true;
  /** Called as each call starts. An error that it gives is the call's outcome. */
  onCall: (id: number) => Error | undefined = () => undefined;
  calls = 0;
  mostAtOnce = 0;
  /** The calls that are under way, each with its signal. */
  readonly running = new Set<{ readonly signal: AbortSignal | undefined }>();
  readonly #check: CheckRun;

  constructor(check: CheckRun) {
    this.#check = check;
  }

  readonly work: Work = (value, context) => {
    const call = { signal: context?.signal };
    const turns = this.isUneven ? 5 - ((2 * this.calls) % 5) : 0;
    const error = this.onCall(recordsIn(value)[0]?.id ?? -1);
    this.calls++;
    this.running.add(call);
    this.mostAtOnce = Math.max(this.mostAtOnce, this.running.size);
    this.#check.notify();
    const end = (): typeof value => {
      this.running.delete(call);
      if (error) throw error;
      return value;
    };
    return turns > 0 || this.latch.opened ? this.#take(turns).then(end) : end();
  };

  async #take(turns: number): Promise<void> {
    await this.latch.opened;
    for (let turn = 0; turn < turns; turn++) await nextTurn();
  }
}
