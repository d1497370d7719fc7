import { describe, MOST_CONCURRENCY } from '../../base/options.js';
import type { Diagnosis, RunStats, StageStats } from '../../kernel/meters/stats.js';
import type { Nature } from '../../kernel/meters/watched.js';
import { loopShare } from './bottleneck.js';
import { headroomFor, type Allowances } from './headroom.js';
import type { Terms } from './terms.js';

const STUCK_MS = 5000;

/** A stage that was found guilty, and what is known of it. */
interface Case {
  readonly stage: StageStats;
  readonly stats: RunStats;
  readonly nature: Nature | undefined;
  readonly allowances: Allowances;
  readonly terms: Terms;
}

type Advice = Pick<Diagnosis, 'advice' | 'key' | 'settings'>;

export const percent = (share: number): string => `${Math.round(100 * Math.min(share, 1))}%`;

/** Not by an import, which a browser's bundle could not follow. */
function spareCores(): number {
  const { process: node } = globalThis as { process?: Partial<NodeJS.Process> };
  return Math.max((node?.getBuiltinModule?.('node:os').availableParallelism() ?? 0) - 1, 2);
}

export function forSaturated(found: Case): Advice {
  const { stage, stats, nature, allowances, terms } = found;
  const { growth, next } = headroomFor(stage, stats, allowances);
  const now = stage.settings.concurrency ?? (nature ? stage.concurrency : 1);
  const concurrency = Math.min(Math.ceil(now * growth), MOST_CONCURRENCY);
  const slots = now === 1 ? 'its one slot' : `its ${now} slots`;
  const seen = `${stage.name} keeps ${slots} busy ${percent(stage.busy)} of the time${doubtIn(found)}.`;
  const until = next ? `; beyond that, ${next} is the limit` : '';
  if (stage.keepsOrder)
    return { advice: `${seen} ${terms.addKeyedSlots(stage.kind, concurrency)}.` };
  if (stage.settings.concurrency !== undefined && !nature) {
    const advice = `${seen} Raise its concurrency to ${concurrency}${until}.`;
    return { advice, settings: { concurrency } };
  }
  return { advice: `${seen} ${cureWithoutTune(found, concurrency)}.` };
}

/** Signs that the service behind the stage is the trouble, which more slots would not cure. */
function doubtIn({ stage, stats, terms }: Case): string {
  if (stage.retried > stage.received / 4) {
    return ', much of it on retries (if its service is overloaded, more slots will do harm)';
  }
  const isStuck = stage.rate === 0 && !stage.latencyMs && stats.oldestMs >= STUCK_MS;
  return isStuck ? `, and no call has ended lately (if they hang, give it a ${terms.timeout})` : '';
}

function cureWithoutTune({ stage, nature, terms }: Case, slots: number): string {
  switch (nature) {
    case 'pinned':
      return `Its keys are hashed to its lanes, so restart it with concurrency: ${slots}`;
    case 'adaptive':
      return `If that is the max of adaptive(), raise max to ${slots}; if not, the service that it calls is at its limit`;
    case 'workers':
      return `Restart it with ${terms.workerCount}: ${slots}, or as many as there are cores to spare`;
    case 'copies':
      return `Restart it with workers: ${slots}`;
    case 'scheduled':
      return `It takes one batch at a time, so raise ${terms.partsPerBatch}, and the slots of its scheduler to match`;
    default:
      return stage.kind === 'sink'
        ? `It makes one write at a time, so raise ${terms.sinkBatchSize}, or write to ${slots} files`
        : terms.addSlots(stage.name, slots);
  }
}

export function forRateLimit({ stage, stats, allowances, terms }: Case): Advice {
  const { growth } = headroomFor(stage, stats, allowances);
  const now = stage.settings.limit;
  if (now === undefined) {
    const time = `${percent(stage.limited)} of the time`;
    return { advice: `${stage.name} waits for its rate limits, or as its service asks, ${time}.` };
  }
  // Its own slots must keep up too.
  const ownGrowth = Math.max(1 / Math.max(stage.busy - stage.limited, 0.01), 1.1);
  const limit = Math.min(Math.ceil(now * Math.min(growth, ownGrowth)), Number.MAX_SAFE_INTEGER);
  const advice =
    `${stage.name} waits for its rate limit of ${now} ${percent(stage.limited)} of the time. ` +
    `If what it guards allows, raise ${terms.rateLimit} to ${limit}.`;
  return { advice, settings: { limit } };
}

export function forHotKey({ stage, nature, terms }: Case): Advice {
  const { key, share = 0 } = stage.hotKey ?? {};
  const option = nature === 'copies' ? 'by' : terms.key;
  const parts = Math.max(Math.ceil(share * stage.concurrency), 2);
  const advice =
    `The key ${describe(key)} has ${percent(share)} of what waits in ${stage.name}, and idles its ` +
    `slots ${percent(stage.keyBound)} of the time. More slots will not help: choose a finer ` +
    `${option} that splits it ${parts} ways or more, or handle its records in batches.`;
  return { advice, key };
}

export function forEventLoop({ stage, stats, nature, terms }: Case): Advice {
  const { name, cpu, cpuBefore, kind } = stage;
  const count = spareCores();
  const move = terms.moveToWorkers(count);
  const held = (share: number): string => `the event loop ${percent(share)} of the time`;
  if (cpu + cpuBefore < 0.25) {
    const advice =
      `The event loop is at work ${percent(loopShare(stats))} of the time, and no stage stands out. ` +
      `Handle records in batches, or move the heaviest step into ${terms.workers}.`;
    return { advice };
  }
  if (cpuBefore > cpu) {
    return { advice: `The operators just before ${name} hold ${held(cpuBefore)}. ${move}.` };
  }
  let cure = `${move}, since more concurrency will not help`;
  if (nature === 'workers')
    cure = 'That is the cost of its messages, so send less, or send batches';
  else if (kind === 'source')
    cure = `Decode its records in ${terms.stageWithWorkers}, or share the input among ${count} processes`;
  return { advice: `${name} holds ${held(cpu)}. ${cure}.` };
}

export function forStockOperator({ name, limit }: { name: string; limit: string }): Advice {
  const cure =
    limit === 'maxQueued'
      ? 'Let it do more at once, or use parallel() in its place, which has figures and can be tuned'
      : `Raise the run's ${limit}, if there is memory for it`;
  return { advice: `The source waits for the stock operator ${name}, which is full. ${cure}.` };
}

export function forSource(source: StageStats | undefined, terms: Terms): Advice {
  const seen = `Every stage waits for ${source?.name ?? 'the source'}`;
  if (source?.lag && source.settings.size && source.lag > source.settings.size) {
    const size = `${terms.sourceBatchSize} to ${4 * source.settings.size}`;
    const lag = source.lag.toLocaleString('en');
    return {
      advice: `${seen}, which is ${lag} records behind. Raise its ${size}, or add a consumer.`,
    };
  }
  const cure = 'if more input is to be had, read it in larger batches or from several sources';
  return { advice: `${seen}. No setting of a stage will help: ${cure}.` };
}
