import { isList, isNumber, isRecord, kindOf } from '../../records/values.js';
import { spend, spendOn } from '../shared/budget.js';

/** False for null, false, zero, and an empty string, array or object. */
export function isTruthy(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return Boolean(value);
  if (isList(value) || value instanceof Uint8Array) return value.length > 0;
  return !isRecord(value) || Object.keys(value).length > 0;
}

/** Expressions see a date as the text that it has in JSON. */
export const dateAsText = (value: unknown): unknown =>
  value instanceof Date ? value.toJSON() : value;

const isNumeric = (value: unknown): boolean => isNumber(value) || typeof value === 'boolean';

/** Python's `==`: by value, with `true` equal to 1. */
export function areEqual(left: unknown, right: unknown): boolean {
  if (left === right) return true;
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
  return dateAsText(left) === dateAsText(right);
}

/** Orders two numbers, or two strings by code point. NaN, which has no order, gives NaN. */
export function compare(left: unknown, right: unknown): number {
  if (isNumber(left) && isNumber(right)) {
    if (left == right) return 0;
    return left < right ? -1 : left > right ? 1 : NaN;
  }
  const first = dateAsText(left);
  const second = dateAsText(right);
  if (typeof first !== 'string' || typeof second !== 'string') {
    throw new TypeError(`Cannot order ${kindOf(left)} against ${kindOf(right)}.`);
  }
  let index = 0;
  while (index < first.length && first.charCodeAt(index) === second.charCodeAt(index)) index++;
  spend(index >> 3);
  return (first.codePointAt(index) ?? -1) - (second.codePointAt(index) ?? -1);
}
