import { defer, identity, map, pipe, tap } from 'rxjs';
import { parallel } from '../../../../operators/parallel.js';
import { sequential } from '../../../../operators/sequential.js';
import { shard } from '../../../../operators/shard.js';
import { unbatch } from '../../../../operators/unbatch.js';
import { wallTime } from '../../../base/clock.js';
import type { JobRecord } from '../../../config/records/record.js';
import type { RunStore } from '../../../kernel/flow/run-options.js';
import { SINGLY } from '../../../io/connector/sink.js';
import { atAnyPace, roomFor } from '../../../kernel/flow/room.js';
import { stageOperator } from '../../../kernel/flow/stage.js';
import type { HandlerContext } from '../../../kernel/lanes/handler.js';
import { BatchStage } from '../../../strategies/batching/batch-stage.js';
import { DEFAULT_CONCURRENCY } from '../../../strategies/handlers/options.js';
import type { StepState, TransformPlan, WriterPlan } from '../model/block.js';
import { inWorkers } from './in-workers.js';
import { applying, unlessRejected } from './outcomes.js';
import type { JobPlan } from './plan.js';
import type { PlannedStep } from './planned.js';
import { attemptsOf, counting, partOf, singly, withRun, type Batches } from './step-parts.js';
import type { Tally } from './tally.js';

/** How long single records are gathered for a step that takes batches. */
const GATHER_MS = 5;
/** A step that takes this long over a batch is behind. */
const SLOW_BATCH_MS = 250;

const workerCountOf = ({ use }: PlannedStep): number | undefined =>
  use.step.threads ?? use.step.processes;

/** Whether the step takes and emits single records, and not batches. */
function isSingly(step: PlannedStep): boolean {
  if ('write' in step.plan) return step.plan.writesSingly ?? false;
  const { concurrency, shard_by, rate_limit, retry, timeout_ms } = step.use.step;
  return Boolean(
    workerCountOf(step) ?? concurrency ?? shard_by ?? rate_limit ?? retry ?? timeout_ms,
  );
}

const mayBeSlow = (step: PlannedStep): boolean =>
  isSingly(step) || ('transform' in step.plan && step.plan.goesOneByOne === true);

/** Whether single records would be put into batches for the step at this place. */
function wantsBatches(at: number, job: JobPlan): boolean {
  const step = job.steps[at] as PlannedStep;
  if (step.use.step.buffer) return true;
  if (mayBeSlow(step)) return false;
  // A drain would have to take a whole batch through the slow step, so only a system is worth one.
  return (
    'write' in step.plan || step.plan.callsOut === true || !job.steps.slice(at).some(mayBeSlow)
  );
}

function comeSingly(at: number, job: JobPlan): boolean {
  const before = job.steps[at - 1];
  if (!before || job.definition.options.mode === 'lockstep') return false;
  if (before.state) return true;
  return isSingly(before) || (!wantsBatches(at - 1, job) && comeSingly(at - 1, job));
}

/** Turns a step of a job into operators. Records travel in batches, unless its options count them. */
export function operatorOf(
  step: PlannedStep,
  tally: Tally,
  job: JobPlan,
  lasting: () => RunStore | undefined,
): Batches {
  const { plan } = step;
  const [count, at] = [workerCountOf(step), job.steps.indexOf(step)];
  let work: Batches;
  if (count) work = inWorkers(step, count, tally, job);
  else work = 'write' in plan ? writing(step, plan, tally) : transforming(step, plan, tally);
  return pipe(
    tap((records) => {
      tally.received += records.length;
      tally.places.note(records);
    }),
    step.use.step.buffer || (comeSingly(at, job) && wantsBatches(at, job))
      ? gathering(step)
      : identity,
    work,
    step.state ? remembering(step.label, step.state, tally, lasting) : identity,
    counting((records) => (tally.emitted += records)),
  );
}

function remembering(
  name: string,
  { stage, outlivesInput }: StepState,
  tally: Tally,
  lasting: () => RunStore | undefined,
): Batches {
  const options = { name, onError: tally.reject, onLate: tally.rejectLate };
  return pipe(
    unbatch(partOf(name, 'records')),
    // At subscription, since the pipe is built before the store is open.
    withRun(() => stage({ ...options, state: outlivesInput ? lasting() : undefined })),
    map((record) => [record]),
  );
}

function gathering({ label, use }: PlannedStep): Batches {
  const { buffer } = use.step;
  const timing = buffer
    ? { size: buffer.size, everyMs: buffer.flush_ms ?? undefined, maxWaitMs: null }
    : { maxWaitMs: GATHER_MS };
  const options = { ...partOf(label, 'buffer'), ...timing };
  // Records gather here while the step is busy.
  const gathered = atAnyPace(roomFor(undefined, 1000));
  return pipe(
    unbatch(partOf(label, 'to buffer')),
    stageOperator<JobRecord, JobRecord[]>(
      (subscriber) => new BatchStage(subscriber, options, buffer ? undefined : gathered),
    ),
  );
}

function writing(step: PlannedStep, plan: WriterPlan, tally: Tally): Batches {
  const { label: name, keyOf: key, use } = step;
  const { concurrency = key && !plan.isSingle ? DEFAULT_CONCURRENCY : 1, ordered } = use.step;
  const singles = plan.writesSingly && { [SINGLY]: true };
  const options = { ...attemptsOf(use.step), name, concurrency, ordered, key, ...singles };
  // At subscription, since the pipe is built before the block is open.
  const write: Batches = (batches) =>
    defer(() =>
      batches.pipe(
        plan.write({ ...options, onError: tally.reject }),
        tap((records) => {
          tally.places.forget(records);
        }),
      ),
    );
  return plan.writesSingly ? pipe(singly(name), write) : write;
}

function transforming(step: PlannedStep, plan: TransformPlan, tally: Tally): Batches {
  const { label: name, keyOf, use } = step;
  const apply = applying(name, plan.transform);
  if (!isSingly(step)) {
    const splitter = { isBehind: false };
    const whole: Batches = sequential(
      async (records, context) => {
        const beganAt = wallTime();
        const sorted = await apply(records, context);
        splitter.isBehind = wallTime() - beganAt > SLOW_BATCH_MS;
        const passed = await tally.settle(sorted);
        if (!step.state) tally.places.forget(records);
        return passed;
      },
      step.state ? partOf(name, 'values') : { name },
    );
    return withRun(({ splitters }) => {
      if (plan.goesOneByOne) splitters.add(splitter);
      return whole;
    });
  }
  const { concurrency = keyOf ? DEFAULT_CONCURRENCY : 1, ordered } = use.step;
  const onError = tally.rejectUnlessOutage(plan);
  const options = { ...attemptsOf(use.step), name, concurrency, onError };
  const handle = async (record: JobRecord, context: HandlerContext): Promise<JobRecord[]> =>
    tally.pass(unlessRejected(await apply([record], context)));
  return pipe(
    unbatch(partOf(name, 'split')),
    keyOf ? shard(keyOf, handle, options) : parallel(handle, { ...options, ordered }),
  );
}
