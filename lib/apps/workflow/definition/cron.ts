import { Cron } from 'croner';
import { messageOf } from '../../../base/errors.js';
import type { Rule } from '../../../base/options.js';
import type { ScheduleDefinition } from '../model/definition.js';

const LONGEST_CRON = 1000;

export const timeZoneRule: Rule = {
  takes: "an IANA time zone, such as 'Europe/Paris'",
  accepts: (timeZone) => {
    try {
      // Only some versions of Node take an offset, and all services must agree.
      new Intl.DateTimeFormat('en', { timeZone: String(timeZone) });
      return /^[a-z]/i.test(String(timeZone));
    } catch {
      return false;
    }
  },
};

/** A schedule's times. It sets no timer. */
export function timesOf({ cron, timeZone = 'UTC' }: ScheduleDefinition): Cron {
  return new Cron(cron.trim(), { timezone: timeZone, fixedTimeRule: 'no-wildcard' });
}

/** The answer never depends on today's date, since stored definitions are checked again. */
export function checkCron(cron: string): void {
  if (cron.length > LONGEST_CRON) throw new RangeError(`It has over ${LONGEST_CRON} characters.`);
  // croner would take a date, to run once, and a seventh field for the year.
  if (!/^(?:@\w+|[^\s:]+(?:\s+[^\s:]+){4,5})$/.test(cron.trim())) {
    throw new SyntaxError(
      'It takes five fields: minute, hour, day, month and weekday. Seconds may come before them.',
    );
  }
  let first;
  try {
    first = timesOf({ cron }).nextRun(new Date('2000-01-01T00:00:00Z'));
  } catch (cause) {
    throw new SyntaxError(messageOf(cause).replace(/^Cron\w*: /, ''), { cause });
  }
  if (!first) throw new RangeError('No date matches it.');
}
