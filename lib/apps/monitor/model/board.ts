import { OptionError } from '../../../base/errors.js';
import { checkArgument, having, type Rule } from '../../../base/options.js';
import type { RunHandle } from '../../../kernel/flow/start.js';
import type { PartitionScheduler } from '../../../strategies/scheduler/scheduler.js';
import { schedulerRule } from '../../../strategies/scheduler/settings.js';
import type { JobRun } from '../../job/index.js';
import { extensionOf, serviceRule, type Extension, type ServedWorkflows } from './extension.js';
import { hasEnded } from './frame.js';

/** A process that starts runs for ever must not keep them all. */
const MOST_ENDED_RUNS = 20;
const MOST_RUNS = 1000;

/** One run's handle, or several. */
export type Runs = RunHandle | readonly RunHandle[];

const runRule = having('a run', 'stats', 'diagnose', 'health');

const runsRule: Rule = {
  takes: 'the handle that start() gives, or an array of them',
  accepts: (value) => [value].flat().every(runRule.accepts),
};

/** What is watched beside the runs. */
export interface BoardOptions {
  /** Its slots and pools are shown too. */
  readonly scheduler?: PartitionScheduler;
  /** What `createWorkflowService` gave. Its workflows are shown too. */
  readonly workflows?: ServedWorkflows;
}

export const boardRules = { scheduler: schedulerRule, workflows: serviceRule };

export interface WatchedRun {
  readonly id: number;
  /** The run's name, with `#2`, `#3`, … if another has it. */
  readonly name: string;
  /** The run's own name. */
  readonly given: string;
  readonly handle: RunHandle;
  /** A run of its name was added after it had ended. */
  isRestarted?: boolean;
}

/**
 * The runs that are watched. It never touches their `done`, since that would hide a failure from a
 * program that forgot to await it.
 */
export class Board {
  readonly scheduler: PartitionScheduler | undefined;
  readonly extension: Extension | undefined;
  readonly #owner: string;
  #entries: readonly WatchedRun[] = [];
  #lastId = 0;

  constructor(owner: string, runs: Runs, { scheduler, workflows }: BoardOptions = {}) {
    this.scheduler = scheduler;
    this.extension = extensionOf(workflows);
    this.#owner = owner;
    this.add(runs);
  }

  get entries(): readonly WatchedRun[] {
    return this.#entries;
  }

  readonly add = (runs: Runs): void => {
    checkArgument(this.#owner, 'runs', runs, runsRule);
    const ended = this.#entries.filter(({ handle }) => hasEnded(handle.stats()));
    const forgotten = new Set(ended.slice(0, -MOST_ENDED_RUNS));
    const entries = this.#entries.filter((entry) => !forgotten.has(entry));
    const names = new Set(entries.map(({ name }) => name));
    for (const handle of [runs].flat()) {
      if (entries.some((entry) => entry.handle === handle)) continue;
      const stats = handle.stats();
      const given = stats.name;
      for (const entry of ended) if (entry.given === given) entry.isRestarted = true;
      let name = given;
      for (let nth = 2; names.has(name); nth++) name = `${given}#${nth}`;
      names.add(name);
      const entry = { id: ++this.#lastId, name, given, handle };
      entries.push(entry);
      if (hasEnded(stats)) ended.push(entry);
    }
    if (entries.length > MOST_RUNS) {
      throw new OptionError(`${this.#owner}: at most ${MOST_RUNS} runs can be watched at once.`);
    }
    this.#entries = entries;
  };
}

export const isJob = (handle: RunHandle): handle is JobRun => 'progress' in handle;
