import { parseMoment, spelled } from '../../../io/values/time.js';
import { isoTime, UTC } from '../../sql/reading/values.js';
import type { ReadState } from './state.js';

type TimeType = 'DATE' | 'DATETIME' | 'TIMESTAMP';
type Read = (text: string) => unknown;

const wantsText = (type: TimeType, { config: { dateStrings } }: ReadState): boolean =>
  Array.isArray(dateStrings) ? dateStrings.includes(type) : Boolean(dateStrings);

/** The number that the digits from `at` to `end` spell. */
function numberIn(text: string, at: number, end = at + 2): number {
  let number = 0;
  for (; at < end; at++) number = number * 10 + (at < text.length ? text.charCodeAt(at) - 48 : 0);
  return number;
}

/** Some modes let a column hold a zero month or day, or the 31st of February. */
function isDay(text: string): boolean {
  const day = numberIn(text, 8);
  return day > 0 && numberIn(text, 5) > 0 && (day <= 28 || !!parseMoment(text.slice(0, 10)));
}

const trimmed = (text: string): string =>
  text.length > 19 && text.endsWith('0') ? text.replace(/\.?0*$/, '') : text;

/** The `Date` that mysql2 makes, in the zone of its option `timezone`. */
function dateOf(text: string, zone: string): Date {
  const year = numberIn(text, 0, 4);
  if (year < 100 || (zone !== 'local' && zone !== 'Z')) {
    const clock = text.slice(11, 23) || '00:00:00';
    return new Date(`${text.slice(0, 10)}T${clock}${zone === 'local' ? '' : zone}`);
  }
  const month = numberIn(text, 5) - 1;
  const day = numberIn(text, 8);
  const hour = numberIn(text, 11);
  const minute = numberIn(text, 14);
  const second = numberIn(text, 17);
  const ms = numberIn(text, 20, 23);
  if (zone === 'Z') return new Date(Date.UTC(year, month, day, hour, minute, second, ms));
  return new Date(year, month, day, hour, minute, second, ms);
}

/** For a day, or a time with no zone. */
export function timeReader(type: TimeType, state: ReadState): Read {
  if (state.form === 'plain') return isoTime;
  if (wantsText(type, state)) return String;
  const { timezone = 'local' } = state.config;
  return (text) => (isDay(text) ? spelled(dateOf(text, timezone), isoTime(trimmed(text))) : text);
}

/** For a `timestamp`, whose text is in the session's zone. */
export function instantReader(state: ReadState): Read {
  const { form } = state;
  const { timezone = 'local' } = state.config;
  const asText = wantsText('TIMESTAMP', state);
  return (text) => {
    if (text.startsWith('0000')) return form === 'plain' ? isoTime(text) : text;
    const clock = state.offset === 0 ? 0 : Math.floor(dateOf(text, 'Z').getTime() / 1000);
    const offset = state.offset ?? clock - Math.floor(Number(state.exact));
    if (asText) return text + zoneText(offset);
    const iso =
      offset === 0
        ? isoTime(text)
        : new Date((clock - offset) * 1000).toISOString().slice(0, 19) + text.slice(19);
    if (form === 'plain') return iso + UTC.plain;
    return spelled(dateOf(text, timezone), trimmed(iso) + UTC.client);
  };
}

/** A time with no zone is taken as UTC, so that one needs none. */
function zoneText(offset: number): string {
  const clock = new Date(Math.abs(offset) * 1000).toISOString().slice(11, offset % 60 ? 19 : 16);
  return offset === 0 ? '' : (offset < 0 ? '-' : '+') + clock;
}
