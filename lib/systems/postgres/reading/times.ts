// From PostgreSQL's ISO style to ISO 8601, which differs in zones, and in years before 1 and after 9999.
import { momentText, parseMoment } from '../../../io/values/time.js';
import { isoTime } from '../../sql/reading/values.js';

export function isoOf(text: string): string {
  if (text.endsWith('infinity')) return text;
  const isBc = text.endsWith(' BC');
  if (text[4] === '-' && !isBc) return isoTime(text);
  const dash = text.indexOf('-');
  const year = isBc ? 1 - Number(text.slice(0, dash)) : Number(text.slice(0, dash));
  const digits = year === 0 ? '0000' : (isBc ? '-' : '+') + String(Math.abs(year)).padStart(6, '0');
  return digits + isoTime(text.slice(dash, isBc ? -3 : undefined));
}

/** An instant in UTC, whatever the session's zone. `ending` stands for that zone. */
export function instantOf(text: string, ending: string): string {
  const iso = isoOf(text);
  if (iso.endsWith('+00')) return iso.slice(0, -3) + ending;
  const moment = parseMoment(iso);
  return moment ? momentText(moment).slice(0, -1) + ending : iso;
}

const INSTANT = /(?<!\d)\d{4,}-\d\d-\d\d [\d:.]+[+-][\d:]+( BC)?/g;

/** The text of a range of instants, as a session in UTC gives it. */
export const rangeInUtc = (range: string): string =>
  range.replace(INSTANT, (text) =>
    instantOf(text, '+00').replace(
      /^([+-]?\d+)(.+)T(.+)/,
      (_all, iso: string, day: string, clock: string) => {
        const year = Number(iso);
        const digits = String(year > 0 ? year : 1 - year).padStart(4, '0');
        return `${digits}${day} ${clock}${year > 0 ? '' : ' BC'}`;
      },
    ),
  );
