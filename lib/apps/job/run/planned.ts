import type { Key } from '../../../base/key.js';
import type { Log } from '../../../base/log.js';
import type { JobRecord } from '../../../config/records/record.js';
import type {
  Replacing,
  SourcePlan,
  StepState,
  TransformPlan,
  WriterPlan,
} from '../model/block.js';
import type { JobDefinition, StepUse } from '../model/definition.js';

export interface Labelled<Plan> {
  readonly label: string;
  readonly plan: Plan;
}

export interface PlannedStep extends Labelled<TransformPlan | WriterPlan> {
  readonly use: StepUse;
  readonly keyOf: ((record: JobRecord) => Key) | undefined;
  readonly state: StepState | undefined;
}

/** What the checks of a job look at. */
export interface PlannedJob {
  readonly definition: JobDefinition;
  readonly log: Log;
  readonly input: Labelled<SourcePlan>;
  readonly steps: readonly PlannedStep[];
  readonly replacements: readonly Labelled<Replacing>[];
  readonly passesOverOld: string | undefined;
}
