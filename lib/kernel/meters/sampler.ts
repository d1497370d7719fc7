import { after, wallTime, type Timer } from '../../base/clock.js';
import { Meter, SETTLING_MS } from './meter.js';
import { loopTimes, Profiler } from './profiler.js';
import { StatsRow } from './stats-row.js';

const MEAN_TICK_MS = 12;
const SPAN_MS = 2000;
const QUIET_TICKS = 3;
/** Ticks that step by this are spread evenly, and fall in with no rhythm of the pipeline. */
const GOLDEN_RATIO = 0.618034;

/** Looks at a run's stages every few milliseconds. While nothing moves, it sleeps and has no timer. */
export class Sampler {
  /** Set while a handle watches the run. */
  isOn = false;
  readonly #rows: StatsRow[] = [];
  readonly #profiler = new Profiler();
  /** What the profiler has yet to review. */
  #lately = { ms: 0, activeMs: 0, moves: 0 };
  #timer: Timer | undefined;
  #lookedAt = wallTime();
  #turnedOverAt = this.#lookedAt;
  #changedAt = -Infinity;
  #loop = loopTimes();
  #phase = 0;
  #quietTicks = 0;

  readonly wake = (): boolean => {
    if (this.isOn && !this.#timer) {
      this.#account();
      this.#quietTicks = 0;
      this.#schedule();
    }
    return this.isOn;
  };

  /** Its `latency` is from source to sink, and its `cpu` is the event loop's. */
  readonly meter = new Meter(this.wake);

  readonly addRow = (): StatsRow => {
    const row = new StatsRow(new Meter(this.wake, this.#profiler));
    this.#rows.push(row);
    return row;
  };

  /** Brings the meters up to now. Says whether an item has moved since the last look. */
  look(): boolean {
    const moves = this.#rows.reduce((sum, row) => sum + row.observe(), 0);
    this.#lately.moves += moves;
    this.#account();
    return moves > 0;
  }

  /** After a change, what went before is no longer recent. */
  beginAnew(): void {
    this.look();
    this.#changedAt = this.#turnedOverAt = this.#lookedAt;
    for (const { meter } of [this, ...this.#rows]) meter.beginAnew();
  }

  /** The recent figures are still partly from before a change. */
  get hasJustChanged(): boolean {
    return this.#lookedAt - this.#changedAt < SETTLING_MS;
  }

  stop(): void {
    this.look();
    this.isOn = false;
    this.#timer?.unsubscribe();
  }

  #account(): void {
    if (!this.isOn) return;
    const now = wallTime();
    const ms = Math.max(now - this.#lookedAt, 0);
    this.#lookedAt = now;
    // After a long sleep, only its end is recent.
    if (ms > 2 * SPAN_MS) {
      this.#addTime(ms - SPAN_MS, ms);
      this.#turnOver();
    }
    this.#addTime(ms > 2 * SPAN_MS ? SPAN_MS : ms, ms);
    if (now - this.#turnedOverAt >= SPAN_MS || ms > 2 * SPAN_MS) this.#turnOver();
  }

  #addTime(ms: number, sinceLastLook: number): void {
    for (const row of this.#rows) row.account(ms);
    this.meter.current.ms += ms;
    const [before, loop] = [this.#loop, loopTimes()];
    if (!before || !loop || ms === 0) return;
    this.#loop = loop;
    const active = loop.active - before.active;
    // On a virtual clock the real loop is always at work, which says nothing of the pipeline.
    const isRealTime = Math.abs(active + loop.idle - before.idle - sinceLastLook) < 2;
    if (!isRealTime) return;
    this.meter.current.cpu += Math.min(active, ms);
    this.#lately.ms += ms;
    this.#lately.activeMs += Math.min(active, ms);
  }

  #turnOver(): void {
    this.#turnedOverAt = this.#lookedAt;
    for (const { meter } of [this, ...this.#rows]) meter.turnOver();
  }

  #schedule(): void {
    const members = this.#rows.reduce((count, { live }) => count + live.size, 0);
    this.#phase = (this.#phase + GOLDEN_RATIO) % 1;
    // A look costs more the more there is to look at.
    const delay = Math.ceil((2 * MEAN_TICK_MS + members / 20) * this.#phase);
    this.#timer = after(delay, this.#tick);
  }

  readonly #tick = (): void => {
    this.#quietTicks = this.look() ? 0 : this.#quietTicks + 1;
    const { ms, activeMs, moves } = this.#lately;
    this.#profiler.review(ms, activeMs, moves);
    this.#lately = { ms: ms / 2, activeMs: activeMs / 2, moves: moves / 2 };
    for (const { meter } of [this, ...this.#rows]) meter.tick();
    this.#timer = undefined;
    if (this.#quietTicks < QUIET_TICKS) this.#schedule();
  };
}
