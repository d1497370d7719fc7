// Loading and running YAML job files, and writing blocks for them.
export { defineBlock, eachRecord } from '../apps/job/model/block.js';
export { Rejection } from '../config/records/record.js';
export { fromYaml, yamlFields } from '../config/documents/described.js';
export type { Description, Option } from '../base/description.js';
export type { Filled, FromYaml, YamlFields } from '../config/documents/described.js';
export { JobFileError, type Mistake } from '../apps/job/loading/job-file-error.js';
export { loadJob, type Job, type LoadJobOptions } from '../apps/job/job.js';
export { StepError } from '../apps/job/model/errors.js';

export type { Block, BlockKind, Outcome, StepState, Transform } from '../apps/job/model/block.js';
export type { JobRecord } from '../config/records/record.js';
export type { Replacing, SourcePlan, TransformPlan, WriterPlan } from '../apps/job/model/block.js';
export type { ConnectionSettings } from '../apps/job/connections/schema.js';
export type { BlockContext, JobFacts } from '../apps/job/model/context.js';
export type { Path } from '../config/documents/tree.js';
export type { Log, LogLevel } from '../base/log.js';
export type { PreviewOptions, StepPreview } from '../apps/job/run/preview.js';
export type { JobProgress, JobRun, JobRunOptions } from '../apps/job/run/start-job.js';
export type { JobReplay, ReplayOptions, ReplayOutcome } from '../apps/job/replay/options.js';
export type { KeptLetter } from '../io/folders/letters.js';
export type { StepCapacityOptions } from '../apps/job/run/step-capacity.js';
export type { JobOutcome } from '../apps/job/run/verdict.js';
export type { StepCounts } from '../apps/job/run/tally.js';

/** The zod that a block's `options` are made with. */
export * as z from 'zod';
