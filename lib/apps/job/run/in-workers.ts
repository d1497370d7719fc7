import { createRequire } from 'node:module';
import { identity, map, pipe } from 'rxjs';
import { sequential } from '../../../../operators/sequential.js';
import { unbatch } from '../../../../operators/unbatch.js';
import { workers } from '../../../../operators/workers.js';
import { placeOf, type Key } from '../../../base/key.js';
import type { JobRecord } from '../../../config/records/record.js';
import { declaredType } from '../../../io/values/value-type.js';
import type { Sorted } from './outcomes.js';
import type { JobPlan } from './plan.js';
import type { PlannedStep } from './planned.js';
import { attemptsOf, partOf, singly, withRun, type Batches } from './step-parts.js';
import type { Tally } from './tally.js';
import type { TypedBatch, WorkerData, WorkerResult } from './worker.js';

/** A step that runs in `count` threads or processes. */
export function inWorkers(step: PlannedStep, count: number, tally: Tally, job: JobPlan): Batches {
  const { label, keyOf, use, plan } = step;
  const { rateLimit, ...attempts } = attemptsOf(use.step);
  const url = createRequire(import.meta.url).resolve('#job-worker');
  const { facts } = job.definition;
  const data: WorkerData = {
    job: facts,
    label,
    block: use.block.name,
    options: use.options,
    // Only the sink knows which errors are worth another attempt.
    attempts: 'write' in plan ? attempts : undefined,
    // Read as a worker starts, when the input has been subscribed to.
    get isEndless() {
      return job.isEndless;
    },
  };
  const kind = use.step.threads ? 'thread' : 'process';
  const options = { name: label, kind, count, rateLimit, ordered: use.step.ordered } as const;

  const warned = new Set<string>();
  const passOnWarnings = map(({ warnings, ...sorted }: WorkerResult): Sorted => {
    for (const warning of warnings) {
      if (!warned.has(warning)) job.log.warn(warning);
      warned.add(warning);
    }
    return sorted;
  });

  if (!('write' in plan)) {
    const onError = tally.rejectUnlessOutage(plan);
    return pipe(
      unbatch(partOf(label, 'split')),
      workers<JobRecord, WorkerResult>(url, { ...options, ...attempts, data, key: keyOf, onError }),
      passOnWarnings,
      map(tally.pass),
    );
  }
  return pipe(
    keyOf ? splitByKey(keyOf, count, tally) : identity,
    plan.writesSingly ? singly(label) : identity,
    withRun((run) => map((records) => ({ records, types: typesIn(records, run) }))),
    workers<TypedBatch, WorkerResult>(url, {
      ...options,
      data,
      key: keyOf && (({ records: [first = {}] }) => keyOf(first)),
    }),
    passOnWarnings,
    sequential(tally.settle, partOf(label, 'rejections')),
  );
}

const typesIn = ([first = {}]: JobRecord[], run: object): TypedBatch['types'] =>
  Object.keys(first).flatMap((field) => {
    const type = declaredType(run, field);
    return type ? [[field, type] as const] : [];
  });

/** One part for each worker that a batch's keys hash to. */
function splitByKey(keyOf: (record: JobRecord) => Key, count: number, tally: Tally): Batches {
  const split = async (records: JobRecord[]): Promise<JobRecord[][]> => {
    const parts: JobRecord[][] = [];
    const rejected: Sorted['rejected'] = [];
    for (const value of records) {
      try {
        (parts[placeOf(keyOf(value), count)] ??= []).push(value);
      } catch (error) {
        rejected.push({ value, error });
      }
    }
    await tally.settle({ records: [], filtered: 0, rejected });
    return Object.values(parts);
  };
  const { label } = tally;
  return pipe(sequential(split, partOf(label, 'keys')), unbatch(partOf(label, 'parts')));
}
