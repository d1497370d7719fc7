import { after, wallTime, type Timer } from './clock.js';
import type { Happening } from './events.js';
import type { Log } from './log.js';
import { reasonOf } from './reason.js';

/** A shorter one, such as a deadlock or a reconnection, is no outage. */
export const OUTAGE_AFTER_MS = 2000;
/** With nothing left to retry, failures are forgotten after this. A run that is not ready gets no work. */
const LAPSE_MS = 10_000;

/** The run that an outage holds up. */
export interface Surroundings {
  readonly log: Log;
  /** A source of it never ends, so there is no later run to leave the work to. */
  readonly isEndless: boolean;
  readonly isOver?: boolean;
  /** Those whose last attempt has failed. */
  readonly outages?: Set<Outage>;
  /** Says whether somebody has heard it, so that it needs no line. */
  tell?(happening: Happening): boolean;
}

/** Follows the failed attempts of one source or stage, and tells when an outage begins and ends. */
export class Outage {
  /** The last attempt has failed. */
  isOn = false;
  error: unknown = undefined;
  readonly #name: string | (() => string);
  readonly #run: () => Surroundings;
  #since = 0;
  #lastAt = 0;
  #willRetry = false;
  #hasRetried = false;
  #isTold = false;
  #timer: Timer | undefined;

  constructor(name: string | (() => string), run: () => Surroundings) {
    this.#name = name;
    this.#run = run;
  }

  get name(): string {
    return typeof this.#name === 'string' ? this.#name : this.#name();
  }

  get isEndless(): boolean {
    return this.#run().isEndless;
  }

  /** For how long all attempts have failed. */
  get lastedMs(): number {
    if (!this.isOn || this.#hasLapsed) return 0;
    return (this.#willRetry ? wallTime() : this.#lastAt) - this.#since;
  }

  get #hasLapsed(): boolean {
    return !this.#willRetry && wallTime() - this.#lastAt > LAPSE_MS;
  }

  /** For other calls of the same owner, whose success says nothing of these. */
  beside(): Outage {
    return new Outage(this.#name, this.#run);
  }

  /** An attempt has failed, and will be made again. */
  goesOn(error: unknown, attempt = 1, delayMs = 0): void {
    this.#run().tell?.({ type: 'retry', stage: this.name, error, attempt, delayMs });
    this.#note(error, true);
  }

  /** An attempt has failed, and was its record's last. */
  givesUp(error: unknown): void {
    this.#note(error, false);
  }

  /** An attempt has worked. */
  end(): void {
    if (!this.isOn) return;
    const [run, afterMs] = [this.#run(), wallTime() - this.#since];
    const wasTold = this.#isTold;
    this.forget();
    if (!wasTold || run.tell?.({ type: 'recovery', stage: this.name, afterMs })) return;
    run.log.warn(`${this.name} goes on, after ${Math.round(afterMs / 1000)} s.`);
  }

  /** For an owner that makes no more attempts. */
  forget(): void {
    this.isOn = this.#isTold = false;
    this.#timer?.unsubscribe();
    this.error = this.#timer = undefined;
    this.#run().outages?.delete(this);
  }

  #note(error: unknown, willRetry: boolean): void {
    const now = wallTime();
    // A record that was refused a while ago is no part of the trouble that begins now.
    if (this.#hasLapsed) this.forget();
    const isNew = willRetry && !this.#hasRetried;
    if (!this.isOn || (isNew && !this.#isTold)) [this.#since, this.#hasRetried] = [now, false];
    this.#hasRetried ||= willRetry;
    [this.isOn, this.error, this.#lastAt, this.#willRetry] = [true, error, now, willRetry];
    this.#run().outages?.add(this);
    this.#look();
  }

  /** The next attempt may be long in coming, or hang. */
  readonly #look = (): void => {
    const run = this.#run();
    if (!this.isOn || this.#isTold || run.isOver) return;
    const leftMs = OUTAGE_AFTER_MS - this.lastedMs;
    if (leftMs > 0) {
      if (!this.#willRetry || this.#timer) return;
      this.#timer = after(leftMs, this.#onTime, { isBackground: true });
      return;
    }
    // One line serves all the calls of one owner.
    for (const other of run.outages ?? []) if (other.#isTold && other.name === this.name) return;
    this.#isTold = true;
    if (run.tell?.({ type: 'outage', stage: this.name, error: this.error })) return;
    const doing = this.#willRetry
      ? 'waits for its system, and tries again'
      : 'fails on every record';
    run.log.warn(`${this.name} ${doing}: ${reasonOf(this.error)}`);
  };

  readonly #onTime = (): void => {
    this.#timer = undefined;
    this.#look();
  };
}
