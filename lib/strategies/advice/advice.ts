import { describe, MOST_CONCURRENCY } from '../../base/options.js';
import type { Diagnosis, RunStats, StageStats } from '../../kernel/meters/stats.js';
import { loopShare } from './bottleneck.js';
import { headroomFor, type Allowances } from './headroom.js';
import type { Nature } from '../../kernel/meters/watched.js';

const STUCK_MS = 5000;

/** A stage that was found guilty, and what is known of it. */
interface Case {
  readonly stage: StageStats;
  readonly stats: RunStats;
  readonly nature: Nature | undefined;
  readonly allowances: Allowances;
  /** The advice is for the author of a job file, whose options have other names. */
  readonly isJob: boolean;
}

type Advice = Pick<Diagnosis, 'advice' | 'key' | 'settings'>;

const percent = (share: number): string => `${Math.round(100 * Math.min(share, 1))}%`;

/** Not by an import, which a browser's bundle could not follow. */
function spareCores(): number {
  const { process: node } = globalThis as { process?: Partial<NodeJS.Process> };
  return Math.max((node?.getBuiltinModule?.('node:os').availableParallelism() ?? 0) - 1, 2);
}

export function forSaturated(found: Case): Advice {
  const { stage, stats, nature, allowances } = found;
  const { growth, next } = headroomFor(stage, stats, allowances);
  const now = stage.settings.concurrency ?? (nature ? stage.concurrency : 1);
  const concurrency = Math.min(Math.ceil(now * growth), MOST_CONCURRENCY);
  const slots = now === 1 ? 'its one slot' : `its ${now} slots`;
  const seen = `${stage.name} keeps ${slots} busy ${percent(stage.busy)} of the time${doubtIn(found)}.`;
  const until = next ? `; beyond that, ${next} is the limit` : '';
  if (stage.settings.concurrency !== undefined && !nature) {
    const advice = `${seen} Raise its concurrency to ${concurrency}${until}.`;
    return { advice, settings: { concurrency } };
  }
  return { advice: `${seen} ${cureWithoutTune(found, concurrency)}.` };
}

/** Signs that the service behind the stage is the trouble, which more slots would not cure. */
function doubtIn({ stage, stats, isJob }: Case): string {
  if (stage.retried > stage.received / 4) {
    return ', much of it on retries (if its service is overloaded, more slots will do harm)';
  }
  const isStuck = stage.rate === 0 && !stage.latencyMs && stats.oldestMs >= STUCK_MS;
  const timeout = isJob ? 'timeout_ms' : 'timeoutMs';
  return isStuck ? `, and no call has ended lately (if they hang, give it a ${timeout})` : '';
}

function cureWithoutTune({ stage, nature, isJob }: Case, slots: number): string {
  switch (nature) {
    case 'pinned':
      return `Its keys are hashed to its lanes, so restart it with concurrency: ${slots}`;
    case 'adaptive':
      return `If that is the max of adaptive(), raise max to ${slots}; if not, the service that it calls is at its limit`;
    case 'workers':
      return `Restart it with ${isJob ? 'threads or processes' : 'count'}: ${slots}, or as many as there are cores to spare`;
    case 'copies':
      return `Restart it with workers: ${slots}`;
    case 'scheduled':
      return `It takes one batch at a time, so raise ${isJob ? 'max_partitions_per_batch' : 'maxPartitionsPerBatch'}, and the slots of its scheduler to match`;
    default:
      if (stage.kind === 'sink') {
        const size = isJob ? 'buffer.size' : 'the size of its batches';
        return `It makes one write at a time, so raise ${size}, or write to ${slots} files`;
      }
      if (isJob && stage.name === 'lockstep')
        return 'Set mode: overlap, so that the steps work at once';
      return isJob
        ? `Give the step concurrency: ${slots}, with ordered or shard_by if order matters`
        : `Use parallel with concurrency: ${slots} in its place, with ordered: true if order matters`;
  }
}

export function forRateLimit({ stage, stats, allowances, isJob }: Case): Advice {
  const { growth } = headroomFor(stage, stats, allowances);
  const now = stage.settings.limit ?? 1;
  // Its own slots must keep up too.
  const ownGrowth = Math.max(1 / Math.max(stage.busy - stage.limited, 0.01), 1.1);
  const limit = Math.min(Math.ceil(now * Math.min(growth, ownGrowth)), Number.MAX_SAFE_INTEGER);
  const advice =
    `${stage.name} waits for its rate limit of ${now} ${percent(stage.limited)} of the time. ` +
    `If what it guards allows, raise ${isJob ? 'rate_limit.limit' : 'limit'} to ${limit}.`;
  return { advice, settings: { limit } };
}

export function forHotKey({ stage, nature, isJob }: Case): Advice {
  const { key, share = 0 } = stage.hotKey ?? {};
  const option = isJob ? 'shard_by' : nature === 'copies' ? 'by' : 'key';
  const parts = Math.max(Math.ceil(share * stage.concurrency), 2);
  const advice =
    `The key ${describe(key)} has ${percent(share)} of what waits in ${stage.name}, and idles its ` +
    `slots ${percent(stage.keyBound)} of the time. More slots will not help: choose a finer ` +
    `${option} that splits it ${parts} ways or more, or handle its records in batches.`;
  return { advice, key };
}

export function forEventLoop({ stage, stats, nature, isJob }: Case): Advice {
  const { name, cpu, cpuBefore, kind } = stage;
  const count = spareCores();
  const move = isJob
    ? `Give the step threads: ${count}`
    : `Move that work into workers() with count: ${count}`;
  const held = (share: number): string => `the event loop ${percent(share)} of the time`;
  if (cpu + cpuBefore < 0.25) {
    const advice =
      `The event loop is at work ${percent(loopShare(stats))} of the time, and no stage stands out. ` +
      `Handle records in batches, or move the heaviest step into ${isJob ? 'threads' : 'workers()'}.`;
    return { advice };
  }
  if (cpuBefore > cpu) {
    return { advice: `The operators just before ${name} hold ${held(cpuBefore)}. ${move}.` };
  }
  let cure = `${move}, since more concurrency will not help`;
  if (nature === 'workers')
    cure = 'That is the cost of its messages, so send less, or send batches';
  else if (kind === 'source')
    cure = `Decode its records in ${isJob ? 'a step with threads' : 'workers()'}, or share the input among ${count} processes`;
  return { advice: `${name} holds ${held(cpu)}. ${cure}.` };
}

export function forSource(source: StageStats | undefined, isJob: boolean): Advice {
  const seen = `Every stage waits for ${source?.name ?? 'the source'}`;
  if (source?.lag && source.settings.size && source.lag > source.settings.size) {
    const size = `${isJob ? 'batch_size' : 'batchSize'} to ${4 * source.settings.size}`;
    const lag = source.lag.toLocaleString('en');
    return {
      advice: `${seen}, which is ${lag} records behind. Raise its ${size}, or add a consumer.`,
    };
  }
  const cure = 'if more input is to be had, read it in larger batches or from several sources';
  return { advice: `${seen}. No setting of a stage will help: ${cure}.` };
}
