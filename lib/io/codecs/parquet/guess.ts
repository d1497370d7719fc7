// The type of a column that nobody gave one, going by the sorts of value that it has had.
import { ExactNumber } from '../../../base/exact-number.js';
import { momentOf, textFor } from './to-stored.js';
import { typeNamed, type ColumnType } from './types.js';

/** The name of the narrowest type for a value, or one of the sorts of number below. */
export type Sort = string;

const [WHOLE, LONG, EXACT, NOT_FINITE] = ['whole', 'long', 'exact', 'not finite'];
const INSTANTS = ['timestamp_ms', 'timestamp_us', 'timestamp_ns'];
const LOCALS = ['local_timestamp_us', 'local_timestamp_ns'];

export function sortOf(value: unknown): Sort {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'boolean';
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value ? LONG : EXACT;
  if (typeof value === 'number') {
    if (!Number.isFinite(value)) return NOT_FINITE;
    return Number.isSafeInteger(value) && !Object.is(value, -0) ? WHOLE : 'double';
  }
  if (value instanceof ExactNumber) return EXACT;
  if (value instanceof Uint8Array) return 'bytes';
  if (!(value instanceof Date)) return textFor(value) === undefined ? 'json' : 'string';
  const moment = textFor(value) === undefined ? undefined : momentOf(value);
  if (!moment) return 'timestamp_ms';
  if (moment.kind === 'date') return 'date';
  const unit = moment.nanos % 1000n === 0n ? 'us' : 'ns';
  return `${moment.kind === 'instant' ? '' : 'local_'}timestamp_${unit}`;
}

export interface Guessing {
  /** The records are a job's, which like JSON have one kind of number, and fields of mixed kinds. */
  readonly isForJob?: boolean;
  /** Its source declared a type, and so may give text for a time that no `Date` holds. */
  readonly wasDeclared?: boolean;
}

/** Gives nothing if no type holds them all. */
export function typeFor(sorts: ReadonlySet<Sort>, how: Guessing): ColumnType | undefined {
  const seen = [...sorts];
  const within = (...allowed: Sort[]): boolean => seen.every((sort) => allowed.includes(sort));
  const numbers = [WHOLE, LONG, EXACT, 'double'];
  // Outside a job, an int64 would be read back as a bigint.
  if (within(WHOLE, LONG) && (how.isForJob || sorts.has(LONG))) return typeNamed('int64');
  if (within(WHOLE, 'double', NOT_FINITE)) return typeNamed('double');
  // Only JSON holds every digit of any number.
  if (within(...numbers)) return typeNamed('json');
  if (seen.length === 1) return typeNamed(seen[0] as string);
  for (const family of [INSTANTS, LOCALS]) {
    if (within(...family)) return typeNamed(family.findLast((sort) => sorts.has(sort)) as string);
  }
  if (how.wasDeclared && within('string', 'date', ...INSTANTS, ...LOCALS))
    return typeNamed('string');
  const mayMix = how.isForJob === true || sorts.has('json');
  return mayMix && within('json', 'string', 'boolean', ...numbers) ? typeNamed('json') : undefined;
}
