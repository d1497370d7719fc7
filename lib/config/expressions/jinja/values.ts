import { isList, isNumber, isRecord, kindOf, ownField } from '../../records/values.js';
import { areAlike, beside, compare, operandOf, isTruthy } from '../python/compare.js';
import { isInteger, WholeFloat } from '../python/numbers.js';
import { print } from '../python/print.js';
import { characters, checkCopy, codePoints } from '../python/text.js';
import { spendOn } from '../shared/budget.js';

// In a template, `undefined` is Jinja's undefined value, and `null` is None.

export const toFloat = (value: number): number | WholeFloat =>
  Number.isSafeInteger(value) ? new WholeFloat(value) : value;

export const plain = (value: unknown): unknown =>
  value instanceof WholeFloat ? value.value : operandOf(value);

export const kind = (value: unknown): string =>
  value === undefined ? 'a missing value' : kindOf(plain(value));

export const toText = (value: unknown): string => (value === undefined ? '' : print(value));
export const isTrue = (value: unknown): boolean => isTruthy(plain(value));
export const isSame = (a: unknown, b: unknown): boolean => areAlike(plain(a), plain(b));
export const order = (a: unknown, b: unknown): number =>
  compare(counted(beside(a, plain(b))), counted(beside(b, plain(a))));

/** To Python, a boolean is an integer. */
export const counted = (value: unknown): unknown =>
  typeof value === 'boolean' ? Number(value) : plain(value);

export function toNumber(value: unknown): number | bigint {
  const number = counted(value);
  if (isNumber(number)) return number;
  throw new TypeError(`A number is needed, but this is ${kind(value)}.`);
}

export function toInteger(value: unknown): number {
  if (isInteger(value) || typeof value === 'boolean') return Number(value);
  throw new TypeError(`An integer is needed, but this is ${kind(value)}.`);
}

/** What a loop goes through: an array's items, a string's characters or an object's keys. */
export function toList(value: unknown): readonly unknown[] {
  if (isList(value)) return value;
  if (value === undefined) return [];
  if (isRecord(value)) return Object.keys(value);
  if (typeof value === 'string') return characters(value);
  throw new TypeError(`Cannot go through ${kind(value)}.`);
}

/** Gives only data: an object's own fields, and the items of an array or string. */
export function lookUp(target: unknown, key: unknown): unknown {
  if (target === undefined) throw new TypeError('Cannot look into a missing value.');
  if (typeof key === 'number' && typeof target === 'string') return codePoints(target).at(key);
  return typeof key === 'number' && isList(target) ? target.at(key) : ownField(target, toText(key));
}

export function contains(whole: unknown, part: unknown): boolean {
  if (typeof whole !== 'string') return spendOn(toList(whole)).some((item) => isSame(item, part));
  if (typeof part === 'string') return spendOn(whole).includes(part);
  throw new TypeError(`Cannot look for ${kind(part)} in a string.`);
}

export function repeat(text: string, count: number): string {
  checkCopy(text.length * count);
  return text.repeat(Math.max(count, 0));
}
