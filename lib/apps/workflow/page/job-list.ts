import { count } from '../../monitor/page/format.js';
import type { WorkflowDefinition } from '../model/definition.js';
import type { JobSummary } from '../model/views.js';
import { Filter } from './controls.js';
import { Listing } from './listing.js';
import { JOB_STATUSES, remark, shortJobId, statusMark, timeTaken } from './parts.js';
import { here, link } from './place.js';

export const jobLink = (job: string): HTMLElement =>
  link({ ...here(), job, before: undefined }, shortJobId(job));

export const jobList = ({ vertices }: WorkflowDefinition): Listing<JobSummary> =>
  new Listing<JobSummary>({
    title: 'Jobs',
    none: 'No job matches.',
    rows: 15,
    cursor: 'after',
    filters: [
      new Filter('Vertex', 'vertex', Object.keys(vertices)),
      new Filter('Status', 'status', JOB_STATUSES),
    ],
    columns: {
      Job: ({ id }) => jobLink(id),
      Vertex: ({ vertex }) => vertex,
      Status: ({ status }) => statusMark(status),
      Attempts: ({ attempts }) => count(attempts),
      Took: jobTime,
      Error: ({ error }) => remark(error),
    },
  });

/** A job that waits for another attempt has begun, but its clock does not run. */
export const jobTime = ({ status, startedAt, endedAt }: JobSummary): string =>
  timeTaken({ startedAt: status === 'running' || endedAt ? startedAt : null, endedAt });
