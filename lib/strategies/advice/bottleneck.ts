import type { RunStats, StageStats } from '../../kernel/meters/stats.js';

/** A share of time from here up counts as all of it. */
const FULL = 0.85;
/** A rate limit or a key that idles the slots this much would idle more slots too. */
export const NOTABLE = 0.1;

type Cause = 'saturated' | 'hot-key' | 'rate-limit' | 'source' | 'event-loop';

interface Bottleneck {
  readonly cause: Cause;
  /** A stock source has no row. */
  readonly stage: StageStats | undefined;
}

/** On a virtual clock, the stages' own figures are all that is known of the event loop. */
export function loopShare({ eventLoop, stages }: RunStats): number {
  const ofStages = stages.reduce((sum, stage) => sum + cpuOf(stage), 0);
  return Math.min(Math.max(eventLoop, ofStages), 1);
}

const cpuOf = ({ cpu, cpuBefore }: StageStats): number => cpu + cpuBefore;

export function bottleneckOf(stats: RunStats): Bottleneck {
  const { stages } = stats;
  const outer = stages.filter(({ within }) => within === undefined);
  const source = highest(
    outer.filter(({ kind }) => kind === 'source'),
    ({ busy }) => busy,
  );
  const pressed = mostPressed(outer);
  const isGuilty = pressed && holdsBack(pressed, source ? source.busy < 0.5 : undefined);
  const stage = isGuilty ? innermost(pressed, stages) : undefined;
  const hog = highest(stages, cpuOf);

  if (loopShare(stats) >= FULL) {
    // The loop's work may be another run's, and a few late callbacks do not explain a long wait.
    const isWaiting = stage && (stage.limited >= NOTABLE || (stage.latencyMs?.p50 ?? 0) > 20);
    if (hog && (cpuOf(hog) >= 0.25 || !isWaiting)) return { cause: 'event-loop', stage: hog };
  }
  if (!stage) return { cause: 'source', stage: source };
  const cause = causeIn(stage);
  // A slot cannot take its next item until the CPU work that its result set off is over.
  const isHeldUp = cause === 'saturated' && hog && cpuOf(hog) > Math.max(inHandler(stage), 0.4);
  return isHeldUp ? { cause: 'event-loop', stage: hog } : { cause, stage };
}

/** The share of its slots' time that went to calls of its handler. */
function inHandler({ latencyMs, rate, concurrency }: StageStats): number {
  return latencyMs && rate > 0 ? (latencyMs.mean * rate) / 1000 / concurrency : 1;
}

/**
 * The share of time in which a stage could not have taken more. Waiting for a later stage is no
 * part of it, except behind a rate limit: that lets bursts through, and the next window is no nearer.
 */
function pressureOn({ busy, blocked, limited, keyBound }: StageStats): number {
  return busy + keyBound + (limited >= NOTABLE ? blocked : 0);
}

/** Of two that are full, the later has the lower rate, and a queue between them is filling. */
function mostPressed(stages: readonly StageStats[]): StageStats | undefined {
  // The one copy that a hot key keeps busy is full too, but is not the cause.
  const score = (stage: StageStats): number =>
    pressureOn(stage) + NOTABLE * (stage.backlog + Number(hasHotKey(stage)));
  const suspects = stages.filter((stage) => stage.kind !== 'source' && pressureOn(stage) > 0);
  const top = Math.max(...suspects.map(score));
  // A limit or a key binds only once its first burst or its look-ahead is used up.
  const margin = ({ limited, hotKey }: StageStats): number =>
    limited >= NOTABLE || hotKey ? 0.25 : 0.05;
  return suspects.filter((stage) => score(stage) >= top - margin(stage)).at(-1);
}

/** Bursts can make stages take turns at being full, so that none is for long. */
function holdsBack(stage: StageStats, isSourceIdle: boolean | undefined): boolean {
  const isFull = pressureOn(stage) >= FULL;
  if (isSourceIdle) return isFull || stage.backlog >= 0.25;
  return stage.backlog >= 0.5 && (isFull || (isSourceIdle === undefined && stage.backlog >= FULL));
}

/** A handler that waits for a pipeline of its own is only as slow as the stage that queues there. */
function innermost(stage: StageStats, stages: readonly StageStats[]): StageStats {
  const inner = mostPressed(stages.filter(({ within }) => within === stage.name));
  const isGuilty = inner && pressureOn(inner) >= 0.6 && inner.backlog >= 0.4;
  return isGuilty && stage.limited < NOTABLE ? innermost(inner, stages) : stage;
}

/** Slots also idle where many keys are hashed unevenly, and then none of them stands out. */
function hasHotKey({ hotKey, concurrency }: StageStats): boolean {
  return hotKey !== undefined && hotKey.share >= Math.max(1 / concurrency, NOTABLE);
}

function causeIn(stage: StageStats): Cause {
  const { limited, busy, cpu, concurrency } = stage;
  if (limited >= NOTABLE) return 'rate-limit';
  if (hasHotKey(stage)) return 'hot-key';
  return cpu > 0.5 * busy * concurrency ? 'event-loop' : 'saturated';
}

export function highest<T>(list: readonly T[], figureOf: (one: T) => number): T | undefined {
  return [...list].sort((a, b) => figureOf(b) - figureOf(a))[0];
}
