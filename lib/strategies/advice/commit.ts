import { wallTime } from '../../base/clock.js';
import { describe, isObject } from '../../base/options.js';
import type { Diagnosis, RunStats } from '../../kernel/meters/stats.js';
import type { SlowItem } from '../../kernel/meters/watched.js';
import type { Watch } from '../../kernel/runs/watch.js';

const SLOW_MS = 1000;
/** A call that takes this many times as long as most of its stage's is the exception. */
const TIMES_USUAL = 5;

/** The record that an overdue commit waits for, if one stands out. */
export function forCommit(stats: RunStats, watch: Watch): Diagnosis | undefined {
  if (!stats.commits?.overdueMs) return undefined;
  const [oldest] = watch.root
    .list()
    .flatMap(({ name, row }) =>
      [...row.live].map(({ hooks }) => ({ name, item: hooks.slowest?.() })),
    )
    .flatMap(({ name, item }) => (item ? [{ name, ...item }] : []))
    .sort((a, b) => a.since - b.since);
  if (!oldest) return undefined;
  const { name, value, key, since } = oldest;
  const usualMs = stats.stages.find((stage) => stage.name === name)?.latencyMs?.p50 ?? 0;
  const heldMs = wallTime() - since;
  if (heldMs < Math.max(SLOW_MS, TIMES_USUAL * usualMs)) return undefined;
  const advice =
    `${nameOf(oldest)} has been in ${name} for ${Math.round(heldMs / 1000)} s, and the next commit ` +
    'waits for it. Nothing is acknowledged meanwhile. Give the stage a timeoutMs and an onError.';
  return { stage: name, cause: 'commit', advice, record: value, ...(key !== undefined && { key }) };
}

/** Advice is shown and logged, so it has none of the record's other fields. */
function nameOf({ value, key }: SlowItem): string {
  if (Array.isArray(value)) return `A batch of ${value.length}`;
  const id = isObject(value) ? value.id : value;
  const ofKey = key === undefined ? '' : ` of key ${describe(key)}`;
  const hasId = typeof id === 'string' || typeof id === 'number' || typeof id === 'bigint';
  return hasId ? `The record ${describe(id)}${ofKey}` : `A record${ofKey}`;
}
