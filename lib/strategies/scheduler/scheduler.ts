import { OptionError } from '../../base/errors.js';
import { checkOptions, describe, digits } from '../../base/options.js';
import { Pipeline } from './pipeline.js';
import {
  pipelineRules,
  schedulerRules,
  update,
  type PipelineSettings,
  type SchedulerOptions,
} from './settings.js';
import { SharedSlots } from './slots.js';
import { statsOf, type SchedulerStats } from './stats.js';

const MOST_NAMES = 10_000;
const NAMES_IN_ERRORS = 20;

/** Shares slots among the pipelines that are given it through `scheduled`. */
export interface PartitionScheduler {
  /** Changes the pipelines of this name. A batch that is running keeps what it has. */
  alter(name: string, settings: PipelineSettings): void;
  /** Changes caps, and changes or adds pools. What is left out stays as it is. */
  set(settings: Partial<SchedulerOptions>): void;
  /** Who runs, and who waits for what. */
  stats(): SchedulerStats;
}

export class Scheduler implements PartitionScheduler {
  readonly slots = new SharedSlots();
  /** What `alter` has said of each name. It outlasts a subscription, so `retry()` cannot undo it. */
  readonly #altered = new Map<string, PipelineSettings>();

  /** Makes a name known, and gives the maker of a pipeline for each subscription. */
  register(name: string, settings: PipelineSettings): () => Pipeline {
    this.#checkPool('scheduled', settings);
    const altered = this.#altered.get(name) ?? {};
    if (!this.#altered.has(name) && this.#altered.size >= MOST_NAMES) {
      throw new OptionError(
        `scheduled: a scheduler takes ${digits(MOST_NAMES)} names, and ` +
          `${describe(name)} is one more. Give pipelines of one kind the same name.`,
      );
    }
    this.#altered.set(name, altered);
    return () => new Pipeline(name, settings, altered);
  }

  alter(name: string, settings: PipelineSettings): void {
    const altered = this.#altered.get(name);
    if (!altered) throw unknown('scheduler.alter', 'pipeline', name, this.#altered);
    checkOptions('scheduler.alter', settings, pipelineRules);
    this.#checkPool('scheduler.alter', settings);
    update(altered, settings);
    this.slots.handOut();
  }

  set(settings: Partial<SchedulerOptions>): void {
    checkOptions('scheduler.set', settings, schedulerRules(settings, false));
    const { slots } = this;
    const { pools = {}, ...caps } = settings;
    update(slots.caps, caps);
    for (const [name, changes] of Object.entries(pools)) {
      const fresh = { maxConcurrency: null, maxQueueDepth: null, refused: 0 };
      slots.pools.set(name, update(slots.pools.get(name) ?? fresh, changes));
    }
    slots.handOut();
  }

  stats(): SchedulerStats {
    return statsOf(this.slots);
  }

  #checkPool(owner: string, { pool }: PipelineSettings): void {
    const { pools } = this.slots;
    if (typeof pool === 'string' && !pools.has(pool)) throw unknown(owner, 'pool', pool, pools);
  }
}

function unknown(
  owner: string,
  kind: string,
  name: string,
  known: ReadonlyMap<string, unknown>,
): OptionError {
  const names = [...known.keys()].slice(0, NAMES_IN_ERRORS).map(describe);
  if (known.size > names.length) names.push('and more');
  const others = known.size > 0 ? `There are: ${names.join(', ')}.` : 'The scheduler has none.';
  return new OptionError(`${owner}: there is no ${kind} ${describe(name)}. ${others}`);
}

/** Makes `partitions` slots for pipelines to share. It holds no resource, so it needs no closing. */
export function createScheduler(options: SchedulerOptions): PartitionScheduler {
  checkOptions('createScheduler', options, schedulerRules(options, true));
  const scheduler = new Scheduler();
  scheduler.set(options);
  return scheduler;
}
