import { messageOf } from '../../../base/errors.js';
import type { Key } from '../../../base/key.js';
import { silentLog, type Log } from '../../../base/log.js';
import { Outage } from '../../../base/outage.js';
import type { Path } from '../../../config/documents/tree.js';
import { toJson } from '../../../io/json/to-json.js';
import type { Run } from '../../../kernel/runs/run.js';
import type { Replacing, SourcePlan, WriterPlan } from '../model/block.js';
import type { BlockContext } from '../model/context.js';
import type { BlockUse, JobDefinition, StepUse } from '../model/definition.js';
import { StepError } from '../model/errors.js';
import { checkStore, checkTurnsWithStore } from './store-conflicts.js';
import { placeOf, type StorePlace } from './store-place.js';
import { blockContext, JobResources } from './block-context.js';
import { asksForScheduler, checkOwnOutput, checkStep } from './conflicts.js';
import type { Labelled, PlannedStep } from './planned.js';

/** Those of the input, of each step and of `dead_letter`. A second of one name gets `#2`. */
export function labelsOf({ input, steps }: JobDefinition): string[] {
  const labels = new Set<string>();
  const names = [
    input.block.name,
    ...steps.map(({ step, block }) => step.id ?? block.name),
    'dead_letter',
  ];
  for (const name of names) {
    let label = name;
    for (let nth = 2; labels.has(label); nth++) label = `${name}#${nth}`;
    labels.add(label);
  }
  return [...labels];
}

/** A job's blocks, made ready for one run. */
export class JobPlan {
  input!: Labelled<SourcePlan>;
  readonly steps: PlannedStep[] = [];
  readonly replacements: Labelled<Replacing>[] = [];
  deadLetter: Labelled<WriterPlan> | undefined;
  /** The run of its steps, once they have begun. */
  run: Run | undefined;
  /** Set if the job has a store. */
  storePlace: StorePlace | undefined;

  private constructor(
    readonly definition: JobDefinition,
    readonly log: Log,
    private readonly resources: JobResources,
    /** For a replay, which has its own input and keeps its own letters: the index of its first step. */
    private readonly replayFrom?: number,
  ) {}

  static async of(
    definition: JobDefinition,
    purpose: 'run' | 'preview',
    log: Log,
    resources = new JobResources(),
  ): Promise<JobPlan> {
    return new JobPlan(definition, log, resources).#ready(purpose);
  }

  /** It has a store, and its writers add to what earlier runs wrote. */
  static forReplay(definition: JobDefinition, from: number, log: Log): Promise<JobPlan> {
    return new JobPlan(definition, log, new JobResources(), from).#ready('run');
  }

  async #ready(purpose: 'run' | 'preview'): Promise<this> {
    try {
      await this.#planAll(purpose);
      return this;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  /** Its input never ends by itself. That is known once the run has begun. */
  get isEndless(): boolean {
    return this.run?.isEndless ?? false;
  }

  /** The label of what will not give again the records that an earlier run has finished. */
  get passesOverOld(): string | undefined {
    const input = this.input as typeof this.input | undefined;
    if (input?.plan.resumes) return input.label;
    return this.steps.find(({ state }) => state?.outlivesInput)?.label;
  }

  /** The input goes first, so that one which is missing leaves the writers' files as they are. */
  async open(blocks: readonly Labelled<{ open?: () => unknown }>[]): Promise<void> {
    for (const { label, plan } of [this.input, ...blocks]) {
      try {
        await plan.open?.();
      } catch (error) {
        throw error instanceof Error && error.name === 'JobFileError'
          ? error
          : new StepError(label, error);
      }
    }
  }

  close(): Promise<void> {
    return this.resources.close((error) => {
      this.log.warn(`A connection could not be closed: ${messageOf(error)}`);
    });
  }

  async #planAll(purpose: 'run' | 'preview'): Promise<void> {
    const { input, steps, deadLetter } = this.definition;
    const { replayFrom } = this;
    const [inputLabel = '', ...labels] = labelsOf(this.definition);
    this.input = await this.#plan(input, inputLabel, purpose);
    if (replayFrom !== undefined) {
      this.input = { ...this.input, plan: { ...this.input.plan, resumes: true, open: undefined } };
    }
    for (const [at, use] of [...steps.entries()].slice(replayFrom)) {
      const mayWriteLate =
        input.block.name !== 'std.read' &&
        !steps.slice(at + 1).some(({ block }) => block.name === 'relational.lookup');
      const { label, plan } = await this.#plan(use, labels[at] as string, purpose, mayWriteLate);
      checkStep(this.definition, use, plan);
      if (this.passesOverOld && 'write' in plan && plan.overwrites) {
        const problem = `This would wipe records of an earlier run that ${this.passesOverOld} will not give again.`;
        throw this.definition.errorAt([...use.path, 'with'], `${problem} ${plan.overwrites}`);
      }
      const keyOf = await this.#keyOf(use, label);
      const state = 'write' in plan ? undefined : plan.state;
      const cure = 'write' in plan && replayFrom === undefined && plan.needsEachOnce;
      if (cure && use !== steps.at(-1)) {
        const problem = `${label} would repeat rows after a crash, since steps come after it.`;
        throw this.definition.errorAt(
          [...use.path, 'with'],
          `${problem} ${cure}, or make it the last step.`,
        );
      }
      // Only in the job's own thread can it write within a commit.
      const isExact = use === steps.at(-1) && this.#hasStore;
      const placed = 'write' in plan ? inOnePlace(use, isExact) : use;
      this.steps.push({ label, plan, use: placed, keyOf, state });
      if ('write' in plan && plan.replaces) this.replacements.push({ label, plan: plan.replaces });
    }
    if (deadLetter && replayFrom === undefined) {
      this.deadLetter = await this.#plan(deadLetter, labels.at(-1) as string, 'dead-letter');
    }
    checkOwnOutput(this.definition, this.input);
    if (!this.#hasStore) return;
    const place = await placeOf(this.definition, this.#context('state', purpose, ['state']));
    if (purpose === 'run') this.storePlace = place;
    if (replayFrom === undefined) checkStore(this);
    if (this.definition.options.mode === 'lockstep' || asksForScheduler(this.definition)) {
      checkTurnsWithStore(this);
    }
  }

  get #hasStore(): boolean {
    if (this.replayFrom !== undefined) return true;
    if (this.definition.options.state !== undefined) return true;
    return this.steps.some(({ plan, state }) => ('write' in plan ? plan.needsEachOnce : state));
  }

  async #plan<Use extends BlockUse>(
    { block, options, path }: Use,
    label: string,
    purpose: BlockContext['purpose'],
    mayWriteLate = false,
  ): Promise<Labelled<Awaited<ReturnType<Use['block']['plan']>>>> {
    const context = this.#context(label, purpose, [...path, 'with']);
    const plan = await block.plan(options, { ...context, mayWriteLate });
    return { label, plan: plan as Awaited<ReturnType<Use['block']['plan']>> };
  }

  async #keyOf({ step, path }: StepUse, label: string): Promise<PlannedStep['keyOf']> {
    if (!step.shard_by) return undefined;
    const { compileExpression } = await import('../../../config/expressions/compile.js');
    const context = this.#context(label, 'run', path);
    const expression = await compileExpression(step.shard_by, context, ['shard_by', 'expression']);
    return (record) => {
      const key = expression.one(record);
      return typeof key === 'object' && key !== null ? toJson(key) : (key as Key);
    };
  }

  #context(label: string, purpose: BlockContext['purpose'], base: Path): BlockContext {
    const { facts, errorAt } = this.definition;
    const refuse = (path: Path, problem: string): never => {
      throw errorAt([...base, ...path], problem);
    };
    const [{ log }, resource] = [this, this.resources.get];
    const outage = new Outage(label, () => this.run ?? this);
    const inputResumes = this.passesOverOld ? true : undefined;
    return blockContext({
      job: facts,
      label,
      purpose,
      inputResumes,
      log,
      outage,
      refuse,
      resource,
    });
  }
}

/**
 * A writer retries and splits batches by itself, and workers could not count that against one limit.
 * So one with a limit stays in the job's thread, and makes as many writes at once as they would have.
 * So does `http.write`, which tells a bad record from an outage by the records around it.
 */
function inOnePlace(use: StepUse, isExact: boolean): StepUse {
  const { threads, processes, ...step } = use.step;
  const concurrency = threads ?? processes;
  const stays = isExact || step.rate_limit !== undefined || use.block.name === 'http.write';
  return stays && concurrency ? { ...use, step: { ...step, concurrency } } : use;
}

/** Refuses jobs that would spoil each other's files or input if they ran at once. */
export async function checkSideBySide(jobs: readonly JobDefinition[]): Promise<void> {
  // Blocks stake their claims as resources, so with one set of those they see the other jobs' too.
  const shared = new JobResources();
  let last: JobPlan | undefined;
  for (const job of jobs) last = await JobPlan.of(job, 'run', silentLog, shared);
  await last?.close();
}
