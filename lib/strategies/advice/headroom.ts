import type { RunStats, StageStats } from '../../kernel/meters/stats.js';
import { highest, loopShare, NOTABLE } from './bottleneck.js';

/** A smaller step would be lost in the noise, and a larger one is a guess. */
const [LEAST_GROWTH, MOST_GROWTH] = [1.25, 8];

interface Headroom {
  /** By how much the stage could speed up before something else holds the run back. */
  readonly growth: number;
  /** That something, if it is in sight. */
  readonly next: string | undefined;
}

/** The attempts that each stage's rate limit allows in a second, by the stage's name. */
export type Allowances = ReadonlyMap<string, number | undefined>;

/** A rate limit makes nobody wait until it is reached, so `busy` does not show how near that is. */
function shareOfLimit(stage: StageStats, allowances: Allowances): number {
  const { name, rate, received, queued, active, dropped, retried, emitted } = stage;
  const attempts = received - queued - active - dropped + retried;
  return (rate * attempts) / (emitted || 1) / (allowances.get(name) ?? Infinity);
}

/** A stage that is busy a quarter of the time can take four times the flow. */
export function headroomFor(stage: StageStats, stats: RunStats, allowances: Allowances): Headroom {
  const { stages } = stats;
  const isInside = (inner: StageStats, outer: StageStats): boolean => {
    const parent = stages.find(({ name }) => name === inner.within);
    return parent !== undefined && (parent === outer || isInside(parent, outer));
  };
  const loads = stages
    .filter((other) => other !== stage && !isInside(other, stage) && !isInside(stage, other))
    .map(({ name, busy }) => ({ name, load: busy }));
  const limits = stages
    .filter((other) => other !== stage || stage.limited < NOTABLE)
    .map((other) => ({
      name: `the rate allowed in ${other.name}`,
      load: shareOfLimit(other, allowances),
    }));
  const loop = { name: 'the event loop', load: loopShare(stats) };
  const { name, load } = highest([...loads, ...limits, loop], (one) => one.load) ?? loop;
  if (load < 1 / MOST_GROWTH) return { growth: MOST_GROWTH, next: undefined };
  return { growth: Math.max(1 / load, LEAST_GROWTH), next: name };
}
