// Times as text that means the same under every TimeZone, DateStyle and IntervalStyle.
import type { TimeKind } from '../../io/values/time.js';
import { refuse, type Convert } from '../sql/columns/column.js';
import { toText } from '../sql/columns/texts.js';
import {
  isPlainDate,
  refuseOtherForm,
  refuseTimeOfDay,
  timeSpeller,
  timeText,
  withinDigits,
} from '../sql/columns/times.js';
import { validDate } from '../sql/columns/client-values.js';

const KEYWORD = /^([+-]?infinity|epoch|now|today|tomorrow|yesterday|allballs)$/i;
const CLOCK = /^\d\d?:\d\d(:[0-5]\d(\.\d+)?)?( ?[ap]m)?$/i;
/** A year of four digits that comes first, or stands beside the name of a month. */
const ONE_READING =
  /^\d{4,}-\d\d-\d\d|^(?=.*\b\d{4}\b).*(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)/i;
const ZONE = /:\d\d(?:\.\d+)?(?: ?[ap]m)?(?: \d{4})? ?(?![ap]m\b)[a-z+-]/i;

/** PostgreSQL has no year 0, and no sign before a year. */
function fromIso(iso: string, zone: string): string {
  if (!/^([+-]|0000)/.test(iso)) return iso + zone;
  const end = iso.indexOf('-', 1);
  const [year, rest] = [Number(iso.slice(0, end)), iso.slice(end) + zone];
  return year > 0 ? `${year}${rest}` : `${String(1 - year).padStart(4, '0')}${rest} BC`;
}

function toIso(text: string): string {
  const [, year, rest, era] = /^(\d{4,7})(-.*?)( BC)?$/.exec(text) ?? [];
  if (year === undefined || (!era && year.length === 4)) return text;
  const number = era ? 1 - Number(year) : Number(year);
  return `${number < 0 ? '-' : '+'}${String(Math.abs(number)).padStart(6, '0')}${rest}`;
}

export function toTime(kind: TimeKind, digits: number): Convert {
  const spell = timeSpeller(kind, digits);
  const zone = kind === 'instant' ? 'Z' : '';
  return (value, { isUtc }) => {
    if (isPlainDate(value)) return isUtc ? fromIso(validDate(value).toISOString(), '') : value;
    const text = timeText(value);
    const iso = spell(text) ?? spell(toIso(text));
    if (iso !== undefined) return kind === 'time' ? iso : fromIso(iso, zone);
    if (KEYWORD.test(text)) return text;
    if (!(kind === 'time' ? CLOCK : ONE_READING).test(text) || /:60\b/.test(text))
      refuseOtherForm();
    if (kind === 'date' && text.includes(':')) refuseTimeOfDay();
    withinDigits(text, digits);
    if (ZONE.test(text)) return zone ? text : refuseOtherForm();
    return zone ? `${text} UTC` : text;
  };
}

export const toZonedTime =
  (digits: number): Convert =>
  (value) => {
    const text = withinDigits(timeText(value), digits);
    if (!/^\d\d?:/.test(text)) refuseOtherForm();
    return ZONE.test(text) ? text : `${text}+00`;
  };

/** Under `sql_standard` a leading minus counts for all parts, unless another has a sign. */
export const toInterval =
  (digits: number): Convert =>
  (value) => {
    const text = toText(value);
    if (typeof text !== 'string') return refuseOtherForm();
    // A bare number is seconds, and the server rounds a fraction of a year to whole months.
    if (/\.\d+$/.test(text)) withinDigits(`${text} s`, digits);
    const [, years = '0'] = /(\.\d+) ?y/i.exec(text) ?? [];
    if (!Number.isInteger(Number(years) * 12)) refuse('its years are not a whole number of months');
    return withinDigits(text, digits).replace(/^(-[\d.]+ ?[a-z]+ )(?=\d)/i, '$1+');
  };

const BOUNDS = /([[(])"?([^",[(]*)"?,"?([^")\][(]*)"?([)\]])/g;

/** For the ranges and multiranges of dates and times. */
export function toRange(type: string): Convert {
  const kind = type.startsWith('date') ? 'date' : type.startsWith('tstz') ? 'instant' : 'timestamp';
  const convert = toTime(kind, 6);
  return (value, origin) => {
    const text = toText(value);
    if (typeof text !== 'string') return refuseOtherForm();
    const bound = (given: string) => given.trim() && `"${convert(given, origin) as string}"`;
    return text.replace(BOUNDS, (_, ...[open, from = '', to = '', close]: string[]) => {
      return `${open}${bound(from)},${bound(to)}${close}`;
    });
  };
}
