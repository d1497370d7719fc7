// Rows as callers see them.
import type { WorkflowDefinition } from '../model/definition.js';
import type { AuditEntry, InstanceSummary, JobSummary, Workflow } from '../model/views.js';
import { publicJobId } from './ids.js';
import type { AuditRow, InstanceRow, JobRow, VersionRow } from './tables.js';

export const JOB_SUMMARY = [
  ...(['id', 'instanceId', 'vertex', 'parentId', 'status'] as const),
  ...(['attempts', 'worker', 'startedAt', 'endedAt', 'error'] as const),
];

export const timeOf = (ms: number): string => new Date(ms).toISOString();

const timeOrNull = (ms: number | null): string | null => (ms === null ? null : timeOf(ms));

export function toWorkflow({ id, name, version, registeredAt, definition }: VersionRow): Workflow {
  const parsed = JSON.parse(definition) as WorkflowDefinition;
  return { id, name, version, registeredAt: timeOf(registeredAt), definition: parsed };
}

export function toInstanceSummary(row: InstanceRow): InstanceSummary {
  const { id, workflow, workflowId, version, status, error } = row;
  const times = { startedAt: timeOf(row.startedAt), endedAt: timeOrNull(row.endedAt) };
  return { id, workflow, workflowId, version, status, ...times, error };
}

export function toJobSummary(row: Pick<JobRow, (typeof JOB_SUMMARY)[number]>): JobSummary {
  const { instanceId, vertex, status, attempts, worker, error } = row;
  const id = publicJobId(instanceId, row.id);
  const parentId = row.parentId === null ? null : publicJobId(instanceId, row.parentId);
  // With no worker it was waiting for another attempt, and the time since the last is no duration.
  const startedAt = status === 'cancelled' && worker === null ? null : row.startedAt;
  const times = { startedAt: timeOrNull(startedAt), endedAt: timeOrNull(row.endedAt) };
  return { id, instanceId, vertex, parentId, status, attempts, worker, ...times, error };
}

export function toAuditEntry(row: AuditRow): AuditEntry {
  const { author: by, action, workflow, instanceId, vertex, detail } = row;
  const jobId =
    instanceId === null || row.jobId === null ? null : publicJobId(instanceId, row.jobId);
  const id = String(row.id);
  return { id, at: timeOf(row.at), by, action, workflow, instanceId, jobId, vertex, detail };
}
