import type { Adviser } from '../../kernel/flow/start.js';
import type { Watch } from '../../kernel/runs/watch.js';
import { SETTLING_MS } from '../../kernel/meters/meter.js';
import type { Diagnosis, RunStats } from '../../kernel/meters/stats.js';
import {
  forEventLoop,
  forHotKey,
  forRateLimit,
  forSaturated,
  forSource,
  forStockOperator,
} from './advice.js';
import { bottleneckOf } from './bottleneck.js';
import { forCommit } from './commit.js';
import type { Terms } from './terms.js';
import { forAcknowledgements, forOutage, forPartitions } from './waiting.js';

const TOO_SOON = 'The run has only just been changed, so it is too soon for advice.';
const MIXED =
  'The run was tuned on its way, so its figures mix several settings and give no advice.';

const ADVISERS = {
  saturated: forSaturated,
  'hot-key': forHotKey,
  'rate-limit': forRateLimit,
  'event-loop': forEventLoop,
};

/** Names the stage that holds a run back, and says what to change in these terms. */
export const adviserIn =
  (terms: Terms): Adviser =>
  (stats, watch, isPaused) => {
    const now = isPaused ? undefined : (forOutage(watch) ?? forCommit(stats, watch));
    const found = now ?? diagnose(stats, watch, terms);
    return isPaused ? { ...found, advice: `Before the pause: ${found.advice}` } : found;
  };

function diagnose(stats: RunStats, watch: Watch, terms: Terms): Diagnosis {
  const { cause, stage } = bottleneckOf(stats);
  const { fullOperator } = watch;
  if (cause === 'source' && fullOperator && (stage?.blocked ?? 0) >= 0.5) {
    return { stage: fullOperator.name, cause: 'saturated', ...forStockOperator(fullOperator) };
  }
  const waiting = cause === 'source' && (forAcknowledgements(stage) ?? forPartitions(stage));
  if (waiting) return waiting;
  const name = stage?.name ?? 'source';
  // A value worked out from the old shares and the new settings would repeat the step just made.
  if (watch.unsettled.has(stats.stages)) return { stage: name, cause, advice: TOO_SOON };
  const rows = watch.root.list();
  const isLive = stats.state === 'running' || stats.state === 'draining';
  const wasTuned = rows.some(({ row }) => Object.keys(row.tuned).length > 0);
  if (wasTuned && !isLive && stats.state !== 'paused') return { stage: name, cause, advice: MIXED };
  const nature = rows.find((listed) => listed.name === stage?.name)?.row.nature;
  const allowances = new Map(rows.map((listed) => [listed.name, listed.row.mostPerSecond]));
  const { advice, settings, ...details } =
    stage && cause !== 'source'
      ? ADVISERS[cause]({ stage, stats, nature, allowances, terms })
      : forSource(stage, terms);
  const caveat = isLive && stats.elapsedMs < SETTLING_MS ? ' The run has only just begun.' : '';
  return {
    stage: name,
    cause,
    advice: advice + caveat,
    ...details,
    ...(isLive && settings && { settings }),
  };
}
