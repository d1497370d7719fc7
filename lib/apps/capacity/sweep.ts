import { callable, milliseconds, type Rules } from '../../base/options.js';
import { runRules } from '../../kernel/flow/run-options.js';
import { slotsRule } from '../../strategies/handlers/options.js';
import { Bench, type CapacityPoint, type Specimen } from './trial.js';

/** Twice the slots must raise the rate by this factor, or the curve has flattened. */
const WORTHWHILE = 1.15;
const NEAR_THE_TOP = 0.95;
const REFINEMENTS = 3;

export interface SweepOptions {
  /** The highest concurrency to try. 256 by default. */
  readonly max?: number;
  /** How long each concurrency is tried. 500 by default. */
  readonly trialMs?: number;
  /** Aborts the sweep, which rejects with its reason. */
  readonly signal?: AbortSignal;
  /** Called as each trial ends. */
  readonly onPoint?: (point: CapacityPoint) => void;
}

/** What `findCapacity` measured, and the concurrency that it advises. */
export interface Capacity {
  /** By rising concurrency. */
  readonly curve: readonly CapacityPoint[];
  /** The least concurrency that reached 95% of the top rate, with no rise in errors. */
  readonly best: CapacityPoint;
  /** Why nothing higher was tried. */
  readonly stoppedBy: 'flat' | 'errors' | 'max';
}

export const sweepRules: Rules<SweepOptions> = {
  max: slotsRule,
  trialMs: milliseconds(),
  signal: runRules.signal,
  onPoint: callable,
};

/** Doubles the concurrency while that pays, and then halves the gap in which the knee lies. */
export async function sweep<T>(specimen: Specimen<T>, options: SweepOptions): Promise<Capacity> {
  const { max = 256, trialMs = 500, signal, onPoint } = options;
  const bench = new Bench(specimen, signal);
  const curve: CapacityPoint[] = [];
  const sound: CapacityPoint[] = [];

  /** Gives the rate, unless errors rose. */
  async function measure(concurrency: number): Promise<number | undefined> {
    const { point, isOverloaded } = await bench.try(concurrency, trialMs);
    curve.push(point);
    if (!isOverloaded) sound.push(point);
    onPoint?.(point);
    return isOverloaded ? undefined : point.rate;
  }

  async function climb(): Promise<Capacity['stoppedBy']> {
    let last = 0;
    for (let concurrency = 1; ; concurrency = Math.min(2 * concurrency, max)) {
      const rate = await measure(concurrency);
      if (rate === undefined) return 'errors';
      if (concurrency === max && rate * NEAR_THE_TOP > last) return 'max';
      if (rate < last * WORTHWHILE || concurrency === max) return 'flat';
      last = rate;
    }
  }

  function best(): CapacityPoint {
    const top = Math.max(...sound.map(({ rate }) => rate));
    return sound.filter(({ rate }) => rate >= NEAR_THE_TOP * top).sort(rising)[0] as CapacityPoint;
  }

  /** The knee is above the best point if the next one failed, and else just below it. */
  function gap(): CapacityPoint[] {
    const at = curve.sort(rising).indexOf(best());
    const above = curve[at + 1];
    return above && !sound.includes(above)
      ? [best(), above]
      : curve.slice(Math.max(0, at - 1), at + 1);
  }

  // Connections open and code is compiled in a trial that does not count.
  await bench.try(1, trialMs / 4);
  const stoppedBy = await climb();
  for (let left = stoppedBy === 'max' ? 0 : REFINEMENTS; left > 0; left--) {
    const [low, high] = gap().map(({ concurrency }) => concurrency);
    if (!low || !high || high - low < 2) break;
    await measure(Math.round((low + high) / 2));
  }
  return { curve: curve.sort(rising), best: best(), stoppedBy };
}

const rising = (one: CapacityPoint, other: CapacityPoint): number =>
  one.concurrency - other.concurrency;
