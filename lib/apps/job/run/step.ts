import { defer, identity, pipe } from 'rxjs';
import { batch } from '../../../../operators/batch.js';
import { parallel } from '../../../../operators/parallel.js';
import { sequential } from '../../../../operators/sequential.js';
import { shard } from '../../../../operators/shard.js';
import { unbatch } from '../../../../operators/unbatch.js';
import type { JobRecord } from '../../../config/records/record.js';
import type { HandlerContext } from '../../../kernel/lanes/handler.js';
import { LOOK_AHEAD } from '../../../kernel/lanes/lines.js';
import { DEFAULT_CONCURRENCY } from '../../../strategies/handlers/options.js';
import type { TransformPlan, WriterPlan } from '../model/block.js';
import { inWorkers } from './in-workers.js';
import { applying, unlessRejected } from './outcomes.js';
import type { JobPlan, PlannedStep } from './plan.js';
import { attemptsOf, counting, partOf, singly, type Batches } from './step-parts.js';
import type { Tally } from './tally.js';

/** How long single records are gathered for a step that takes batches. */
const GATHER_MS = 5;

const workerCountOf = ({ use }: PlannedStep): number | undefined =>
  use.step.threads ?? use.step.processes;

/** It handles records one by one, and passes them on so. */
function isSingly(step: PlannedStep): boolean {
  if ('write' in step.plan) return step.plan.writesSingly ?? false;
  const { concurrency, shard_by, rate_limit, retry, timeout_ms } = step.use.step;
  return Boolean(
    workerCountOf(step) ?? concurrency ?? shard_by ?? rate_limit ?? retry ?? timeout_ms,
  );
}

/** Turns a step of a job into operators. Records travel in batches, unless its options count them. */
export function operatorOf(step: PlannedStep, tally: Tally, job: JobPlan): Batches {
  const { plan } = step;
  const [count, before] = [workerCountOf(step), job.steps[job.steps.indexOf(step) - 1]];
  const followsSingles = job.definition.options.mode !== 'lockstep' && before && isSingly(before);
  let work: Batches;
  if (count) work = inWorkers(step, count, tally, job);
  else work = 'write' in plan ? writing(step, plan, tally) : transforming(step, plan, tally);
  return pipe(
    counting((records) => (tally.received += records)),
    step.use.step.buffer || (followsSingles && !isSingly(step)) ? gathering(step) : identity,
    work,
    counting((records) => (tally.emitted += records)),
  );
}

function gathering({ label, use }: PlannedStep): Batches {
  const { buffer } = use.step;
  const timing = buffer
    ? { size: buffer.size, everyMs: buffer.flush_ms ?? undefined, maxWaitMs: null }
    : { maxWaitMs: GATHER_MS, prefetch: 1000 };
  return pipe(
    unbatch(partOf(label, 'to buffer')),
    batch({ ...partOf(label, 'buffer'), ...timing }),
  );
}

function writing(step: PlannedStep, plan: WriterPlan, tally: Tally): Batches {
  const { label: name, keyOf: key, use } = step;
  const { concurrency = key && !plan.isSingle ? DEFAULT_CONCURRENCY : 1, ordered } = use.step;
  const prefetch = plan.writesSingly && key ? LOOK_AHEAD : undefined;
  const options = { ...attemptsOf(use.step), name, concurrency, ordered, key, prefetch };
  // At subscription, since the pipe is built before the block is open.
  const write: Batches = (batches) =>
    defer(() => batches.pipe(plan.write({ ...options, onError: tally.reject })));
  return plan.writesSingly ? pipe(singly(name), write) : write;
}

function transforming(step: PlannedStep, plan: TransformPlan, tally: Tally): Batches {
  const { label: name, keyOf, use } = step;
  const apply = applying(name, plan.transform);
  if (!isSingly(step)) {
    return sequential(async (records, context) => tally.settle(await apply(records, context)), {
      name,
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
