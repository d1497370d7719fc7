import { steadyTime } from '../../base/clock.js';
import { Histogram } from './histogram.js';
import { Profiler } from './profiler.js';

/** In one tick of the sampler, about this many calls are timed. */
const SAMPLES_IN_A_TICK = 8;
const LONGEST_STRIDE = 4096;

/** A shorter stretch than this shows little but chance, and queues that fill or empty. */
export const SETTLING_MS = 500;

/** What a stage's slots are doing at one moment. Those that are not counted here are starved. */
export interface Observation {
  readonly slots: number;
  readonly busy?: number;
  readonly blocked?: number;
  /** Of those that are busy. */
  readonly limited?: number;
  /** Of those that are starved. */
  readonly keyBound?: number;
}

export const SHARES = ['busy', 'blocked', 'limited', 'keyBound'] as const;

const SUMS = ['ms', 'cpu', 'cpuBefore', 'backlog', 'emitted', ...SHARES] as const;

/** What was measured over a stretch of time. Shares are summed as milliseconds. */
export class Span {
  ms = 0;
  cpu = 0;
  cpuBefore = 0;
  backlog = 0;
  emitted = 0;
  busy = 0;
  blocked = 0;
  limited = 0;
  keyBound = 0;
  readonly latency = new Histogram();

  static sum(spans: readonly Span[]): Span {
    const sum = new Span();
    for (const span of spans) sum.add(span);
    return sum;
  }

  add(other: Span, share = 1): void {
    for (const figure of SUMS) this[figure] += other[figure] * share;
    this.latency.merge(other.latency, share);
  }

  shareOf(figure: (typeof SUMS)[number]): number {
    return this.ms > 0 ? Math.min(this[figure] / this.ms, 1) : 0;
  }
}

/** Decides which calls are timed, and keeps what is measured of one stage or of a run. */
export class Meter {
  current = new Span();
  /** Every call is timed, since something acts on each. */
  isExact = false;
  readonly profiler: Profiler;
  readonly #wakeSampler: () => boolean;
  #previous = new Span();
  #earlier = new Span();
  #beforeChange = new Span();
  #untilSample = 1;
  #stride = 1;
  #samples = 0;

  /** `wakeSampler` says whether anybody watches. */
  constructor(wakeSampler: () => boolean, profiler = new Profiler()) {
    this.profiler = profiler;
    this.#wakeSampler = wakeSampler;
  }

  /** 0 for most calls. For one that is to be timed, how many calls it stands for. */
  sample(): number {
    return --this.#untilSample > 0 ? 0 : this.#takeSample();
  }

  /** Puts the event loop's work since the profiler's last lap down to this stage. */
  charge(figure: 'cpu' | 'cpuBefore'): void {
    this.current[figure] += this.profiler.lap();
  }

  /** Counts a timed call that has just returned. */
  noteCall(beganAt: number, weight: number): void {
    this.current.cpu += (steadyTime() - beganAt) * weight;
    this.profiler.lap();
  }

  /** Work that has slowed down is soon timed in full again. */
  tick(): void {
    if (this.#samples < SAMPLES_IN_A_TICK / 4) this.#stride = Math.ceil(this.#stride / 16);
    if (this.profiler.isOn) this.#stride = 1;
    this.#untilSample = Math.min(this.#untilSample, this.#stride);
    this.#samples = 0;
  }

  /** Begins a new span. The one before the last then no longer counts as recent. */
  turnOver(): void {
    this.#earlier = Span.sum([this.#earlier, this.#previous]);
    this.#previous = this.current;
    this.current = new Span();
  }

  /** After a change, what went before fades out of the recent figures within `SETTLING_MS`. */
  beginAnew(): void {
    this.#beforeChange = this.span(false);
    this.turnOver();
    this.turnOver();
  }

  span(isWhole: boolean): Span {
    const span = Span.sum([this.current, this.#previous]);
    const share = Math.min((SETTLING_MS - span.ms) / this.#beforeChange.ms, 1);
    if (isWhole) span.add(this.#earlier);
    else if (share > 0) span.add(this.#beforeChange, share);
    return span;
  }

  #takeSample(): number {
    const weight = this.#stride;
    const isWatched = this.#wakeSampler() || this.isExact;
    if (++this.#samples % SAMPLES_IN_A_TICK === 0 && !this.isExact && !this.profiler.isOn) {
      this.#stride = Math.min(2 * weight, LONGEST_STRIDE);
    }
    this.#untilSample = this.#stride;
    return isWatched ? weight : 0;
  }
}
