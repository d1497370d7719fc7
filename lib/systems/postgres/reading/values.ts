// What each of PostgreSQL's types is read as. A domain comes as its base type.
import { isDeepStrictEqual } from 'node:util';
import { hasLongNumbers, parseJson, parseJsonWithoutBigints } from '../../../io/json/parse-json.js';
import { ExactNumber } from '../../../base/exact-number.js';
import { markAsJson } from '../../../io/values/json-fields.js';
import { spelled } from '../../../io/values/time.js';
import type { ValueType } from '../../../io/values/value-type.js';
import type { ResultColumn, ValueForm } from '../../sql/portal.js';
import { needsMark, UTC, wholeNumber, withText } from '../../sql/reading/values.js';
import type { Field } from '../client/pg-internals.js';
import { instantOf, isoOf, rangeInUtc } from './times.js';

/** `usual` is what the client made of the text. That of a user's own parser is left as it is. */
type Mend = (text: string, usual: unknown) => unknown;

export interface ReadColumn extends ResultColumn {
  readonly mend?: Mend | undefined;
  readonly needsOnlyText?: boolean;
}

interface Kind {
  readonly type: ValueType;
  readonly client?: Mend;
  /** Without it, a job has the client's value. */
  readonly plain?: (text: string) => unknown;
}

const TEXT: ValueType = { kind: 'text' };
const of = (type: ValueType) => (): Kind => ({ type });
const digitsOf = (modifier: number): number => (modifier < 0 ? 6 : modifier);

function time(type: ValueType, textOf: (text: string, ending: string) => string): Kind {
  return {
    type,
    plain: (text) => textOf(text, UTC.plain),
    client(text, usual) {
      if (!(usual instanceof Date)) return usual === Infinity || usual === -Infinity ? text : usual;
      const iso = textOf(text, UTC.client);
      return Number.isNaN(usual.getTime()) ? iso : spelled(usual, iso);
    },
  };
}

const json = (keepsText: boolean) => (): Kind => ({
  type: { kind: 'json' },
  plain: (text) => withText(parseJson(text), text, keepsText),
  client(text, usual) {
    const isRounded = hasLongNumbers(text) && isDeepStrictEqual(usual, JSON.parse(text));
    return withText(isRounded ? parseJsonWithoutBigints(text) : usual, text, keepsText);
  },
});

function numeric(modifier: number): Kind {
  const [precision, scale] = [(modifier - 4) >> 16, (modifier - 4) & 0x7ff];
  const isFixed = modifier >= 0 && scale <= precision;
  const digits = (text: string) => (isFixed ? text.replace(/\.0*$|(?<=\.\d*[1-9])0+$/, '') : text);
  return {
    type: isFixed ? { kind: 'decimal', precision, scale } : { kind: 'decimal' },
    plain: String,
    // pg gives the elements of an array as numbers.
    client: (text, usual) =>
      usual === Number(text) && String(usual) !== digits(text) ? new ExactNumber(text) : usual,
  };
}

/** pg gives an object that no other system knows, and that is empty for an endless interval. */
const shaped = (): Kind => ({
  type: TEXT,
  plain: String,
  client(text, usual) {
    if (typeof usual !== 'object' || usual === null) return usual;
    return text.endsWith('infinity') ? text : spelled(usual, text);
  },
});

const instants = (): Kind => ({
  type: TEXT,
  plain: rangeInUtc,
  client: (text, usual) => (usual === text ? rangeInUtc(text) : usual),
});

/** Each by its number, and by that of its array if pg splits one. Any other type is text. */
const KINDS: Record<string, [number, number | null, (modifier: number) => Kind]> = {
  boolean: [16, 1000, of({ kind: 'boolean' })],
  bytea: [17, 1001, of({ kind: 'bytes' })],
  smallint: [21, 1005, of({ kind: 'integer', bits: 16 })],
  integer: [23, 1007, of({ kind: 'integer', bits: 32 })],
  oid: [26, 1028, of({ kind: 'integer', bits: 32, isUnsigned: true })],
  bigint: [20, 1016, () => ({ type: { kind: 'integer', bits: 64 }, plain: wholeNumber })],
  real: [700, 1021, of({ kind: 'float', bits: 32 })],
  double: [701, 1022, of({ kind: 'float', bits: 64 })],
  numeric: [1700, 1231, numeric],
  uuid: [2950, 2951, of({ kind: 'uuid' })],
  json: [114, 199, json(true)],
  jsonb: [3802, 3807, json(false)],
  date: [1082, 1182, () => time({ kind: 'date' }, isoOf)],
  time: [1083, 1183, (given) => ({ type: { kind: 'time', digits: digitsOf(given) } })],
  timestamp: [1114, 1115, (given) => time({ kind: 'timestamp', digits: digitsOf(given) }, isoOf)],
  timestamptz: [
    1184,
    1185,
    (given) => time({ kind: 'instant', digits: digitsOf(given) }, instantOf),
  ],
  interval: [1186, 1187, shaped],
  point: [600, 1017, shaped],
  circle: [718, 719, shaped],
  tstzrange: [3910, null, instants],
  'tstzrange[]': [3911, null, instants],
  tstzmultirange: [4534, null, instants],
  'tstzmultirange[]': [6153, null, instants],
};

/** Of text, char, varchar, regproc, cidr, inet, macaddr, money, timetz and numrange. */
const TEXT_ARRAYS = [1009, 1014, 1015, 1008, 651, 1041, 1040, 791, 1270, 3907];

const SINGLES = new Map(Object.values(KINDS).map(([id, , kind]) => [id, kind]));
const ARRAYS = new Map([
  ...Object.values(KINDS).map(([, id, kind]) => [id, kind] as const),
  ...TEXT_ARRAYS.map((id) => [id, of(TEXT)] as const),
]);

export function columnOf(field: Field, form: ValueForm): ReadColumn {
  const { name, dataTypeID: id, dataTypeModifier: modifier } = field;
  const element = ARRAYS.get(id)?.(modifier);
  const kind = element ?? SINGLES.get(id)?.(modifier) ?? { type: TEXT };
  const type: ValueType = element ? { kind: 'list', element: kind.type } : kind.type;
  if (field.format !== 'text') return { name, type };
  const needsOnlyText = form === 'plain' && kind.plain !== undefined;
  // A single decimal is text, unless the user asked for a number.
  const mend = type.kind === 'decimal' && form === 'client' ? undefined : kind[form];
  return { name, type, needsOnlyText, mend: element ? arrayMend(kind, mend, form) : mend };
}

/** Puts the exact value in the place of what the client made of `text`. */
export function mendField(row: Record<string, unknown>, column: ReadColumn, text: string): void {
  const { name, type, mend } = column;
  const value = (row[name] = mend?.(text, row[name]));
  if (type?.kind === 'json' && needsMark(value, text)) markAsJson(row, name);
}

function arrayMend({ type }: Kind, mend: Mend | undefined, form: ValueForm): Mend {
  return (text, usual) => {
    if (form === 'client' && !Array.isArray(usual)) return usual;
    // An array in JavaScript has no bounds, and cannot tell JSON's null or array from SQL's.
    let needsText = text.startsWith('[');
    const mendAll = (part: Elements, given: unknown): unknown => {
      if (Array.isArray(part)) {
        return part.map((item, at) => mendAll(item, (given as unknown[] | null)?.[at]));
      }
      if (part === null) return null;
      needsText ||= type.kind === 'json' && /^\s*[n[]/.test(part);
      return mend?.(part, given);
    };
    const array = (mend ? mendAll(elementsOf(text), usual) : usual) as unknown[];
    if (!needsText) return array;
    const literal = type.kind === 'instant' ? rangeInUtc(text) : text;
    return form === 'plain' ? literal : spelled(array, literal);
  };
}

const MOST_DIMENSIONS = 6;

type Elements = string | null | Elements[];

function elementsOf(text: string): Elements {
  const open: Elements[][] = [[]];
  for (let at = text.indexOf('{'); at < text.length; at++) {
    const [mark, start, list] = [text[at], at, open.at(-1)];
    if (!list || open.length > MOST_DIMENSIONS + 1) break;
    if (mark === '{') open.push((list[list.length] = []));
    else if (mark === '}') open.pop();
    else if (mark === '"') {
      for (at++; at < text.length && text[at] !== '"'; at++) if (text[at] === '\\') at++;
      list.push(text.slice(start + 1, at).replace(/\\(.)/gs, '$1'));
    } else if (mark !== ',') {
      while (at < text.length && text[at + 1] !== ',' && text[at + 1] !== '}') at++;
      const word = text.slice(start, at + 1);
      list.push(word === 'NULL' ? null : word);
    }
  }
  if (open.length !== 1) throw new SyntaxError('The text of an array is damaged.');
  return open[0]?.[0] ?? null;
}
