import { ExactNumber } from '../../../base/exact-number.js';
import { spellingOf } from '../../../io/values/time.js';
import { isList, isNumber, isRecord, kindOf } from '../../records/values.js';
import { spend, spendOn } from '../shared/budget.js';
import { parseNumber } from './numbers.js';

/** False for null, false, zero, and an empty string, array or object. */
export function isTruthy(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return Boolean(value);
  if (isList(value) || value instanceof Uint8Array) return value.length > 0;
  return !isRecord(value) || Object.keys(value).length > 0;
}

/** Expressions see a date as the text that it has in JSON, and count with the nearest number. */
export function operandOf(value: unknown): unknown {
  if (typeof value !== 'object') return value;
  if (value instanceof ExactNumber) return value.valueOf();
  return value instanceof Date ? (spellingOf(value) ?? value.toJSON()) : value;
}

const isNumeric = (value: unknown): boolean => isNumber(value) || typeof value === 'boolean';

/** Python's `==`: by value, with `true` equal to 1. */
export function areEqual(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (left instanceof ExactNumber || right instanceof ExactNumber) {
    return areEqual(operandOf(left), operandOf(right));
  }
  if (isNumeric(left)) return isNumeric(right) && left == right;
  if (isList(left)) {
    if (!isList(right) || left.length !== right.length) return false;
    return spendOn(left).every((item, index) => areEqual(item, right[index]));
  }
  if (isRecord(left)) {
    const keys = spendOn(Object.keys(left));
    if (!isRecord(right) || keys.length !== Object.keys(right).length) return false;
    return keys.every((key) => Object.hasOwn(right, key) && areEqual(left[key], right[key]));
  }
  if (left instanceof Uint8Array) {
    return right instanceof Uint8Array && Buffer.compare(left, right) === 0;
  }
  return operandOf(left) === operandOf(right);
}

/** Beside a number, text that spells one counts as one, since that is all a CSV file can hold. */
export function beside(value: unknown, other: unknown): unknown {
  return typeof value === 'string' && isNumber(other)
    ? (parseNumber(spendOn(value)) ?? value)
    : value;
}

/** Two values from a record that both spell numbers, as CSV cells and decimals do, are ordered as those. */
export function asNumbers(left: unknown, right: unknown): [unknown, unknown] {
  if (typeof left !== 'string' || typeof right !== 'string') return [left, right];
  const first = parseNumber(spendOn(left));
  const second = first === null ? null : parseNumber(spendOn(right));
  return second === null ? [left, right] : [first, second];
}

/** `areEqual`, for the two sides of a comparison. */
export const areAlike = (left: unknown, right: unknown): boolean =>
  typeof left === 'string' && typeof right === 'string'
    ? left === right
    : areEqual(beside(left, right), beside(right, left));

/** Orders two numbers, or two strings by code point. NaN, which has no order, gives NaN. */
export function compare(left: unknown, right: unknown): number {
  const first = operandOf(left);
  const second = operandOf(right);
  if (isNumber(first) && isNumber(second)) {
    if (first == second) return 0;
    return first < second ? -1 : first > second ? 1 : NaN;
  }
  if (typeof first !== 'string' || typeof second !== 'string') {
    throw new TypeError(`Cannot order ${kindOf(left)} against ${kindOf(right)}.`);
  }
  let index = 0;
  while (index < first.length && first.charCodeAt(index) === second.charCodeAt(index)) index++;
  spend(index >> 3);
  return (first.codePointAt(index) ?? -1) - (second.codePointAt(index) ?? -1);
}
