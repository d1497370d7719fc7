import { BehaviorSubject, defer, merge, switchMap, timer, type Observable } from 'rxjs';
import { sequential } from '../../../../operators/sequential.js';
import { wallTime } from '../../../base/clock.js';
import { messageOf } from '../../../base/errors.js';
import type { Log } from '../../../base/log.js';
import { timesOf } from '../definition/cron.js';
import { latestDue, scheduleKey } from '../definition/schedule-key.js';
import type { WorkflowApi } from '../model/api.js';
import type { ScheduleDefinition } from '../model/definition.js';
import { WorkflowError } from '../model/errors.js';
import type { Workflow } from '../model/views.js';
import { asWakeUps } from '../model/wake-ups.js';

/** The longest sleep. It bounds how late another service's registration, or a clock's jump, is seen. */
const POLL_MS = 5000;

/** One schedule of one version, and the time from which it has something to start. */
interface Alarm {
  readonly workflow: Workflow;
  readonly schedule: ScheduleDefinition;
  nextAt: number;
}

/**
 * Starts the instances that the latest versions' schedules ask for, until the run drains. Every
 * service does so, and the idempotency key leaves one instance for each time. Of the times that
 * were missed, only the latest starts.
 */
export function runSchedules(
  api: Pick<WorkflowApi, 'workflows' | 'start'>,
  changes$: Observable<unknown>,
  log: Log,
): Observable<unknown> {
  return defer(() => {
    const sleepMs$ = new BehaviorSubject(0);
    let alarmsByVersion = new Map<string, Alarm[]>();

    async function startWhatIsDue(): Promise<number> {
      const known = alarmsByVersion;
      const latest = await api.workflows();
      alarmsByVersion = new Map(latest.map((one) => [one.id, known.get(one.id) ?? alarmsOf(one)]));
      let wakeAt = wallTime() + POLL_MS;
      for (const alarm of [...alarmsByVersion.values()].flat()) {
        if (alarm.nextAt > wallTime() || (await ring(alarm, api, log))) {
          wakeAt = Math.min(wakeAt, alarm.nextAt);
        }
      }
      return wakeAt - wallTime();
    }

    async function wake(): Promise<void> {
      const sleepMs = await startWhatIsDue().catch((error: unknown) => {
        log.warn(`The schedules could not be read: ${messageOf(error)}`);
        return POLL_MS;
      });
      sleepMs$.next(Math.max(0, sleepMs));
    }

    return merge(changes$, sleepMs$.pipe(switchMap((ms) => timer(ms)))).pipe(
      asWakeUps('wake-ups'),
      sequential(wake, { name: 'schedules', prefetch: 1 }),
    );
  });
}

function alarmsOf(workflow: Workflow): Alarm[] {
  const registeredAt = new Date(workflow.registeredAt);
  return (workflow.definition.schedules ?? []).map((schedule) => ({
    workflow,
    schedule,
    nextAt: timeAfter(schedule, registeredAt),
  }));
}

const timeAfter = (schedule: ScheduleDefinition, after: Date): number =>
  timesOf(schedule).nextRun(after)?.getTime() ?? Infinity;

/** Starts the latest time that is due. False if that is to be tried again. */
async function ring(alarm: Alarm, api: Pick<WorkflowApi, 'start'>, log: Log): Promise<boolean> {
  const { workflow, schedule } = alarm;
  const due = latestDue(schedule) ?? new Date(alarm.nextAt);
  try {
    await api.start(workflow.id, schedule.input, { idempotencyKey: scheduleKey(schedule, due) });
  } catch (error) {
    const which = `'${workflow.name}' for ${due.toISOString()}`;
    log.warn(`The schedule could not start ${which}: ${messageOf(error)}`);
    // A refusal would only come again.
    if (!(error instanceof WorkflowError)) return false;
  }
  alarm.nextAt = timeAfter(schedule, due);
  return true;
}
