import { after, type Timer } from '../../base/clock.js';
import { MOST_ITEMS } from '../../base/options.js';
import { MOST_BYTES, Scale } from '../../base/size.js';
import type { Origin } from '../runs/link.js';
import { DEFAULT_LIMITS, type Run, type StockLimits } from '../runs/run.js';

type Limit = keyof StockLimits;

/** The share of a limit at which senders go on, since pausing them for each record is slow. */
const EASES_AT: StockLimits = { maxQueued: 0.5, maxActive: 0.9, maxBuffered: 0.5 };
/** How long an operator that may be waiting for its own paused source waits for its turn first. */
const PATIENCE_MS: StockLimits = { maxQueued: 10, maxActive: 10, maxBuffered: 1000 };
/** A limit that the user has not set is also reached at this many bytes. */
const BYTES: StockLimits = {
  maxQueued: MOST_BYTES,
  maxActive: 8 * MOST_BYTES,
  maxBuffered: 4 * MOST_BYTES,
};
const WARN_AFTER_MS = 30_000;

/** The operator that a brake belongs to. */
interface Braked {
  readonly name: string;
  /** Set if it is in a group or window. */
  readonly pool?: Pool | undefined;
  /** Its other input comes from the same source, so it may need more records to let any go. */
  waitsForItsSource(): boolean;
}

/** Pauses the senders of one operator while it holds as much as the run allows. */
export class Brake {
  readonly #operator: Braked;
  #senders = new Set<Origin>();
  #limit: Limit | undefined = undefined;
  #easesAt = 0;
  /** Limits double for an operator that would otherwise wait for ever. */
  #stretch = 1;
  #mayStretch = true;
  #timer: Timer | undefined = undefined;
  #hasWarned = false;
  /** What it has put into the pool of its groups or windows. */
  readonly #pooled = { maxQueued: 0, maxActive: 0, maxBuffered: 0 };
  #pool: Pool | undefined = undefined;

  #scale: Scale | undefined = undefined;
  /** The mean of the latest values, for each unit of load. */
  #bytes = 0;

  constructor(operator: Braked) {
    this.#operator = operator;
  }

  /** For before `check`. The value adds `load` to the operator's. */
  weigh(value: unknown, load: number): void {
    const bytes = (this.#scale ??= new Scale()).weigh(value) / load;
    this.#bytes += this.#bytes === 0 ? bytes : (bytes - this.#bytes) / 8;
    if (this.#pool) this.#pool.brake.#bytes = this.#bytes;
  }

  /** For after a value has entered. */
  check(sender: Origin, limit: Limit, load: number): void {
    const { run } = sender.member;
    this.#pool ??= this.#operator.pool;
    this.#pool?.change(limit, this.#changeOf(limit, load), sender);
    let most = run.limits[limit];
    if (most * this.#bytes > BYTES[limit] && most === DEFAULT_LIMITS[limit]) {
      most = Math.ceil(BYTES[limit] / this.#bytes);
    }
    most *= this.#stretch;
    // A drain flushes a buffer only once all that is upstream has gone into it.
    if (load < most || (limit === 'maxBuffered' && run.isDraining)) return;
    if (this.#limit !== limit) this.#watchForStall(run, limit, most);
    this.#limit = limit;
    this.#easesAt = most * EASES_AT[limit];
    this.admit(sender);
  }

  /** Pauses one more sender, if the others are paused. */
  admit(sender: Origin): void {
    if (this.#limit === undefined || this.#senders.has(sender)) return;
    if (this.#limit === 'maxBuffered' && sender.member.run.isDraining) return;
    this.#senders.add(sender);
    sender.holdUp(this);
  }

  /** For after a value has left. */
  ease(limit: Limit, load: number): void {
    this.#pool?.change(limit, this.#changeOf(limit, load), undefined);
    if (limit !== this.#limit) return;
    if (load <= this.#easesAt) this.release();
    // The inner Observable that has just started may be the first to wait for the source.
    else if (limit === 'maxQueued' && !this.#timer) this.#stretchIfStarved(limit);
  }

  /** The operator has ended, and holds nothing. */
  clear(): void {
    for (const limit of Object.keys(this.#pooled) as Limit[]) this.ease(limit, 0);
  }

  release(): void {
    if (this.#limit === undefined) return;
    const senders = this.#senders;
    this.#senders = new Set();
    this.#timer?.unsubscribe();
    this.#limit = this.#timer = undefined;
    for (const sender of senders) sender.goOn(this);
  }

  onDrain(): void {
    if (this.#limit === 'maxBuffered') this.release();
  }

  #changeOf(limit: Limit, load: number): number {
    const change = load - this.#pooled[limit];
    this.#pooled[limit] = load;
    return change;
  }

  #stretchIfStarved(limit: Limit): boolean {
    if (!this.#mayStretch || !this.#operator.waitsForItsSource()) return false;
    this.#timer = after(PATIENCE_MS[limit], () => {
      this.#stretch *= 2;
      this.release();
    });
    return true;
  }

  #watchForStall(run: Run, limit: Limit, most: number): void {
    run.watch.fullOperator = { name: this.#operator.name, limit };
    this.#timer?.unsubscribe();
    this.#timer = undefined;
    this.#mayStretch = most < MOST_ITEMS;
    if (!this.#stretchIfStarved(limit) && limit !== 'maxQueued' && !this.#hasWarned) {
      this.#timer = after(WARN_AFTER_MS, () => {
        this.#hasWarned = true;
        run.log.warn(
          `${this.#operator.name} has held its limit of ${most.toLocaleString('en')} for 30 s, ` +
            `so its source is paused. If it needs more records at once, raise the run's ${limit}.`,
        );
      });
    }
  }
}

/** The operators in all groups of one `groupBy` share a limit too, since keys may be many. */
export class Pool {
  readonly brake: Brake;
  readonly #loads = { maxActive: 0, maxBuffered: 0 };

  constructor(name: string) {
    this.brake = new Brake({ name, waitsForItsSource: () => false });
  }

  change(of: Limit, by: number, sender: Origin | undefined): void {
    const limit = of === 'maxBuffered' ? of : 'maxActive';
    const load = (this.#loads[limit] += by);
    if (sender) this.brake.check(sender, limit, load);
    else this.brake.ease(limit, load);
  }
}
