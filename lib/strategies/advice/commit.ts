import { wallTime } from '../../base/clock.js';
import { nameOfRecord } from '../../base/reason.js';
import type { Diagnosis, RunStats } from '../../kernel/meters/stats.js';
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
    `${nameOfRecord(value, key).replace(/^./, (first) => first.toUpperCase())} has been in ${name} for ${Math.round(heldMs / 1000)} s, and the next commit ` +
    'waits for it. Nothing is acknowledged meanwhile. Give the stage a timeoutMs and an onError.';
  return { stage: name, cause: 'commit', advice, record: value, ...(key !== undefined && { key }) };
}
