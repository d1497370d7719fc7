// Dates and times, exact to the nanosecond. Their one spelling is ISO 8601:
// `2024-03-04`, `09:30:00.5`, `2024-03-04T09:30:00.123456` with no zone, and the same with `Z`.
import { noteOf, withNote } from '../../base/note.js';

export type TimeKind = 'date' | 'time' | 'timestamp' | 'instant';

export interface Moment {
  readonly kind: TimeKind;
  /** Since 1970, or for a `time` since midnight. With no zone it is counted as if in UTC. */
  readonly nanos: bigint;
}

const DAY = /^(\d{4}|[+-]\d{6,9})-(\d\d)-(\d\d)/;
const CLOCK = /^(\d\d):(\d\d)(?::(\d\d)(?:[.,](\d{1,9})0*)?)?/;
const ZONE = /^ ?(?:Z|UTC|([+-])([01]\d|2[0-3])(?::?([0-5]\d)(?::([0-5]\d))?)?)$/i;

const SECOND = 1_000_000_000n;
export const DAY_NANOS = 86_400n * SECOND;
/** The calendar repeats after this many years, which lets a `Date` count days beyond its range. */
const CYCLE = { years: 400, days: 146_097 };

function daysOf(year: number, month: number, day: number): number | undefined {
  const cycles = Math.floor((year - 2000) / CYCLE.years);
  const date = new Date(Date.UTC(year - cycles * CYCLE.years, month - 1, day));
  const exists = date.getUTCMonth() === month - 1 && date.getUTCDate() === day;
  return exists ? date.getTime() / 86_400_000 + cycles * CYCLE.days : undefined;
}

const secondsOf = (hours = '0', minutes = '0', seconds = '0'): number =>
  (Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds);

/** Reads ISO 8601, also with a space for the `T`. Gives nothing for other text, or a day that is none. */
export function parseMoment(text: string): Moment | undefined {
  const day = DAY.exec(text);
  const days = day ? daysOf(Number(day[1]), Number(day[2]), Number(day[3])) : 0;
  if (days === undefined) return undefined;
  if (day?.[0] === text) return { kind: 'date', nanos: BigInt(days) * DAY_NANOS };
  const rest = day
    ? text.slice(day[0].length).replace(/^[T ]|^/i, (mark) => (mark ? '' : '?'))
    : text;
  const [clock, hours, minutes = '', seconds = '0', fraction = ''] = CLOCK.exec(rest) ?? [];
  if (clock === undefined || Number(minutes) > 59 || Number(seconds) > 59) return undefined;
  const sinceMidnight =
    BigInt(secondsOf(hours, minutes, seconds)) * SECOND + BigInt(fraction.padEnd(9, '0'));
  if (sinceMidnight > DAY_NANOS) return undefined;
  const nanos = BigInt(days) * DAY_NANOS + sinceMidnight;
  if (clock === rest) return { kind: day ? 'timestamp' : 'time', nanos };
  const zone = day && ZONE.exec(rest.slice(clock.length));
  if (!zone) return undefined;
  const offset = BigInt(secondsOf(zone[2], zone[3], zone[4])) * SECOND;
  return { kind: 'instant', nanos: zone[1] === '-' ? nanos + offset : nanos - offset };
}

const padded = (number: number | bigint, width: number): string =>
  String(number).padStart(width, '0');

function dayText(days: number): string {
  const cycles = Math.floor(days / CYCLE.days);
  const iso = new Date((days - cycles * CYCLE.days) * 86_400_000).toISOString();
  const year = Number(iso.slice(0, 4)) + cycles * CYCLE.years;
  const isPlain = year >= 0 && year <= 9999;
  const digits = isPlain ? padded(year, 4) : (year < 0 ? '-' : '+') + padded(Math.abs(year), 6);
  return digits + iso.slice(4, 10);
}

function clockText(nanos: bigint): string {
  const seconds = Number(nanos / SECOND);
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  const fraction = padded(nanos % SECOND, 9).replace(/0+$/, '');
  return parts.map((part) => padded(part, 2)).join(':') + (fraction && `.${fraction}`);
}

export function momentText({ kind, nanos }: Moment): string {
  if (kind === 'time') return clockText(nanos);
  const sinceMidnight = ((nanos % DAY_NANOS) + DAY_NANOS) % DAY_NANOS;
  const day = dayText(Number((nanos - sinceMidnight) / DAY_NANOS));
  if (kind === 'date') return day;
  return `${day}T${clockText(sinceMidnight)}${kind === 'instant' ? 'Z' : ''}`;
}

/** What tells that a value was changed. */
const stateOf = (value: object): unknown =>
  value instanceof Date
    ? value.getTime()
    : JSON.stringify(value, (_key, part: unknown) =>
        typeof part === 'number' || typeof part === 'bigint' ? String(part) : part,
      );

/**
 * Has a new object remember the text that it stands for, which a sink writes in its place. For a
 * `Date` that is ISO 8601: microseconds, a day, or a time with no zone. For any other object or array
 * it is what its own column takes back: PostgreSQL's text of an interval, a point, a circle or an
 * array with bounds, and the `bytesText` of a MySQL geometry.
 */
export const spelled = <Value extends object>(value: Value, text: string): Value =>
  withNote(value, { spelling: text, state: stateOf(value) });

/** What a source read, if this is the object that it gave and nobody has changed it. */
export function spellingOf(value: object): string | undefined {
  const note = noteOf(value);
  const isKept = note?.spelling !== undefined && Object.is(note.state, stateOf(value));
  return isKept ? note.spelling : undefined;
}
