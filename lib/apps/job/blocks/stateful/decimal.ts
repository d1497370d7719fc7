// Sums that keep every digit, so that they depend on no order.
import { ExactNumber } from '../../../../base/exact-number.js';
import { narrow } from '../../../../config/expressions/python/numbers.js';

/** `units` divided by ten to the power of `scale`, which is never negative. */
export type Decimal = readonly [units: bigint, scale: number];

/** Enough for any double. */
const MOST_DIGITS = 400;
/** More than a double holds. */
const QUOTIENT_DIGITS = 40;
const SPELLING = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;

const shifted = (units: bigint, places: number): bigint =>
  places === 0 ? units : units * 10n ** BigInt(places);

/** Gives nothing for text that spells no number, or one of over 400 digits. */
export function decimalOf(text: string): Decimal | undefined {
  if (text.length > MOST_DIGITS) return undefined;
  const [, sign, whole = '', fraction = '', exponent = 0] = SPELLING.exec(text) ?? [];
  const scale = fraction.length - Number(exponent);
  if (sign === undefined || Math.max(scale, whole.length + Number(exponent)) > MOST_DIGITS) {
    return undefined;
  }
  const units = BigInt(sign + whole + fraction);
  return scale < 0 ? [shifted(units, -scale), 0] : [units, scale];
}

export function plus([a, ofA]: Decimal, [b, ofB]: Decimal): Decimal {
  const scale = Math.max(ofA, ofB);
  return [shifted(a, scale - ofA) + shifted(b, scale - ofB), scale];
}

export const isLess = (a: Decimal, [units, scale]: Decimal): boolean =>
  plus(a, [-units, scale])[0] < 0n;

/** A plain number, unless that would round it. */
export function valueOf([units, scale]: Decimal): number | bigint | ExactNumber {
  for (; scale > 0 && units % 10n === 0n; scale--) units /= 10n;
  if (scale === 0) return narrow(units);
  const rounded = Number(`${units}e-${scale}`);
  const back = decimalOf(String(rounded));
  if (back?.[0] === units && back[1] === scale) return rounded;
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  const sign = units < 0n ? '-' : '';
  return new ExactNumber(`${sign}${digits.slice(0, -scale)}.${digits.slice(-scale)}`);
}

/** Exact where the quotient ends, and else the nearest double. */
export function quotient([units, scale]: Decimal, count: number): ReturnType<typeof valueOf> {
  const [long, divisor] = [shifted(units, QUOTIENT_DIGITS), BigInt(count)];
  const exact = valueOf([long / divisor, scale + QUOTIENT_DIGITS]);
  return long % divisor === 0n ? exact : Number(exact);
}
