import type { JobRecord } from '../../records/record.js';
import { isList, isNumber, isRecord } from '../../records/values.js';
import { isInteger, narrow, parseNumber, toFixed } from '../python/numbers.js';
import { dumpJson, escapeJson } from '../python/print.js';
import {
  capitalize,
  codePoints,
  join,
  replaceEach,
  sliceText,
  split,
  words,
} from '../python/text.js';
import { spendOn } from '../shared/budget.js';
import { call, callable, find, type Callable, type Callables } from './callable.js';
import { percentFormat } from './format.js';
import { replace, strip } from './methods.js';
import { operators } from './operators.js';
import { tests } from './tests.js';
import {
  counted,
  isTrue,
  lookUp,
  order,
  plain,
  repeat,
  toFloat,
  toInteger,
  toList,
  toNumber,
  toText,
} from './values.js';

const onText = (takes: string, run: (text: string, ...values: never[]) => unknown): Callable =>
  callable(takes, (subject: unknown, ...values: never[]) =>
    run(spendOn(toText(subject)), ...values),
  );

const onList = (takes: string, run: (items: unknown[], ...values: never[]) => unknown): Callable =>
  callable(takes, (subject: unknown, ...values: never[]) =>
    run([...spendOn(toList(subject))], ...values),
  );

/** `path` has dots, or is left out for the item itself. */
function attributeOf(item: unknown, path: unknown): unknown {
  if (path === undefined || path === null) return item;
  const keys = toText(path).split('.');
  return keys.reduce((value, key) => lookUp(value, /^\d+$/.test(key) ? Number(key) : key), item);
}

function keyOf(item: unknown, isCased: unknown, path?: unknown): unknown {
  const key = attributeOf(item, path);
  return typeof key === 'string' && !isTrue(isCased) ? key.toLowerCase() : plain(key);
}

function sort(items: unknown[], isReversed: unknown, isCased: unknown, path: unknown): unknown[] {
  const direction = isTrue(isReversed) ? -1 : 1;
  return items.sort((a, b) => direction * order(keyOf(a, isCased, path), keyOf(b, isCased, path)));
}

function unique(items: unknown[], isCased: unknown, path: unknown): unknown[] {
  const seen = new Set<unknown>();
  return items.filter((item) => seen.size < seen.add(keyOf(item, isCased, path)).size);
}

const extreme = (isLargest: boolean): Callable =>
  onList(
    'case_sensitive attribute',
    (items, isCased: unknown, path: unknown) => sort(items, isLargest, isCased, path)[0],
  );

const selecting = (keeps: boolean, byAttribute: boolean): Callable =>
  callable('*', (subject: unknown, values: unknown[]) => {
    const items = isTrue(subject) ? spendOn(toList(subject)) : [];
    const [path, name, ...rest] = byAttribute ? values : [null, ...values];
    const test = name === undefined ? callable('', isTrue) : find(tests, toText(name), 'test');
    return items.filter((item) => call(test, attributeOf(item, path), rest) === keeps);
  });

function map(subject: unknown, [name, ...rest]: unknown[], named: JobRecord): unknown[] {
  const items = isTrue(subject) ? spendOn(toList(subject)) : [];
  if (name !== undefined) {
    const filter = find(filters, toText(name), 'filter');
    return items.map((item) => call(filter, item, rest, named));
  }
  return items
    .map((item) => attributeOf(item, named.attribute))
    .map((value) => (value === undefined ? named.default : value));
}

function readNumber(value: unknown): number | bigint | null {
  if (typeof value === 'string') return parseNumber(value);
  return isNumber(counted(value)) || value === undefined ? toNumber(value) : null;
}

/** As many as `toFixed` can give. */
const MOST_DECIMALS = 100;

function round(value: unknown, precision: unknown = 0, method: unknown = 'common'): unknown {
  if (typeof value === 'boolean') return round(Number(value), precision, method);
  const [number, digits] = [Number(toNumber(value)), Math.max(toInteger(precision), -308)];
  if (digits > MOST_DECIMALS) return value;
  if (method === 'ceil' || method === 'floor') {
    return toFloat(Math[method](number * 10 ** digits) / 10 ** digits);
  }
  if (method !== 'common') throw new RangeError('The method of round is common, ceil or floor.');
  if (isInteger(value) && digits >= 0) return value;
  const scale = 10 ** Math.max(-digits, 0);
  const rounded = Number(toFixed(number / scale, Math.max(digits, 0))) * scale;
  return isInteger(value) ? rounded : toFloat(rounded);
}

function truncate(text: string, ...given: unknown[]): string {
  const [length = 255, cutsWords, end = '...', leeway = 5] = given;
  if (codePoints(text).length <= toInteger(length) + toInteger(leeway)) return text;
  const kept = sliceText(text, 0, toInteger(length) - toText(end).length);
  const isWhole = isTrue(cutsWords) || !kept.includes(' ');
  return (isWhole ? kept : kept.slice(0, kept.lastIndexOf(' '))) + toText(end);
}

function indent(text: string, width: unknown = 4, first?: unknown, blank?: unknown): string {
  const margin = typeof width === 'string' ? width : repeat(' ', toInteger(width));
  const lines = split(text, '\n').map((line, index) => {
    const isIndented = index === 0 ? isTrue(first) : line !== '' || isTrue(blank);
    return isIndented ? margin + line : line;
  });
  return join(lines, '\n');
}

const quoteUrl = (value: unknown): string =>
  replaceEach(
    encodeURIComponent(spendOn(toText(value)).replace(/\p{Cs}/gu, '\ufffd')),
    /[!'()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
  );

function urlencode(value: unknown): string {
  if (!isRecord(value) && !isList(value)) return quoteUrl(value).replaceAll('%2F', '/');
  const pairs = isList(value) ? value.map(toList) : Object.entries(value);
  const query = pairs.map((pair) => pair.map(quoteUrl).join('='));
  return query.join('&').replaceAll('%20', '+');
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };
const escape = onText('', (text) =>
  replaceEach(text, /[&<>"']/g, (mark) => ENTITIES[mark] ?? `&#${mark.charCodeAt(0)};`),
);

const orElse = callable(
  'default_value boolean',
  (value: unknown, fallback: unknown = '', isForFalse?: unknown) =>
    value === undefined || (isTrue(isForFalse) && !isTrue(value)) ? fallback : value,
);

const length = callable(
  '',
  (value: unknown) => (typeof value === 'string' ? codePoints(value) : toList(value)).length,
);
const entriesOf = (object: unknown): unknown[] =>
  toList(object).map((key) => [key, lookUp(object, key)]);

export const filters: Callables = {
  default: orElse,
  d: orElse,
  string: onText('', String),
  safe: onText('', String),
  escape,
  e: escape,
  upper: onText('', (text) => text.toUpperCase()),
  lower: onText('', (text) => text.toLowerCase()),
  capitalize: onText('', capitalize),
  title: onText('', (text) => replaceEach(text, /[^-\s({[<]+/g, capitalize)),
  trim: onText('chars', strip),
  replace: onText('old new count', (text, old: unknown, by: unknown, most: unknown) =>
    replace(text, toText(old), toText(by), most),
  ),
  truncate: onText('length killwords end leeway', truncate),
  indent: onText('width first blank', indent),
  wordcount: onText('', (text) => words(text, /[\p{L}\p{N}_]+/gu).length),
  format: onText('*', (text, values: unknown[], named: JobRecord) =>
    percentFormat(text, values.length > 0 ? values : [named]),
  ),
  urlencode: callable('', urlencode),
  tojson: callable('', (value: unknown) =>
    escapeJson(dumpJson(value, { sortsKeys: true, gap: ' ' }), /[<>&']|[^ -~]/g),
  ),

  int: callable('default', (value: unknown, fallback: unknown = 0) => {
    const number = readNumber(value) ?? NaN;
    if (typeof number === 'bigint') return number;
    return Number.isFinite(number) ? narrow(BigInt(Math.trunc(number))) : fallback;
  }),
  float: callable('default', (value: unknown, fallback: unknown = toFloat(0)) => {
    const number = readNumber(value);
    return number === null ? fallback : toFloat(Number(number));
  }),
  abs: callable('', (value: unknown) => operators[toNumber(value) < 0 ? '-' : '+'](0, value)),
  round: callable('precision method', round),

  length,
  count: length,
  list: onList('', (items) => items),
  first: onList('', (items) => items[0]),
  last: onList('', (items) => items.at(-1)),
  reverse: callable('', (value: unknown) => {
    const items = spendOn(toList(value)).toReversed();
    return typeof value === 'string' ? items.join('') : items;
  }),
  join: onList('d attribute', (items, separator: unknown, path: unknown) =>
    join(
      items.map((item) => toText(attributeOf(item, path))),
      toText(separator),
    ),
  ),
  sum: onList('attribute start', (items, path: unknown, start: unknown = 0) =>
    items.reduce((total, item) => operators['+'](total, attributeOf(item, path)), start),
  ),
  sort: onList('reverse case_sensitive attribute', sort),
  unique: onList('case_sensitive attribute', unique),
  min: extreme(false),
  max: extreme(true),
  map: callable('*', map),
  select: selecting(true, false),
  reject: selecting(false, false),
  selectattr: selecting(true, true),
  rejectattr: selecting(false, true),
  items: callable('', entriesOf),
  dictsort: callable('', (object: unknown) => sort(entriesOf(object), false, false, 0)),
};
