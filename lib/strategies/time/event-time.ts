import { wallTime } from '../../base/clock.js';
import { SluiceError } from '../../base/errors.js';
import { noteOf } from '../../base/note.js';
import { describe } from '../../base/options.js';

/** Milliseconds since 1970, a `Date`, or ISO 8601 text, which is UTC unless it has a zone. */
export type EventTime = number | Date | string;

/** A record has no time that can be used, or came after its time was over. */
export class TimeError extends SluiceError {
  override name = 'TimeError';
}

/** Clocks differ, but a time beyond this would close every window before its records came. */
const FUTURE_MS = 300_000;
const EARLIEST = -8.64e15;
const ISO =
  /^(\d{4}-\d\d-(\d\d))(?:[T ](\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$/i;

/** `Date.parse` would take text with no zone as local, guess at other spellings, and accept 30 February. */
function parse(text: string): number {
  const [, date, day, clock = '00:00', zone = 'Z'] = ISO.exec(text.trim()) ?? [];
  if (!date || new Date(date).getUTCDate() !== Number(day)) return NaN;
  const offset = /\d/.test(zone)
    ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : '00'}`
    : 'Z';
  return Date.parse(`${date}T${clock.replace(',', '.')}${offset}`);
}

/** A database's client reads a time with no zone as local, and the `Date` remembers what was stored. */
function timeOfDate(date: Date): number {
  const { spelling, state } = noteOf(date) ?? {};
  return spelling !== undefined && state === date.getTime() ? parse(spelling) : date.getTime();
}

/** Gives what turns a record's time into whole milliseconds, and throws for a bad one. */
export function timeReader(owner: string): (time: unknown) => number {
  let latest = -Infinity;
  return (time) => {
    let ms = NaN;
    if (typeof time === 'number' || typeof time === 'bigint') ms = Math.floor(Number(time));
    else if (typeof time === 'string') ms = parse(time);
    else if (time instanceof Date) ms = timeOfDate(time);
    if (ms >= EARLIEST && (ms <= latest || ms <= (latest = wallTime() + FUTURE_MS))) return ms;
    throw new TimeError(
      ms > latest && ms < Infinity
        ? `${owner}: the time ${describe(time)} is more than five minutes in the future.`
        : `${owner}: a time is milliseconds since 1970, a Date or ISO 8601 text, but got ${describe(time)}.`,
    );
  };
}
