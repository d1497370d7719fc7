import { PassThrough } from 'node:stream';
import { identity, map, merge, pipe, tap, type OperatorFunction } from 'rxjs';
import { lockstep } from '../../../../operators/lockstep.js';
import { scheduled } from '../../../../operators/scheduled.js';
import { unbatch } from '../../../../operators/unbatch.js';
import { pull } from '../../../../sources/pull.js';
import type { JobRecord } from '../../../config/records/record.js';
import { connectorSink } from '../../../io/connector/sink.js';
import type { PartitionScheduler } from '../../../strategies/scheduler/scheduler.js';
import type { JobDefinition } from '../model/definition.js';
import type { PlannedStep } from './planned.js';
import type { Batches } from './step-parts.js';

/** Resolves once the records have passed every step. */
type Submit = (records: readonly JobRecord[]) => Promise<void>;
export type Admitter = (submit: Submit) => OperatorFunction<JobRecord[], unknown>;

interface Submission {
  readonly records: JobRecord[];
  readonly finish: () => void;
}

/** What lets a job's input into its steps, if it is in lockstep or on a scheduler. */
export function admitterFor(
  job: JobDefinition,
  scheduler: PartitionScheduler | undefined,
): Admitter | undefined {
  const { mode, max_partitions_per_batch: parts = 1, pool } = job.options;
  const isLockstep = mode === 'lockstep';
  const oneByOne: Admitter = (submit) =>
    pipe(
      unbatch({ name: 'lockstep (split)' }),
      lockstep((record) => submit([record])),
    );
  if (!scheduler) return isLockstep ? oneByOne : undefined;

  const options = { name: job.facts.name, maxPartitionsPerBatch: isLockstep ? 1 : parts, pool };
  return (submit) => {
    const submitEach: Submit = async (records) => {
      for (const record of records) await submit([record]);
    };
    return scheduled(scheduler, isLockstep ? submitEach : submit, options);
  };
}

/**
 * Lets an admitter's handler call the steps as if they were a function. They stay subscribed all along,
 * since a writer that was subscribed for each call would open its file or connection each time.
 */
export function inTurns(
  admitter: Admitter,
  steps: Batches,
  planned: readonly PlannedStep[],
): OperatorFunction<JobRecord[], unknown> {
  const turns = new PassThrough({ objectMode: true });
  const admit = admitter(
    (records) => new Promise((finish) => turns.write({ records: records as JobRecord[], finish })),
  );
  const untilSafe = holdingBack(planned);
  const admitted = pull<Submission>(turns, {
    name: 'turns',
    ack: ({ finish }) => {
      finish();
    },
    // A drain stops the input. What the admitter still holds must come through here.
    onDrain: () => undefined,
  });
  return (input) =>
    merge(
      input.pipe(admit, untilSafe, tap({ complete: () => turns.end() })),
      admitted.pipe(
        map(({ records }) => records),
        steps,
      ),
    );
}

/** A turn cannot wait for a file that is saved later, but the input's acknowledgement must. */
function holdingBack(steps: readonly PlannedStep[]): OperatorFunction<unknown, unknown> {
  const waits = steps.flatMap(({ plan }) => ('write' in plan && plan.finishEarly?.()) || []);
  if (waits.length === 0) return identity;
  return connectorSink('turns (saving)', {}, () => ({
    write: () => undefined,
    whenDurable: () => Promise.all(waits.map((wait) => wait())),
  }));
}
