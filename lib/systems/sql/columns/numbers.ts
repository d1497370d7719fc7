// Numbers of any form into columns of numbers. Text that spells none is left to the database.
import { ExactNumber } from '../../../base/exact-number.js';
import { refuse, type Convert, type Origin } from './column.js';

/** `digits` has no zero at either end, and `point` of them come before the decimal point. */
export interface Decimal {
  readonly sign: string;
  readonly digits: string;
  readonly point: number;
}

const NUMBER = /^\s*([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?\s*$/i;
const SHORT_INTEGER = /^-?\d{1,15}$/;
/** A double keeps any number of this many digits. */
const SURE_DIGITS = 15;

export function decimalOf(text: string): Decimal | undefined {
  const match = NUMBER.exec(text);
  if (!match) return undefined;
  const { 1: sign, 2: whole = '', 3: fraction = '', 4: exponent = 0 } = match;
  const all = whole + fraction;
  let [start, end] = [0, all.length];
  while (all[start] === '0') start++;
  while (end > start && all[end - 1] === '0') end--;
  if (start === end) return { sign: '', digits: '', point: 0 };
  const point = whole.length - start + Number(exponent);
  return { sign: sign === '-' ? '-' : '', digits: all.slice(start, end), point };
}

/** Gives nothing for a fraction, or for more digits than any column of integers holds. */
export function integerOf({ sign, digits, point }: Decimal): bigint | undefined {
  if (digits.length > point || point > 20) return undefined;
  return BigInt(sign + digits.padEnd(point, '0'));
}

/** Whether the nearest float of so many bits gives these digits back. */
export function fitsFloat({ digits, point }: Decimal, bits: 32 | 64): boolean {
  if (digits === '') return true;
  const double = Number(`0.${digits}e${point}`);
  const float = bits === 32 ? Math.fround(double) : double;
  const spells = (text: string): boolean => {
    const held = decimalOf(text);
    return held?.digits === digits && held.point === point;
  };
  return spells(String(float)) || spells(float.toPrecision(Math.min(digits.length, 100)));
}

/** Arithmetic leaves a double with more digits than it is sure of, and nobody wrote those. */
const isComputed = (value: unknown, { digits }: Decimal, origin: Origin): boolean =>
  typeof value === 'number' &&
  !origin.isRead &&
  !Number.isInteger(value) &&
  digits.length > SURE_DIGITS;

function numberText(value: unknown): string {
  if (typeof value === 'string') return value;
  if (typeof value === 'number' || typeof value === 'bigint') return String(value);
  if (typeof value === 'boolean') return value ? '1' : '0';
  return value instanceof ExactNumber ? value.digits : refuse('it is not a number');
}

/** For a system whose booleans are integers. */
export function flagOf(value: unknown): 0 | 1 | undefined {
  if (typeof value !== 'string' || value.length > 5) return undefined;
  if (/^t(rue)?$/i.test(value)) return 1;
  return /^f(alse)?$/i.test(value) ? 0 : undefined;
}

export function toInteger(value: unknown): unknown {
  if (Number.isSafeInteger(value) || typeof value === 'bigint') return value;
  if (Number.isInteger(value)) return BigInt(value as number);
  const text = numberText(value);
  if (SHORT_INTEGER.test(text)) return Number(text);
  const decimal = decimalOf(text);
  if (!decimal) return text;
  const why = decimal.digits.length > decimal.point ? 'has a fraction' : 'is out of range';
  return integerOf(decimal) ?? refuse(`the number ${why}, and the column holds integers`);
}

export function toDecimal(precision: number, scale: number): Convert {
  const room = precision - scale;
  const plain = room > 0 && scale > 0 && new RegExp(`^-?\\d{1,${room}}(\\.\\d{1,${scale}})?$`);
  return (value, origin) => {
    const text = numberText(value);
    const decimal = plain && plain.test(text) ? undefined : decimalOf(text);
    if (!decimal?.digits) return text;
    if (decimal.point > room) refuse('the number is out of range');
    if (decimal.digits.length - decimal.point > scale && !isComputed(value, decimal, origin)) {
      refuse(`the number has more than ${scale} decimals. Round it, or widen the column`);
    }
    return text;
  };
}

export const toAnyDecimal: Convert = numberText;

/** Gives a number, unless it is text that spells none. */
export function toFloat(bits: 32 | 64): Convert {
  return (value, origin) => {
    if (typeof value === 'number' && (bits === 64 || Math.fround(value) === value)) return value;
    const text = numberText(value);
    const decimal = decimalOf(text);
    if (!decimal) return value;
    const isSure = decimal.digits.length <= (bits === 32 ? 6 : SURE_DIGITS);
    const fits = (isSure && Math.abs(decimal.point) < 30) || fitsFloat(decimal, bits);
    if (fits || isComputed(value, decimal, origin)) return Number(text);
    return refuse(`a float of ${bits} bits would round the number. Round it, or widen the column`);
  };
}
