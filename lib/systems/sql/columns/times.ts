// Dates and times into their columns, in terms that no session and no process can read otherwise.
import {
  DAY_NANOS,
  momentText,
  parseMoment,
  spellingOf,
  type TimeKind,
} from '../../../io/values/time.js';
import { refuse } from './column.js';

export const isPlainDate = (value: unknown): value is Date =>
  value instanceof Date && spellingOf(value) === undefined;

export function timeText(value: unknown): string {
  if (typeof value === 'string' || typeof value === 'number') return String(value).trim();
  return (value instanceof Date && spellingOf(value)) || refuse('it is not a date or a time');
}

/** Other ways to write the year first, such as `2024/3/4 9:30` and `20240304`. */
const asIso = (text: string): string =>
  text
    .replace(/^(\d{4})(\d\d)(\d\d)[T ]?(\d\d)(\d\d)(\d\d)\b/, '$1-$2-$3T$4:$5:$6')
    .replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3')
    .replace(/^(\d{4})[./](\d\d?)[./]/, '$1-$2-')
    .replace(/(?<=^\d{4}-(?:\d\d?-)?)\d(?!\d)|(?<=^|[T ])\d(?=:)/g, '0$&');

/** The common case, which needs no arithmetic. The database checks the day. */
export function plainTime(kind: TimeKind, digits: number, zone: 'Z' | 'Z?' | ''): RegExp {
  const day = '(?!0000)\\d{4}-\\d\\d-\\d\\d';
  const clock = `(?:[01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d${digits ? `(?:\\.\\d{1,${digits}})?` : ''}`;
  return new RegExp(
    `^${kind === 'date' ? day : kind === 'time' ? clock : `${day}[T ]${clock}${zone}`}$`,
  );
}

/**
 * Gives what spells a text for a column of this kind: ISO 8601 in UTC, with no zone. It gives
 * nothing for text of another form.
 */
export function timeSpeller(kind: TimeKind, digits: number): (text: string) => string | undefined {
  const plain = plainTime(kind, digits, 'Z?');
  const step = 10n ** BigInt(9 - digits);
  return (text) => {
    if (plain.test(text)) return text.endsWith('Z') ? text.slice(0, -1) : text;
    const moment = parseMoment(text) ?? parseMoment(asIso(text));
    if (!moment) return undefined;
    if ((moment.kind === 'time') !== (kind === 'time')) {
      refuse(kind === 'time' ? 'the column would lose its date' : 'it has no date');
    }
    if (kind === 'date' && moment.nanos % DAY_NANOS !== 0n) refuseTimeOfDay();
    if (moment.nanos % step !== 0n) refuseFraction(digits);
    return momentText({ kind: kind === 'instant' ? 'timestamp' : kind, nanos: moment.nanos });
  };
}

export const refuseTimeOfDay = (): never => refuse('the column would lose its time of day');

export const refuseOtherForm = (): never =>
  refuse('it is not a date or a time that the column holds. Write it as ISO 8601');

const refuseFraction = (digits: number): never =>
  refuse(`its seconds have more than ${digits} decimals. Round them, or widen the column`);

/** For text that only the database can read. */
export function withinDigits(text: string, digits: number): string {
  const fraction = /:\d\d\.(\d+)|\.(\d+) ?s/i.exec(text);
  const rest = (fraction?.[1] ?? fraction?.[2] ?? '').slice(digits);
  return /[1-9]/.test(rest) ? refuseFraction(digits) : text;
}
