import { wallTime } from './clock.js';
import { messageOf } from './errors.js';
import type { Log } from './log.js';

/** A shorter one, such as a deadlock or a reconnection, is not worth a line. */
const TELL_AFTER_MS = 1000;

/** The run that an outage holds up. */
interface Surroundings {
  readonly log: Log;
  /** A source of it never ends, so there is no later run to leave the work to. */
  readonly isEndless: boolean;
}

/** Follows the outages of one source's or stage's system, and logs when each begins and ends. */
export class Outage {
  readonly #name: string;
  readonly #run: () => Surroundings;
  #since: number | undefined = undefined;
  #isTold = false;

  constructor(name: string, run: () => Surroundings) {
    this.#name = name;
    this.#run = run;
  }

  get isEndless(): boolean {
    return this.#run().isEndless;
  }

  get isOn(): boolean {
    return this.#since !== undefined;
  }

  /** An attempt has failed, and will be made again. */
  goesOn(error: unknown): void {
    this.#since ??= wallTime();
    if (this.#isTold || wallTime() - this.#since < TELL_AFTER_MS) return;
    this.#isTold = true;
    this.#run().log.warn(
      `${this.#name} waits for its system, and tries again: ${messageOf(error)}`,
    );
  }

  /** The system has answered. */
  end(): void {
    if (this.#since === undefined) return;
    const seconds = Math.round((wallTime() - this.#since) / 1000);
    if (this.#isTold) this.#run().log.warn(`${this.#name} goes on, after ${seconds} s.`);
    this.#since = undefined;
    this.#isTold = false;
  }
}
