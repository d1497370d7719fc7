// What the other apps may use.
export { loadJob, type Job } from './job.js';
export { findJob } from './loading/find-job.js';
export { JobFileError, type Mistake } from './loading/job-file-error.js';
export { readJob } from './loading/read-job.js';
export { STORE_FOLDER } from './model/context.js';
export { DEAD_LETTER_FOLDER } from './run/letter-file.js';
export { type StepPreview } from './run/preview.js';
export { checkSideBySide } from './run/plan.js';
export { LOGS_EVENTS, type JobProgress, type JobRun, type JobRunOptions } from './run/start-job.js';
export { type StepCapacityOptions } from './run/step-capacity.js';
export { type StepCounts } from './run/tally.js';
export { type JobOutcome } from './run/verdict.js';
