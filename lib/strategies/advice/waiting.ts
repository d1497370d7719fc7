// A run that waits for another system, which no setting of its stages would change.
import { wallTime } from '../../base/clock.js';
import { describe, digits } from '../../base/options.js';
import { outagesIn } from '../../kernel/meters/health.js';
import { SETTLING_MS } from '../../kernel/meters/meter.js';
import type { Diagnosis, StageStats } from '../../kernel/meters/stats.js';
import type { Watch } from '../../kernel/runs/watch.js';
import { percent } from './advice.js';
import { highest } from './bottleneck.js';

/** The stage whose attempts have all failed for longest. */
export function forOutage({ outages }: Watch): Diagnosis | undefined {
  const oldest = highest([...outagesIn(outages, SETTLING_MS)], ([, { since }]) => -since);
  if (!oldest) return undefined;
  const [stage, { since, message }] = oldest;
  const seconds = Math.ceil((wallTime() - since) / 1000);
  const advice = `Every attempt of ${stage} has failed for ${seconds} s, so no setting will help. The last error: ${message}`;
  return { stage, cause: 'outage', advice };
}

export function forAcknowledgements(source: StageStats | undefined): Diagnosis | undefined {
  if (!source || source.limited < 0.5) return undefined;
  const advice =
    `${source.name} waits for acknowledgements ${percent(source.limited)} of the time, while its stages ` +
    "have room. Let more records be unacknowledged, by the broker's max_ack_pending or prefetch, " +
    "or by pull's maxPendingAcks.";
  return { stage: source.name, cause: 'acknowledgements', advice };
}

/** For a source that every stage waits for, and that shares partitions with other readers. */
export function forPartitions(source: StageStats | undefined): Diagnosis | undefined {
  if (!source?.lags) return undefined;
  const { name: stage, lag = 0, settings } = source;
  const lags = Object.entries(source.lags);
  const [key, most = 0] = highest(lags, ([, behind]) => behind) ?? [];
  if (key === undefined) {
    const advice = `${stage} has no partition to read. Its group has more readers than partitions, so add partitions or stop a reader.`;
    return { stage, cause: 'partition', advice };
  }
  const rest = (lag - most) / (lags.length - 1);
  if (!(most > (settings.size ?? 1000) && most > 10 * rest)) return undefined;
  const advice =
    `The partition ${describe(key)} of ${stage} is ${digits(most)} records behind, which is ` +
    `${percent(most / lag)} of the lag. Another reader will not help: write with a finer key.`;
  return { stage, cause: 'partition', advice, key };
}
