import { sql } from 'kysely';
import type { TimeKind } from '../../io/values/time.js';
import { refuse, type Column, type Convert } from '../sql/columns/column.js';
import {
  isPlainDate,
  refuseOtherForm,
  refuseTimeOfDay,
  timeSpeller,
  timeText,
  withinDigits,
} from '../sql/columns/times.js';
import type { Dialect } from '../sql/dialect.js';
import { valuesByColumn, type RowGroup } from '../sql/rows.js';
import { Instant } from './client/instant.js';
import type { MysqlColumn } from './column.js';

/** A day that no calendar has, which the server holds or refuses by its `sql_mode`. */
const ODD_DAY = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?Z?)?$/;
/** A `time` is also a length of time, of either sign. */
const DURATION = /^-?(\d\d? )?\d+:\d\d(:\d\d(\.\d+)?)?$/;

/** `lastSecond` is the latest that a `timestamp` holds. Past it, `from_unixtime` gives null. */
export function toTime(kind: TimeKind, digits: number, lastSecond: number): Convert {
  const spell = timeSpeller(kind, digits);
  const inRange = (instant: Instant): Instant => {
    const seconds = Math.floor(Number(instant.seconds));
    return seconds >= 1 && seconds <= lastSecond ? instant : refuse('the time is out of range');
  };
  return (value, { isUtc }) => {
    if (isPlainDate(value)) return isUtc && kind === 'instant' ? inRange(Instant.of(value)) : value;
    const text = timeText(value);
    const iso = spell(text);
    if (iso === undefined) {
      if (!(kind === 'time' ? DURATION : ODD_DAY).test(text)) refuseOtherForm();
      if (kind === 'date' && /[1-9]/.test(text.slice(10))) refuseTimeOfDay();
      return withinDigits(text, digits).replace('Z', '');
    }
    if (!/^\d/.test(iso)) refuse('the year is out of range');
    if (kind !== 'instant') return iso;
    const date = new Date(`${iso.slice(0, 10)}T${iso.slice(11, 19)}Z`);
    if (date.getUTCDate() !== Number(iso.slice(8, 10))) refuseOtherForm();
    return inRange(new Instant(`${date.getTime() / 1000}${iso.slice(19)}`));
  };
}

const isTimestamp = (column: Column | undefined): boolean =>
  (column as MysqlColumn | undefined)?.type.startsWith('timestamp') === true;

const withInstants = (group: RowGroup): RowGroup => ({
  ...group,
  values: group.values.map((value, at) => {
    const column = group.known?.[at % group.columns.length];
    return value instanceof Date && isTimestamp(column) ? Instant.of(value) : value;
  }),
});

/**
 * Where the session's clocks go back, it has one text for two instants. Only rows with such a time are
 * written in UTC, since the zone also decides what `now()` gives to defaults and triggers.
 */
export const around: Dialect['around'] = async (bare, groups, write) => {
  const hours = new Set<number>();
  for (const values of valuesByColumn(groups, isTimestamp).values()) {
    for (const value of values) {
      if (value instanceof Instant) hours.add(Math.floor(Number(value.seconds) / 3600));
    }
  }
  if (hours.size === 0) return write(groups);
  const { rows } = await sql<{ zone: string }>`
    select @@time_zone as zone
    from json_table(${JSON.stringify([...hours])}, '$[*]' columns (h bigint path '$')) as hours
    where timestampdiff(minute, from_unixtime((h - 2) * 3600), from_unixtime((h + 3) * 3600)) < 300
    limit 1`.execute(bare);
  if (!rows[0]) return write(groups);
  await sql`set time_zone = '+00:00'`.execute(bare);
  try {
    await write(groups.map(withInstants));
  } finally {
    await sql`set time_zone = ${rows[0].zone}`.execute(bare);
  }
};
