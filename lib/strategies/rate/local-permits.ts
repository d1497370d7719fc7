import Bottleneck from 'bottleneck';
import {
  backgroundTimer,
  blockSizes,
  type PermitEvents,
  type Permits,
  type Window,
} from './limiter.js';

interface Lease {
  readonly weight: number;
  left: number;
  expiry: NodeJS.Timeout | undefined;
  readonly giveBack: () => void;
}

/**
 * The permits of one process, leased from Bottleneck.
 *
 * Its reservoir lets twice the limit through around a refill. So `limit` is its `maxConcurrent`, a
 * block of permits is one job, and the job ends `perMs` after its last use.
 */
export class LocalPermits implements Permits {
  readonly #window: Window;
  readonly #events: PermitEvents;
  readonly #bottleneck: Bottleneck;
  readonly #nextBlock: () => number;
  /** Leases with permits left, oldest first. */
  #open: Lease[] = [];
  readonly #justUsed = new Set<Lease>();
  #leases = 0;
  /** The weight of the lease that is being asked for, or 0. */
  #asking = 0;

  constructor(window: Window, events: PermitEvents) {
    this.#window = window;
    this.#events = events;
    this.#bottleneck = new Bottleneck({ maxConcurrent: window.limit });
    this.#nextBlock = blockSizes(window);
  }

  available(): number {
    return this.#open.reduce((sum, lease) => sum + lease.left, 0);
  }

  spend(cost: number): void {
    for (let owed = cost, lease = this.#open[0]; lease && owed > 0; lease = this.#open[0]) {
      const spent = Math.min(owed, lease.left);
      owed -= spent;
      lease.left -= spent;
      if (lease.left === 0) this.#open.shift();
      clearTimeout(lease.expiry);
      // The window starts once the caller has used the permit, not before.
      if (this.#justUsed.size === 0) queueMicrotask(this.#holdJustUsed);
      this.#justUsed.add(lease);
    }
  }

  request(cost: number): void {
    if (this.#asking > 0) return;
    this.#leases++;
    const weight = (this.#asking = this.#nextWeight(cost));
    void this.#bottleneck.schedule({ weight }, () => this.#lease(weight));
  }

  // A job that outweighs `maxConcurrent` would wait for ever, so one that was asked for is let in.
  retune(): void {
    this.#open = [];
    this.#bottleneck.updateSettings({ maxConcurrent: Math.max(this.#window.limit, this.#asking) });
  }

  readonly #holdJustUsed = (): void => {
    for (const lease of this.#justUsed) this.#hold(lease);
    this.#justUsed.clear();
  };

  #hold(lease: Lease): void {
    lease.expiry = backgroundTimer(() => {
      this.#open = this.#open.filter((open) => open !== lease);
      lease.giveBack();
      if (--this.#leases === 0) this.#events.idle();
    }, this.#window.perMs);
  }

  #lease(weight: number): Promise<void> {
    return new Promise((giveBack) => {
      const lease: Lease = { weight, left: weight, expiry: undefined, giveBack };
      this.#asking = 0;
      if (weight <= this.#window.limit) {
        this.#open.push(lease);
        this.#hold(lease);
      } else {
        this.retune();
        this.#leases--;
        giveBack();
      }
      this.#events.changed();
    });
  }

  #nextWeight(cost: number): number {
    const lacking = Math.ceil(cost - this.available());
    const unleased = this.#open.reduce((rest, lease) => rest - lease.weight, this.#window.limit);
    if (lacking <= unleased) return Math.min(unleased, Math.max(lacking, this.#nextBlock()));
    // The rest cannot be had while these leases are held, so their last permits go unused.
    this.#open = [];
    return Math.ceil(cost);
  }
}
