import { wallTime } from '../../base/clock.js';
import { OUTAGE_AFTER_MS, type Outage } from '../../base/outage.js';
import { reasonOf } from '../../base/reason.js';
import type { RunStats, StageOutage } from './stats.js';

/** Whether a run works, for the probes of a container. */
export interface Health {
  /** It has not failed or been aborted. An outage leaves it live, since a restart would not help. */
  readonly live: boolean;
  /** It is running, and every stage is ready. */
  readonly ready: boolean;
  /** A store in an outage is among them. */
  readonly stages: readonly StageHealth[];
}

/** A source, stage or store in a run's `Health`. */
export interface StageHealth {
  readonly name: string;
  /** False once all its attempts have failed for two seconds. */
  readonly ready: boolean;
  readonly outage?: StageOutage;
}

/** The outages that have lasted so long, by the names of their stages. */
export function outagesIn(
  outages: Iterable<Outage>,
  leastMs = OUTAGE_AFTER_MS,
): Map<string, StageOutage> {
  const lasting = [...outages].filter(({ lastedMs }) => lastedMs >= leastMs);
  return new Map(
    lasting.map(({ name, lastedMs, error }) => [
      name,
      { since: wallTime() - lastedMs, message: reasonOf(error) },
    ]),
  );
}

export function healthOf(
  state: RunStats['state'],
  names: readonly string[],
  outages: ReadonlyMap<string, StageOutage>,
): Health {
  const stages = [...new Set([...names, ...outages.keys()])].map((name) => {
    const outage = outages.get(name);
    return { name, ready: !outage, ...(outage && { outage }) };
  });
  const live = state !== 'failed' && state !== 'aborted';
  return { live, ready: state === 'running' && outages.size === 0, stages };
}
