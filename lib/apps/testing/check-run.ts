import type { Observable } from 'rxjs';
import { start } from '../../../sinks/run.js';
import { every, sleep } from '../../base/clock.js';
import { LONGEST_DELAY_MS } from '../../base/options.js';
import type { RunHandle } from '../../kernel/flow/start.js';

export const DEFAULT_TIMEOUT_MS = 20_000;
const DEADLINE_TICKS = 20;
const DEFAULT_QUIET_MS = 10;
const QUIET_TURNS = 10;

export interface Timing {
  /** How long one check may take. 20,000 by default. */
  readonly timeoutMs?: number;
  /** After this long without progress, it counts as stalled. 10 by default; allow for a round trip. */
  readonly quietMs?: number;
}

/** One run of one check. It ends at the first broken demand or at its deadline, and cleans up. */
export class CheckRun {
  readonly #cleanUps: (() => unknown)[] = [];
  readonly #conditions = new Map<() => boolean, () => void>();
  #awaited = 'the check';
  #isOver = false;
  #fail: (error: unknown) => void = () => undefined;

  private constructor(readonly quietMs: number) {}

  static async conduct(
    test: (check: CheckRun) => unknown,
    { timeoutMs = DEFAULT_TIMEOUT_MS, quietMs = DEFAULT_QUIET_MS }: Timing,
  ): Promise<void> {
    const check = new CheckRun(quietMs);
    const errors: unknown[] = [];
    const keep = (error: unknown): unknown => errors.push(error);
    await check.#within(timeoutMs, () => test(check)).catch(keep);
    check.#isOver = true;
    check.#awaited = 'the clean-up';
    for (const cleanUp of check.#cleanUps.reverse()) {
      await check.#within(timeoutMs, cleanUp).catch(keep);
    }
    if (errors.length > 0) throw errors[0];
  }

  get isOver(): boolean {
    return this.#isOver;
  }

  /** Fails the check from the side, where the subject cannot catch the error. */
  demand(condition: boolean, problem: string): void {
    if (!condition) this.fail(new Error(problem));
  }

  readonly fail = (error: unknown): void => {
    if (!this.#isOver) this.#fail(error);
  };

  /** Gives a function that cleans up early. Either way, it happens once. */
  onEnd(cleanUp: () => unknown): () => Promise<unknown> {
    let cleaning: Promise<unknown> | undefined;
    const once = (): Promise<unknown> => (cleaning ??= Promise.resolve().then(cleanUp));
    // A set-up that outlasted the deadline still has to be undone.
    if (this.#isOver) once().catch(() => undefined);
    else this.#cleanUps.push(once);
    return once;
  }

  /** Cleans up after all else. */
  atLast(cleanUp: () => unknown): void {
    if (this.#isOver) this.onEnd(cleanUp);
    else this.#cleanUps.unshift(cleanUp);
  }

  start(pipeline: Observable<unknown>): RunHandle {
    if (this.#isOver) throw new Error('The check is over.');
    const handle = start(pipeline, { drainTimeoutMs: LONGEST_DELAY_MS });
    const ended = handle.done.catch(() => undefined);
    this.onEnd(() => {
      handle.abort();
      return ended;
    });
    return handle;
  }

  /** Awaits `work`. If the deadline comes first, the error says `what` did not happen. */
  async wait<T>(what: string, work: PromiseLike<T> | T): Promise<T> {
    if (!this.#isOver) this.#awaited = what;
    return work;
  }

  /** Waits until `isMet`, which is asked after each `notify`. The run must last until then. */
  async until(what: string, isMet: () => boolean, run: RunHandle): Promise<void> {
    const met = new Promise<void>((resolve) => this.#conditions.set(isMet, resolve));
    this.notify();
    await this.wait(what, Promise.race([met, run.done]));
    if (!isMet()) throw new Error(`The run ended while the check waited for ${what}.`);
  }

  /** The error with which a run ends. It must not succeed. */
  failureOf(run: RunHandle): Promise<unknown> {
    const succeed = (): never => {
      throw new Error('The run succeeded, though it should have failed.');
    };
    return this.wait(
      'the run to fail',
      run.done.then(succeed, (error: unknown) => error),
    );
  }

  notify(): void {
    for (const [isMet, resolve] of this.#conditions) {
      if (!isMet()) continue;
      this.#conditions.delete(isMet);
      resolve();
    }
  }

  /**
   * Lets the subject go on until `progress` stands still. No event says that nothing more will
   * happen, but no demand depends on it either: moving on too soon can only miss a fault.
   */
  async quiet(progress: () => unknown): Promise<void> {
    let last: unknown;
    for (let turns = 0; turns < QUIET_TURNS && !this.#isOver; turns++) {
      await this.wait('the pipeline to come to rest', sleep(this.quietMs / QUIET_TURNS));
      const now = await progress();
      if (now !== last) turns = 0;
      last = now;
    }
  }

  // The deadline counts ticks, so the time for which a busy machine froze the process is left out.
  async #within(timeoutMs: number, work: () => unknown): Promise<void> {
    let ticks = 0;
    const deadline = every(timeoutMs / DEADLINE_TICKS, () => {
      if (++ticks < DEADLINE_TICKS) return;
      this.#fail(new Error(`Gave up after ${timeoutMs} ms, waiting for ${this.#awaited}.`));
    });
    try {
      await new Promise((resolve, reject) => {
        this.#fail = reject;
        Promise.resolve().then(work).then(resolve, reject);
      });
    } finally {
      deadline.unsubscribe();
    }
  }
}
