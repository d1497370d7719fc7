// What each of MySQL's types is read as, where mysql2's own value is not exact.
import type { TypeCastField, TypeCastNext } from 'mysql2';
import { hasLongNumbers, parseJson, parseJsonWithoutBigints } from '../../../io/json/parse-json.js';
import { spelled } from '../../../io/values/time.js';
import { needsMark, wholeNumber, withText } from '../../sql/reading/values.js';
import type { Field } from '../client/mysql2-internals.js';
import type { ReadState } from './state.js';
import { instantReader, timeReader } from './times.js';
import { TYPES } from './types.js';

export type Reader = (cell: TypeCastField, next: TypeCastNext) => unknown;

const fromText =
  (read: (text: string) => unknown, encoding = 'ascii'): Reader =>
  (cell) => {
    const text = cell.string(encoding);
    return text === null ? null : read(text);
  };

export function readerOf(field: Field, state: ReadState, hasExact: boolean): Reader | undefined {
  const { form, config } = state;
  if (field.columnType === TYPES.json || field.extendedFormat === 'json') {
    return config.jsonStrings ? undefined : jsonReader(field, state);
  }
  switch (field.columnType) {
    case TYPES.longlong:
      if (form === 'plain') return fromText(wholeNumber);
      if (config.supportBigNumbers) return undefined;
      return fromText((text) => (Number.isSafeInteger(Number(text)) ? Number(text) : text));
    case TYPES.double:
      // Older versions of mysql2 get its last digit wrong.
      return fromText(Number);
    case TYPES.float:
      return hasExact ? fromText((text) => floatOf(Number(text), Number(state.exact))) : undefined;
    case TYPES.date:
      return fromText(timeReader('DATE', state));
    case TYPES.datetime:
      return fromText(timeReader('DATETIME', state));
    case TYPES.timestamp:
      if (!hasExact && state.offset === undefined) return fromText(timeReader('TIMESTAMP', state));
      return fromText(instantReader(state));
    case TYPES.geometry:
      return hasExact ? geometryReader(state) : undefined;
    default:
      return undefined;
  }
}

const LARGEST_FLOAT = 3.4028234663852886e38;

/** The shortest number that is stored as this float, so 0.1 and not 0.10000000149011612. */
function floatOf(usual: number, exact: number): number {
  if (Math.fround(usual) === exact) return usual;
  for (let digits = 7; digits <= 9; digits++) {
    const short = Number(exact.toPrecision(digits));
    if (Math.fround(short) === exact && Math.abs(short) <= LARGEST_FLOAT) return short;
  }
  return exact;
}

function jsonReader({ name, columnType }: Field, { form, mark }: ReadState): Reader {
  const parse = (text: string): unknown =>
    hasLongNumbers(text) ? parseJsonWithoutBigints(text) : JSON.parse(text);
  // MariaDB's JSON is text, which comes in the connection's character set.
  const isText = columnType !== TYPES.json;
  return (cell) => {
    const text = isText ? cell.string() : cell.string('utf8');
    if (text === null) return null;
    const value = form === 'plain' ? parseJson(text) : parse(text);
    if (needsMark(value, text)) mark(name);
    return withText(value, text, isText);
  };
}

/** Its exact form is the bytes that the server stores: the SRID, and then WKB. */
function geometryReader(state: ReadState): Reader {
  return (_cell, next) => {
    const usual: unknown = next();
    if (state.exact === null) return null;
    if (state.form === 'plain' || !usual) return Buffer.from(state.exact, 'hex');
    return spelled(usual, `\\x${state.exact.toLowerCase()}`);
  };
}
