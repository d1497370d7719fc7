import { randomBytes } from 'node:crypto';

export const randomId = (): string => randomBytes(10).toString('hex');

export const isInstanceId = (id: string): boolean => /^[0-9a-f]{20}$/.test(id);

/** With its instance's id in it, a job's id is unique across databases too. */
export const publicJobId = (instanceId: string, id: number): string => `${instanceId}-${id}`;

export function parseJobId(jobId: string): { instanceId: string; id: number } | undefined {
  const [, instanceId, id] = /^([0-9a-f]{20})-([1-9]\d{0,14})$/.exec(jobId) ?? [];
  return instanceId === undefined ? undefined : { instanceId, id: Number(id) };
}

export const laneOf = (workflowId: string, vertex: string): string => `${workflowId}/${vertex}`;

export function parseLane(lane: string): { workflowId: string; vertex: string } {
  const cut = lane.indexOf('/');
  return { workflowId: lane.slice(0, cut), vertex: lane.slice(cut + 1) };
}

/** One step of a job's path. With its length first, it sorts as text the way that its number does. */
export function step(ordinal: number): string {
  const digits = ordinal.toString(36);
  return `${digits.length}${digits}`;
}

/** Sorting here keeps a database's collation out of it. */
export const byPath = (a: string, b: string): number => (a < b ? -1 : Number(a > b));
