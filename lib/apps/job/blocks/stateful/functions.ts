// What `aggregate` can work out. Its values and totals are stored, so a change needs a new version
// in the shape that aggregate.ts gives.
import { describe } from '../../../../base/options.js';
import { isNumber, kindOf } from '../../../../config/records/values.js';
import { parseJson } from '../../../../io/json/parse-json.js';
import { fieldAsJson } from '../../../../io/json/to-json.js';
import { decimalOf, isLess, plus, quotient, valueOf, type Decimal } from './decimal.js';
import type { FunctionName } from './options.js';

/** It never sees a null. */
export interface Fold<Value = unknown, Total = unknown> {
  /** Throws for a bad value. */
  read(value: unknown, name: string): Value;
  add(total: Total | null, value: Value, time: number): Total;
  result(total: Total): unknown;
}

function numberIn(value: unknown, name: string): Decimal {
  const isText = typeof value === 'string';
  const decimal = isText || isNumber(value) ? decimalOf(String(value).trim()) : undefined;
  if (decimal) return decimal;
  const shown = isText || isNumber(value) ? describe(value) : kindOf(value);
  throw new TypeError(`'${name}' is ${shown}, and must be a number of up to 400 digits.`);
}

const ofNumbers = (
  combine: (total: Decimal, value: Decimal) => Decimal,
): Fold<Decimal, Decimal> => ({
  read: numberIn,
  add: (total, value) => (total ? combine(total, value) : value),
  result: valueOf,
});

const byTime = (wins: (time: number, over: number) => boolean): Fold<string, [number, string]> => ({
  read: (value, name) => fieldAsJson(value, name),
  add: (total, json, time) => (!total || wins(time, total[0]) ? [time, json] : total),
  result: ([, json]) => parseJson(json),
});

const count: Fold<true, number> = {
  read: () => true,
  add: (total) => (total ?? 0) + 1,
  result: (total) => total,
};

const avg: Fold<Decimal, [Decimal, number]> = {
  read: numberIn,
  add: (total, value) => (total ? [plus(total[0], value), total[1] + 1] : [value, 1]),
  result: (total) => quotient(...total),
};

export const FOLDS: Readonly<Record<FunctionName, Fold>> = {
  count,
  sum: ofNumbers(plus),
  min: ofNumbers((least, value) => (isLess(value, least) ? value : least)),
  max: ofNumbers((most, value) => (isLess(most, value) ? value : most)),
  avg,
  first: byTime((time, over) => time < over),
  last: byTime((time, over) => time >= over),
};
