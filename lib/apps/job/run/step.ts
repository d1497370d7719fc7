import { defer, identity, pipe } from 'rxjs';
import { batch } from '../../../../operators/batch.js';
import { parallel } from '../../../../operators/parallel.js';
import { sequential } from '../../../../operators/sequential.js';
import { shard } from '../../../../operators/shard.js';
import { unbatch } from '../../../../operators/unbatch.js';
import type { JobRecord } from '../../../config/records/record.js';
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

/** Turns a step of a job into operators. Records travel in batches, unless its options count them. */
export class Step {
  constructor(
    private readonly planned: PlannedStep,
    private readonly tally: Tally,
    private readonly job: JobPlan,
  ) {}

  /** It handles records one by one, and passes them on so. */
  get isSingly(): boolean {
    const { plan, use } = this.planned;
    if ('write' in plan) return plan.writesSingly ?? false;
    const { concurrency, shard_by, rate_limit, retry, timeout_ms } = use.step;
    return Boolean(
      this.#workerCount ?? concurrency ?? shard_by ?? rate_limit ?? retry ?? timeout_ms,
    );
  }

  operator(followsSingles: boolean): Batches {
    const { planned, tally, job } = this;
    const { plan } = planned;
    let work: Batches;
    if (this.#workerCount) work = inWorkers(planned, this.#workerCount, tally, job);
    else work = 'write' in plan ? this.#write(plan) : this.#transform(plan);
    return pipe(
      counting((records) => (tally.received += records)),
      this.#gather(followsSingles),
      work,
      counting((records) => (tally.emitted += records)),
    );
  }

  get #workerCount(): number | undefined {
    return this.planned.use.step.threads ?? this.planned.use.step.processes;
  }

  #gather(followsSingles: boolean): Batches {
    const { label, use } = this.planned;
    const { buffer } = use.step;
    if (!buffer && (this.isSingly || !followsSingles)) return identity;
    const timing = buffer
      ? { size: buffer.size, everyMs: buffer.flush_ms ?? undefined, maxWaitMs: null }
      : { maxWaitMs: GATHER_MS, prefetch: 1000 };
    return pipe(
      unbatch(partOf(label, 'to buffer')),
      batch({ ...partOf(label, 'buffer'), ...timing }),
    );
  }

  #write(plan: WriterPlan): Batches {
    const { label: name, keyOf: key, use } = this.planned;
    const { concurrency = key && !plan.isSingle ? DEFAULT_CONCURRENCY : 1, ordered } = use.step;
    const prefetch = plan.writesSingly && key ? LOOK_AHEAD : undefined;
    const options = { ...attemptsOf(use.step), name, concurrency, ordered, key, prefetch };
    // At subscription, since the pipe is built before the block is open.
    const write: Batches = (batches) =>
      defer(() => batches.pipe(plan.write({ ...options, onError: this.tally.reject })));
    return plan.writesSingly ? pipe(singly(name), write) : write;
  }

  #transform(plan: TransformPlan): Batches {
    const { label: name, keyOf, use } = this.planned;
    const { tally } = this;
    const apply = applying(name, plan.transform);
    if (!this.isSingly) {
      return sequential(async (records, context) => tally.settle(await apply(records, context)), {
        name,
      });
    }
    const { concurrency = keyOf ? DEFAULT_CONCURRENCY : 1, ordered } = use.step;
    const onError = tally.rejectUnlessOutage(plan);
    const options = { ...attemptsOf(use.step), name, concurrency, onError };
    const handle = async (
      record: JobRecord,
      context: { signal: AbortSignal },
    ): Promise<JobRecord[]> => tally.pass(unlessRejected(await apply([record], context)));
    return pipe(
      unbatch(partOf(name, 'split')),
      keyOf ? shard(keyOf, handle, options) : parallel(handle, { ...options, ordered }),
    );
  }
}
