// What `workers` runs for a step with `threads` or `processes`: the step's block, planned anew.
import { Console } from 'node:console';
import { map, of } from 'rxjs';
import { run } from '../../../../sinks/run.js';
import { messageOf } from '../../../base/errors.js';
import type { Happening } from '../../../base/events.js';
import { quietLog, type Log } from '../../../base/log.js';
import { Outage, type Surroundings } from '../../../base/outage.js';
import type { JobRecord } from '../../../config/records/record.js';
import { storedLetter } from '../../../io/connector/dead-letter.js';
import { declareTypes, type ValueType } from '../../../io/values/value-type.js';
import { retries } from '../../../strategies/pool/retries.js';
import { builtInBlocks } from '../blocks/index.js';
import type { TransformPlan, WriterPlan } from '../model/block.js';
import type { JobFacts } from '../model/context.js';
import { StepError } from '../model/errors.js';
import { blockContext, JobResources } from './block-context.js';
import { applying, unlessRejected, type Sorted } from './outcomes.js';
import { within, withRun, type Attempts } from './step-parts.js';

export interface WorkerData {
  readonly job: JobFacts;
  readonly label: string;
  readonly block: string;
  readonly options: unknown;
  /** For a writer's sink. */
  readonly attempts?: Attempts;
  readonly isEndless: boolean;
}

/** A writer's records, with the types that the job's source has declared for them. */
export interface TypedBatch {
  readonly records: JobRecord[];
  readonly types: (readonly [string, ValueType])[];
}

/** Warnings travel with results, so that they go to the job's own log. */
export type WorkerResult = Sorted & { readonly warnings: readonly string[] };

// Stdout is for data, whatever a user's module prints.
globalThis.console = new Console(process.stderr);

const warnings: string[] = [];
const log: Log = { ...quietLog, warn: (message) => void warnings.push(message) };
const resources = new JobResources();
// A worker is stopped from outside, so nothing fires this.
const { signal } = new AbortController();
let surroundings: Surroundings;
let handle: (value: JobRecord | TypedBatch) => Promise<Sorted>;

/** The job's own stage follows the retries, and tells of an outage. */
function tell(happening: Happening): boolean {
  if (happening.type === 'retry') retries.report?.(happening);
  return true;
}

export async function setup(data: WorkerData): Promise<void> {
  const { job, label, block, options, attempts } = data;
  // While it opens, no result would end an outage in the job's stage, so its lines go to stderr.
  surroundings = { log: quietLog, isEndless: data.isEndless };
  const outage = new Outage(label, () => surroundings);
  const refuse = (_path: unknown, problem: string): never => {
    throw new StepError(label, problem);
  };
  const resource = resources.get;
  const context = blockContext({ job, label, purpose: 'run', log, outage, refuse, resource });
  const found = builtInBlocks.find(({ name }) => name === block);
  const plan = (await found?.plan(options, context)) as TransformPlan | WriterPlan;
  await plan.open?.();
  // The job has heard these from its own copy of the block.
  warnings.length = 0;
  surroundings = { ...surroundings, tell };
  if ('write' in plan) {
    handle = (batch) => write(batch as TypedBatch, plan, { ...attempts, name: label });
  } else {
    const apply = applying(label, plan.transform);
    handle = async (record) => unlessRejected(await apply([record as JobRecord], { signal }));
  }
}

/** A writer is given a batch, and a transform a record. */
export default async (value: JobRecord | TypedBatch): Promise<WorkerResult> => ({
  ...(await handle(value)),
  warnings: warnings.splice(0),
});

export const teardown = (): Promise<void> =>
  resources.close((error) => {
    quietLog.warn(messageOf(error));
  });

async function write(
  { records: batch, types }: TypedBatch,
  plan: WriterPlan,
  options: Attempts & { name: string },
): Promise<Sorted> {
  const written: JobRecord[][] = [];
  const rejected: Sorted['rejected'] = [];
  const sink = plan.write({
    ...options,
    onError(letter) {
      // A clone of an error would lose its name and code.
      const { errorName: name, errorMessage: message, errorCode: code } = storedLetter(letter);
      rejected.push({ value: letter.value, error: { name, message, code } });
    },
  });
  const keep = map((records: JobRecord[]) => written.push(records));
  const typedSink = withRun((own) => {
    declareTypes(own, types);
    return within(surroundings, sink);
  });
  await run(of(batch).pipe(typedSink, keep), { onEvent: tell }).catch((error: unknown) => {
    throw new StepError(options.name, error);
  });
  return { records: written.flat(), filtered: 0, rejected };
}
