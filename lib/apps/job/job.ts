import { logRule, quietLog, type Log } from '../../base/log.js';
import { checkArgument, checkOptions, flag, having, text, whole } from '../../base/options.js';
import { runRules } from '../../kernel/flow/run-options.js';
import { schedulerRule } from '../../strategies/scheduler/settings.js';
import { sweepRules, type Capacity } from '../capacity/index.js';
import { readJob } from './loading/read-job.js';
import type { Block } from './model/block.js';
import { replayRules, type JobReplay, type ReplayOptions } from './replay/options.js';
import { asksForScheduler } from './run/conflicts.js';
import { JobPlan } from './run/plan.js';
import { previewJob, type PreviewOptions, type StepPreview } from './run/preview.js';
import { startJob, type JobRun, type JobRunOptions } from './run/start-job.js';
import { stepCapacity, type StepCapacityOptions } from './run/step-capacity.js';

export interface LoadJobOptions {
  /** The project in which a job's name is looked up. The working directory by default. */
  readonly dir?: string;
  /** Blocks of your own, from `defineBlock`. */
  readonly blocks?: readonly Block[];
  /** By default, warnings and errors go to stderr. */
  readonly log?: Log;
  /** JSON, whose values the job file reads as `${input:KEY}`. */
  readonly input?: unknown;
}

/** A job file that has been checked. It holds no resource, and can be started many times. */
export interface Job {
  readonly name: string;
  readonly file: string;
  /** It has `max_partitions_per_batch` or `pool`. */
  readonly asksForScheduler: boolean;
  /** Resolves once every block has connected and reading has begun. */
  start(options?: JobRunOptions): Promise<JobRun>;
  /** Sends its dead letters again, each into the step that rejected it. Those that fail again are kept. */
  replay(options?: ReplayOptions): Promise<JobReplay>;
  /** The first records after the input and each step. Nothing is written or acknowledged. */
  preview(options?: PreviewOptions): Promise<StepPreview[]>;
  /** Sweeps the concurrency of a step, by its `id` or what it `uses`. Nothing is acknowledged. */
  findCapacity(step: string, options?: StepCapacityOptions): Promise<Capacity>;
}

const loadRules = {
  dir: text,
  input: { takes: 'JSON', accepts: (value: unknown) => typeof value !== 'function' },
  blocks: {
    takes: 'an array of what defineBlock() gives',
    accepts: (list: unknown) => Array.isArray(list) && list.every(having('', 'plan').accepts),
  },
  log: logRule,
};

const startRules = {
  signal: runRules.signal,
  drainTimeoutMs: runRules.drainTimeoutMs,
  drainOn: runRules.drainOn,
  onEvent: runRules.onEvent,
  tracer: runRules.tracer,
  scheduler: schedulerRule,
  isEphemeral: flag,
  startOver: flag,
};

/** Reads a job, by its name or its file's path. A mistake in it is a `JobFileError`. */
export async function loadJob(nameOrPath: string, options: LoadJobOptions = {}): Promise<Job> {
  checkArgument('loadJob', 'nameOrPath', nameOrPath, text);
  checkOptions('loadJob', options, loadRules);
  const { dir = '.', blocks = [], input } = options;
  const definition = readJob(nameOrPath, { dir, blocks, input });
  const [logOfCheck, log] = withoutRepeats(options.log ?? quietLog);
  await (await JobPlan.of(definition, 'run', logOfCheck)).close();

  return {
    name: definition.facts.name,
    file: definition.facts.file,
    asksForScheduler: asksForScheduler(definition),

    async start(runOptions = {}) {
      checkOptions('job.start', runOptions, startRules);
      const plan = await JobPlan.of(definition, 'run', log);
      return startJob(plan, runOptions).catch(async (error: unknown) => {
        await plan.close();
        throw error;
      });
    },

    async replay(replayOptions = {}) {
      checkOptions('job.replay', replayOptions, replayRules);
      return (await import('./replay/replay.js')).replayJob(definition, log, replayOptions);
    },

    async preview(previewOptions = {}) {
      checkOptions('job.preview', previewOptions, {
        count: whole(1, 1000),
        signal: runRules.signal,
      });
      const plan = await JobPlan.of(definition, 'preview', log);
      return previewJob(plan, previewOptions).finally(() => plan.close());
    },

    async findCapacity(step, sweepOptions = {}) {
      checkArgument('job.findCapacity', 'step', step, text);
      checkOptions('job.findCapacity', sweepOptions, { ...sweepRules, write: flag });
      const plan = await JobPlan.of(definition, 'preview', log);
      return stepCapacity(plan, step, sweepOptions).finally(() => plan.close());
    },
  };
}

/** A job is planned for its check and again for each run. The second log drops the first's warnings. */
function withoutRepeats(log: Log): [first: Log, second: Log] {
  const warned = new Set<string>();
  const warningIf = (isDue: (message: string) => unknown): Log => ({
    debug: log.debug.bind(log),
    info: log.info.bind(log),
    warn(message) {
      if (isDue(message)) log.warn(message);
    },
    error: log.error.bind(log),
  });
  return [
    warningIf((message) => warned.add(message)),
    warningIf((message) => !warned.has(message)),
  ];
}
