import Bottleneck from 'bottleneck';
import { after, type Timer } from '../../base/clock.js';
import {
  blockSizes,
  type PermitEvents,
  type Permits,
  type Refund,
  type Window,
} from './limiter.js';

interface Grant {
  readonly weight: number;
  left: number;
  /** What is not used of it can be spent again. */
  isHeld: boolean;
  expiry: Timer | undefined;
  readonly giveBack: () => void;
}

/**
 * The permits of one process, granted by Bottleneck.
 *
 * Its reservoir lets twice the limit through around a refill. So `limit` is its `maxConcurrent`, a
 * block of permits is one job, and the job ends `perMs` after its last use.
 */
export class LocalPermits implements Permits {
  readonly #window: Window;
  readonly #events: PermitEvents;
  readonly #bottleneck: Bottleneck;
  readonly #nextBlock: () => number;
  /** Grants with permits left, oldest first. */
  #open: Grant[] = [];
  readonly #justUsed = new Set<Grant>();
  #grants = 0;
  /** The weight of the grant that is being asked for, or 0. */
  #asking = 0;
  /** What calls have used beyond their permits. It is paid before anybody else is let in. */
  #debt = 0;

  constructor(window: Window, events: PermitEvents) {
    this.#window = window;
    this.#events = events;
    this.#bottleneck = new Bottleneck({ maxConcurrent: window.limit });
    this.#nextBlock = blockSizes(window);
  }

  available(): number {
    return this.#open.reduce((sum, grant) => sum + grant.left, 0);
  }

  spend(cost: number): Refund {
    const parts: [Grant, number][] = [];
    for (let owed = cost, grant = this.#open[0]; grant && owed > 0; grant = this.#open[0]) {
      const spent = Math.min(owed, grant.left);
      owed -= spent;
      grant.left -= spent;
      parts.push([grant, spent]);
      if (grant.left === 0) this.#open.shift();
      grant.expiry?.unsubscribe();
      // The window starts once the caller has used the permit, not before.
      if (this.#justUsed.size === 0) queueMicrotask(this.#holdJustUsed);
      this.#justUsed.add(grant);
    }
    return (permits) => {
      this.#refund(parts, permits);
    };
  }

  overdraw(cost: number): void {
    this.#debt += cost;
    this.#payDebt();
  }

  cancel(): void {
    if (this.#grants === 0) this.#events.idle();
  }

  request(cost: number): void {
    if (this.#asking > 0) return;
    this.#grants++;
    const weight = (this.#asking = this.#nextWeight(cost));
    void this.#bottleneck.schedule({ weight }, () => this.#grant(weight));
  }

  // A job that outweighs `maxConcurrent` would wait for ever, so one that was asked for is let in.
  retune(): void {
    this.#open = [];
    this.#bottleneck.updateSettings({ maxConcurrent: Math.max(this.#window.limit, this.#asking) });
  }

  /** Only to the grants that they came from, since another's permits would be free too early. */
  #refund(parts: readonly [Grant, number][], permits: number): void {
    let rest = permits;
    for (const [grant, spent] of parts.toReversed()) {
      const back = Math.min(rest, spent);
      rest -= back;
      if (back === 0 || !grant.isHeld) continue;
      if (!this.#open.includes(grant)) this.#open.unshift(grant);
      grant.left += back;
    }
    this.#payDebt();
    this.#events.changed();
  }

  #payDebt(): void {
    if (this.#debt === 0) return;
    const paid = Math.min(this.#debt, this.available());
    this.spend(paid);
    this.#debt -= paid;
    if (this.#debt > 0) this.request(Math.min(this.#debt, this.#nextBlock()));
  }

  readonly #holdJustUsed = (): void => {
    for (const grant of this.#justUsed) this.#hold(grant);
    this.#justUsed.clear();
  };

  #hold(grant: Grant): void {
    const expire = (): void => {
      this.#open = this.#open.filter((open) => open !== grant);
      grant.isHeld = false;
      grant.giveBack();
      if (--this.#grants === 0) this.#events.idle();
    };
    grant.expiry = after(this.#window.perMs, expire, { isBackground: true });
  }

  #grant(weight: number): Promise<void> {
    return new Promise((giveBack) => {
      const grant: Grant = { weight, left: weight, isHeld: true, expiry: undefined, giveBack };
      this.#asking = 0;
      if (weight <= this.#window.limit) {
        this.#open.push(grant);
        this.#hold(grant);
      } else {
        this.retune();
        this.#grants--;
        giveBack();
      }
      this.#payDebt();
      this.#events.changed();
    });
  }

  #nextWeight(cost: number): number {
    const lacking = Math.ceil(cost - this.available());
    const ungranted = this.#open.reduce((rest, grant) => rest - grant.weight, this.#window.limit);
    if (lacking <= ungranted) return Math.min(ungranted, Math.max(lacking, this.#nextBlock()));
    // The rest cannot be had while these grants are held, so their last permits go unused.
    this.#open = [];
    return Math.ceil(cost);
  }
}
