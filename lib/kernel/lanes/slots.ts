import type { Member } from '../runs/run.js';
import type { Knob } from '../meters/watched.js';
import { mostOf } from './adaptive.js';
import { Governor } from './governor.js';
import type { Strategy } from './settings.js';

/** How many handlers a stage may run now: as its options, `adaptive`, `tune` and `pause` say. */
export class Slots {
  open = 0;
  /** The concurrency that it was made with, or the most that `adaptive` may choose. */
  readonly most: number;
  readonly #member: Member;
  readonly #strategy: Pick<Strategy<never, never>, 'isPinned' | 'isTunable'>;
  readonly #onChange: () => void;
  #governor: Governor | undefined;

  constructor(
    member: Member,
    strategy: Pick<Strategy<never, never>, 'concurrency' | 'isPinned' | 'isTunable'>,
    onChange: () => void,
  ) {
    const { concurrency } = strategy;
    this.most = mostOf(concurrency);
    this.#member = member;
    this.#strategy = strategy;
    this.#onChange = onChange;
    if (typeof concurrency !== 'number') {
      this.#governor = new Governor(concurrency.min, concurrency.max);
      member.meter.isExact = true;
    }
    member.counters.concurrency = typeof concurrency === 'number' ? concurrency : concurrency.min;
    this.open = member.isPaused ? 0 : member.counters.concurrency;
  }

  attempted(ms: number, hasFailed: boolean): void {
    const { active, concurrency } = this.#member.counters;
    const next = this.#governor?.attempted(ms, hasFailed, active) ?? concurrency;
    // The attempt that has just ended is about to wake the stage.
    if (next !== concurrency) this.#set(next);
  }

  refresh(): void {
    this.#set(this.#member.counters.concurrency);
    this.#onChange();
  }

  knob(): Knob | undefined {
    if (!this.#strategy.isTunable) return undefined;
    const because = 'its keys are hashed to that many lanes';
    return {
      value: this.#member.counters.concurrency,
      most: this.#strategy.isPinned ? { value: this.most, because } : undefined,
      set: (concurrency) => {
        this.#governor = undefined;
        this.#member.counters.concurrency = concurrency;
        this.refresh();
      },
    };
  }

  #set(concurrency: number): void {
    this.#member.counters.concurrency = concurrency;
    this.open = this.#member.isPaused ? 0 : concurrency;
  }
}
