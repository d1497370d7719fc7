import { silentLog } from '../../../base/log.js';
import type { JobDefinition } from '../model/definition.js';
import { JobPlan } from './plan.js';
import { JobResources } from './resources.js';

/** Refuses jobs that would spoil each other's files or input if they ran at once. */
export async function checkSideBySide(jobs: readonly JobDefinition[]): Promise<void> {
  // Blocks stake their claims as resources, so with one set of those they see the other jobs' too.
  const shared = new JobResources();
  let last: JobPlan | undefined;
  for (const job of jobs) last = await JobPlan.of(job, 'run', silentLog, shared);
  await last?.close();
}
