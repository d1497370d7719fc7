import { steadyTime, wallTime } from '../../base/clock.js';
import type { Outage } from '../../base/outage.js';
import { nameOfRecord, reasonOf } from '../../base/reason.js';
import { outagesIn } from '../meters/health.js';
import { ordersAtStake } from '../meters/order.js';
import { making, Place } from '../meters/place.js';
import { Sampler } from '../meters/sampler.js';
import type { RecentError, RunStats } from '../meters/stats.js';
import { Receipt, Stake } from './receipt.js';

const RECENT_ERRORS = 20;

/** The source or stage that an error came from, or that it first reached from a stock operator. */
interface Blame {
  readonly error: unknown;
  readonly member: { readonly label: string } | undefined;
  readonly isBefore: boolean;
}

/** What is measured of one run. */
export class Watch {
  readonly root = new Place();
  readonly bornAt = making.count;
  /** Of the sources, stages and stores whose last attempt has failed. */
  readonly outages = new Set<Outage>();
  readonly sampler = new Sampler();
  /** The `stages` of each snapshot that was taken just after a change. */
  readonly unsettled = new WeakSet<RunStats['stages']>();
  /** The stock operator that last paused a source or stage, and the limit that it had reached. */
  fullOperator: { readonly name: string; readonly limit: string } | undefined = undefined;
  /** When each timed item that is unfinished was read, oldest first. */
  readonly #unfinished = new Set<{ readonly readAt: number }>();
  readonly #errors: RecentError[] = [];
  #blame: Blame | undefined;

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

  noteError(stage: string, error: unknown, of?: { readonly value: unknown }): void {
    const record = of && { record: nameOfRecord(of.value) };
    this.#errors.push({ stage, at: wallTime(), message: reasonOf(error), ...record });
    if (this.#errors.length > RECENT_ERRORS) this.#errors.shift();
  }

  blame(error: unknown, member: Blame['member'], isBefore: boolean): void {
    if (!this.#blame || !Object.is(this.#blame.error, error))
      this.#blame = { error, member, isBefore };
  }

  endingOf(error: unknown): NonNullable<RunStats['ending']> {
    const message = reasonOf(error);
    if (!this.#blame || !Object.is(this.#blame.error, error)) return { message };
    const { member, isBefore } = this.#blame;
    if (!isBefore)
      return member ? { message, stage: member.label, place: member.label } : { message };
    if (!member) return { message, place: 'a stock operator at the end' };
    return { message, stage: member.label, place: `a stock operator before ${member.label}` };
  }

  figures(isWhole: boolean): Omit<RunStats, 'name' | 'state' | 'elapsedMs'> {
    this.sampler.look();
    const [first] = this.#unfinished;
    let oldestMs = first ? steadyTime() - first.readAt : 0;
    const rows = this.root.list();
    const [orders, outages] = [ordersAtStake(rows), outagesIn(isWhole ? [] : this.outages)];
    const stages = rows.map(({ name, row, inputs, within }) => {
      const { figures, heldSince } = row.figures(isWhole);
      // An item that is stuck may be one that was not timed.
      oldestMs = Math.max(oldestMs, wallTime() - heldSince);
      const [keepsOrder, outage] = [orders.has(name), outages.get(name)];
      const notes = { ...(keepsOrder && { keepsOrder }), ...(outage && { outage }) };
      return { name, inputs, within, ...figures, ...notes };
    });
    if (!isWhole && this.sampler.hasJustChanged) this.unsettled.add(stages);
    const span = this.sampler.meter.span(isWhole);
    return {
      latencyMs: span.latency.summary(),
      latencyHistogram: this.sampler.meter.span(true).latency.buckets(),
      oldestMs,
      eventLoop: span.shareOf('cpu'),
      errors: [...this.#errors],
      stages,
    };
  }
}
