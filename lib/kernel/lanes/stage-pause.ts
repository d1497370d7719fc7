import { wallTime } from '../../base/clock.js';
import { delayAskedBy } from '../../base/retry-after.js';

/** A service that asks one call to wait means all of them, so none of its stage starts meanwhile. */
export class StagePause {
  /** 0 once it is over. Every call looks at it. */
  until = 0;

  heed(error: unknown): void {
    const ms = delayAskedBy(error);
    if (ms > 0) this.until = Math.max(this.until, wallTime() + ms);
  }

  msLeft(): number {
    if (this.until === 0) return 0;
    const ms = Math.ceil(this.until - wallTime());
    if (ms <= 0) this.until = 0;
    return Math.max(ms, 0);
  }
}
