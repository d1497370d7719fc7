import { steadyTime, wallTime } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { Place, type NamedPlace } from '../meters/place.js';
import { Sampler } from '../meters/sampler.js';
import type { RecentError, RunStats } from '../meters/stats.js';
import { Receipt, Stake } from './receipt.js';

const RECENT_ERRORS = 20;
const LONGEST_MESSAGE = 500;

/** What is measured of one run. */
export class Watch {
  readonly root = new Place();
  readonly sampler = new Sampler();
  /** The `stages` of each snapshot that was taken just after a change. */
  readonly unsettled = new WeakSet<RunStats['stages']>();
  /** The stock operator that last paused a source or stage, and the limit that it had reached. */
  fullOperator: { readonly name: string; readonly limit: string } | undefined = undefined;
  /** When each timed item that is unfinished was read, oldest first. */
  readonly #unfinished = new Set<{ readonly readAt: number }>();
  readonly #errors: (Omit<RecentError, 'stage'> & { readonly place: NamedPlace })[] = [];

  /** Times an item from now until it is finished. Without a receipt, it gets one just for this. */
  follow(receipt: Receipt | undefined, weight = this.sampler.meter.sample()): Receipt | undefined {
    const { meter } = this.sampler;
    if (weight === 0) return receipt;
    const item = { readAt: steadyTime() };
    this.#unfinished.add(item);
    const settle = (finished: boolean, wasApplied: boolean): void => {
      this.#unfinished.delete(item);
      if (finished) meter.current.latency.add(steadyTime() - item.readAt, weight);
      receipt?.settle(finished, wasApplied);
    };
    return receipt?.standIn(settle) ?? new Receipt(settle, Stake.none);
  }

  noteError(place: NamedPlace, error: unknown): void {
    const message = messageOf(error).slice(0, LONGEST_MESSAGE);
    this.#errors.push({ place, at: wallTime(), message });
    if (this.#errors.length > RECENT_ERRORS) this.#errors.shift();
  }

  figures(isWhole: boolean): Omit<RunStats, 'name' | 'state' | 'elapsedMs'> {
    this.sampler.look();
    const [first] = this.#unfinished;
    let oldestMs = first ? steadyTime() - first.readAt : 0;
    const stages = this.root.list().map(({ name, row, inputs, within }) => {
      const { figures, heldSince } = row.figures(isWhole);
      // An item that is stuck may be one that was not timed.
      oldestMs = Math.max(oldestMs, wallTime() - heldSince);
      return { name, inputs, within, ...figures };
    });
    if (!isWhole && this.sampler.hasJustChanged) this.unsettled.add(stages);
    const span = this.sampler.meter.span(isWhole);
    return {
      latencyMs: span.latency.summary(),
      oldestMs,
      eventLoop: span.shareOf('cpu'),
      errors: this.#errors.map(({ place, ...error }) => ({ stage: place.label, ...error })),
      stages,
    };
  }
}
