// A schedule has no record of its own. The key of its latest instance says that it has run.
import { createHash } from 'node:crypto';
import { wallTime } from '../../../base/clock.js';
import type { ScheduleDefinition } from '../model/definition.js';
import { timesOf } from './cron.js';

export const latestDue = (schedule: ScheduleDefinition): Date | undefined =>
  timesOf(schedule).previousRuns(1, new Date(wallTime() + 1))[0];

/** It names no version, so that a registration just as a time falls due starts no second one. */
export function scheduleKey({ cron, timeZone, input }: ScheduleDefinition, due: Date): string {
  const hash = createHash('sha256').update(JSON.stringify([cron, timeZone, input]));
  return `schedule:${due.toISOString()}:${hash.digest('hex').slice(0, 16)}`;
}
