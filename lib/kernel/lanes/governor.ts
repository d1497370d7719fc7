import { steadyTime } from '../../base/clock.js';
import { Round } from './round.js';

/** The slope is 0 where added slots cost a record no time, and 1 where they only queue. */
const KNEE_SLOPE = 0.72;
/** The factor of each sure move in one direction. The two small ones stay around the knee. */
const STEPS = [1.33, 1.33, 1.5];
const LONGEST_STEP = 2;
/** Rounds that are closer than this cannot be told apart by their latency. */
const SHORTEST_STEP = 1.15;
/** A slowdown by this factor, beyond what a move explains, is the service's own. */
const DEGRADED = 1.5;
const FEWEST_SAMPLES = 8;
/** A round that is in doubt goes on until its latency is this exact, or for that many turns. */
const NOISE = 0.08;
const MOST_TURNS = 16;
/** Failures may cost records, so this many rounds pass before it risks them again. */
const RESTING_ROUNDS = 8;
const FEWEST_FAILURES = 4;
const MOST_USUAL_FAILURES = 0.3;

/**
 * Sets the concurrency of one subscription. It moves up or down in rounds, and compares each round
 * with the last: if more slots only made each record slower, it is past the knee. It remembers no
 * unloaded latency, so none goes stale when a service gets slower for everybody.
 */
export class Governor {
  readonly #min: number;
  readonly #max: number;
  #round: Round;
  #last: Round | undefined;
  /** How many moves in a row went up or, if negative, down. */
  #streak = STEPS.length;
  #rest = 0;
  #refusedAt = Infinity;
  /** The share of attempts that fail whatever the load. */
  #usualFailures = 0;
  #usualVariance = 0;

  constructor(min: number, max: number) {
    this.#min = min;
    this.#max = max;
    this.#round = new Round(min, steadyTime(), 0);
  }

  /** Called as each attempt ends, with the slots that are taken. Gives the concurrency. */
  attempted(ms: number, hasFailed: boolean, active: number): number {
    const round = this.#round;
    const now = steadyTime();
    round.add(ms, hasFailed, active, now);
    if (hasFailed ? this.#isRefused(round) : this.#isOver(round)) {
      const wanted = hasFailed ? this.#retreat(round) : this.#advance(round);
      const next = Math.min(this.#max, Math.max(this.#min, wanted));
      const toSkip = next === round.concurrency ? 0 : Math.max(next, round.concurrency);
      this.#round = new Round(next, now, toSkip, this.#usualVariance);
    }
    return this.#round.concurrency;
  }

  #isRefused({ failures, attempts }: Round): boolean {
    return failures >= FEWEST_FAILURES + 2 * this.#usualFailures * attempts;
  }

  #isOver(round: Round): boolean {
    const { successes, concurrency } = round;
    // Slots tend to finish in waves, so only whole turns of them all give a true rate.
    if (successes % concurrency > 0) return false;
    const turns = round.hasHiddenWaits ? 3 : 1;
    if (successes < turns * Math.max(FEWEST_SAMPLES, concurrency)) return false;
    if (round.noise <= NOISE || successes >= MOST_TURNS * concurrency) return true;
    const last = this.#last;
    return last && areApart(last, round) ? isSure(last, round) : round.noise <= 3 * NOISE;
  }

  #retreat(round: Round): number {
    const { concurrency } = round;
    const last = this.#last;
    this.#last = undefined;
    if (concurrency === this.#min) {
      this.#learnFailures(round);
      return concurrency;
    }
    const lower = this.#move(concurrency, -1);
    const next = last && last.concurrency < concurrency ? last.concurrency : lower;
    this.#refusedAt = concurrency;
    this.#rest = concurrency / next < SHORTEST_STEP || concurrency - next < 2 ? RESTING_ROUNDS : 0;
    return next;
  }

  #advance(round: Round): number {
    const { concurrency, wasFull } = round;
    const last = this.#last;
    this.#last = wasFull ? round : undefined;
    this.#learnFailures(round);
    const change = round.variance - this.#usualVariance;
    this.#usualVariance += change * (change > 0 ? 0.3 : 0.05);
    if (concurrency >= this.#refusedAt) this.#refusedAt = Infinity;
    if (!wasFull || --this.#rest > 0) return concurrency;
    if (last && hasDegraded(last, round)) {
      this.#streak = -STEPS.length;
      return this.#move(concurrency, -1);
    }
    if (!last || !areApart(last, round)) {
      return this.#move(concurrency, concurrency < this.#max ? 1 : -1);
    }
    const isPastKnee = excess(last, round) > 0;
    // Doubt calls for a small step, but does not slow a climb that is in full swing.
    const isClimbing = !isPastKnee && this.#streak >= STEPS.length;
    if (!isClimbing && !isSure(last, round)) this.#streak = 0;
    return this.#move(concurrency, isPastKnee ? -1 : 1);
  }

  #move(from: number, direction: 1 | -1): number {
    const moves = Math.max(0, direction * this.#streak);
    this.#streak = direction * (moves + 1);
    const stepped = Math.round(from * (STEPS[moves] ?? LONGEST_STEP) ** direction);
    const to = stepped === from ? from + direction : stepped;
    return Math.min(to, Math.ceil((from + this.#refusedAt) / 2));
  }

  #learnFailures({ failures, attempts }: Round): void {
    const weight = attempts / (attempts + 100);
    const share = this.#usualFailures + weight * (failures / attempts - this.#usualFailures);
    this.#usualFailures = Math.min(share, MOST_USUAL_FAILURES);
  }
}

const growth = (from: Round, to: Round): number => Math.log(to.concurrency / from.concurrency);

const doubt = (one: Round, other: Round): number => 1.5 * Math.hypot(one.noise, other.noise);

const areApart = (one: Round, other: Round): boolean =>
  Math.abs(growth(one, other)) >= Math.log(SHORTEST_STEP);

const isSure = (one: Round, other: Round): boolean =>
  Math.abs(excess(one, other)) >= doubt(one, other);

function hasDegraded(last: Round, round: Round): boolean {
  const explained = Math.max(0, growth(last, round)) + doubt(last, round);
  return round.logLatency - last.logLatency > explained + Math.log(DEGRADED);
}

/** Above 0 if the round with more slots was past the knee. */
function excess(one: Round, other: Round): number {
  const [low, high] = one.concurrency < other.concurrency ? [one, other] : [other, one];
  const cost = low.hasHiddenWaits || high.hasHiddenWaits ? 'logSlotTime' : 'logLatency';
  return high[cost] - low[cost] - KNEE_SLOPE * growth(low, high);
}
