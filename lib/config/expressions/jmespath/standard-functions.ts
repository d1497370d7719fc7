import type { JobRecord } from '../../records/record.js';
import { isList, isNumber, isRecord, kindOf } from '../../records/values.js';
import { areAlike, compare, operandOf } from '../python/compare.js';
import { add, parseNumber, type Numeric } from '../python/numbers.js';
import { dumpJson, escapeJson } from '../python/print.js';
import { characters, codePoints, join } from '../python/text.js';
import type { Evaluate, JmesFunction, JmesFunctions } from './signature.js';

const sum = (numbers: Numeric[]): Numeric => numbers.reduce(add, 0);

const rounding = (round: (value: number) => number): JmesFunction => ({
  takes: ['number'],
  run: (value: Numeric) => (typeof value === 'bigint' ? value : round(value) + 0),
});

function sortBy(items: unknown[], keyOf: Evaluate, direction = 1): unknown[] {
  const keyed = items.map((item) => {
    const key = operandOf(keyOf(item));
    if (isNumber(key) || typeof key === 'string') return { item, key };
    throw new TypeError(`Only numbers and strings have an order, but a key is ${kindOf(key)}.`);
  });
  return keyed.sort((a, b) => direction * compare(a.key, b.key)).map(({ item }) => item);
}

const extreme = (direction: number): JmesFunction => ({
  takes: ['numbers|strings'],
  run: (items: unknown[]) =>
    items.reduce((best, item) => (direction * compare(item, best) < 0 ? item : best), items[0]) ??
    null,
});

const extremeBy = (direction: number): JmesFunction => ({
  takes: ['array', '&expression'],
  run: (items: unknown[], keyOf: Evaluate) => sortBy(items, keyOf, direction)[0] ?? null,
});

function contains(whole: string | unknown[], part: unknown): boolean {
  if (typeof whole !== 'string') return whole.some((item) => areAlike(item, part));
  if (typeof part === 'string') return whole.includes(part);
  throw new TypeError(`contains() cannot look for ${kindOf(part)} in a string.`);
}

function typeOf(value: unknown): string | null {
  if (value === null) return 'null';
  if (isNumber(value)) return 'number';
  if (isList(value)) return 'array';
  if (typeof value === 'object') return isRecord(value) ? 'object' : null;
  return typeof value;
}

/** The functions of the JMESPath specification, with the results of Python's library. */
export const standardFunctions: JmesFunctions = {
  abs: { takes: ['number'], run: (value: Numeric) => (value < 0 ? -value : value) },
  avg: {
    takes: ['numbers'],
    run: (numbers: Numeric[]) => (numbers.length ? Number(sum(numbers)) / numbers.length : null),
  },
  ceil: rounding(Math.ceil),
  contains: { takes: ['string|array', 'any'], run: contains },
  ends_with: {
    takes: ['string', 'string'],
    run: (text: string, end: string) => text.endsWith(end),
  },
  floor: rounding(Math.floor),
  join: { takes: ['string', 'strings'], run: (glue: string, parts: string[]) => join(parts, glue) },
  keys: { takes: ['object'], run: Object.keys },
  length: {
    takes: ['string|array|object'],
    run: (value: string | unknown[] | JobRecord) => {
      if (typeof value === 'string') return codePoints(value).length;
      return (isList(value) ? value : Object.keys(value)).length;
    },
  },
  map: {
    takes: ['&expression', 'array'],
    run: (evaluate: Evaluate, items: unknown[]) => items.map((item) => evaluate(item)),
  },
  max: extreme(-1),
  max_by: extremeBy(-1),
  merge: {
    takes: ['object'],
    isVariadic: true,
    run: (...objects: JobRecord[]) => objects.reduce((all, next) => ({ ...all, ...next }), {}),
  },
  min: extreme(1),
  min_by: extremeBy(1),
  not_null: {
    takes: ['any'],
    isVariadic: true,
    run: (...values: unknown[]) => values.find((value) => value !== null) ?? null,
  },
  reverse: {
    takes: ['string|array'],
    run: (value: string | unknown[]) =>
      typeof value === 'string' ? characters(value).reverse().join('') : value.toReversed(),
  },
  sort: { takes: ['numbers|strings'], run: (items: unknown[]) => items.toSorted(compare) },
  sort_by: { takes: ['array', '&expression'], run: sortBy },
  starts_with: {
    takes: ['string', 'string'],
    run: (text: string, start: string) => text.startsWith(start),
  },
  sum: { takes: ['numbers'], run: sum },
  to_array: { takes: ['any'], run: (value: unknown) => (isList(value) ? value : [value]) },
  to_number: {
    takes: ['any'],
    run: (value: unknown) => {
      if (typeof value === 'string') return parseNumber(value);
      return isNumber(value) ? value : null;
    },
  },
  to_string: {
    takes: ['any'],
    run: (value: unknown) => {
      const plain = operandOf(value);
      return typeof plain === 'string' ? plain : escapeJson(dumpJson(value, {}));
    },
  },
  type: { takes: ['any'], run: (value: unknown) => typeOf(operandOf(value)) },
  values: { takes: ['object'], run: Object.values },
};
