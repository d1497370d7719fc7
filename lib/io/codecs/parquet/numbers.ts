const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
const NOT_FINITE = /^(?:NaN|[+-]?Infinity)$/;
/** No column holds more, and `toExponential` gives no more. */
const MOST_DIGITS = 100;

/** It is `digits` times ten to the `exponent`. Zero has no digits, and no others begin or end with 0. */
interface Decimal {
  readonly sign: string;
  readonly digits: string;
  readonly exponent: number;
}

function decimalOf(text: string): Decimal | undefined {
  const [, sign, whole = '', fraction = '', power = 0] = DECIMAL.exec(text) ?? [];
  if (sign === undefined) return undefined;
  const all = (whole + fraction).replace(/^0+/, '');
  let end = all.length;
  while (all[end - 1] === '0') end--;
  const exponent = end && Number(power) - fraction.length + all.length - end;
  return { sign, digits: all.slice(0, end), exponent };
}

export function decimalText(count: bigint, scale: number): string {
  if (count < 0n) return `-${decimalText(-count, scale)}`;
  const digits = String(count).padStart(scale + 1, '0');
  return scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** The number in units of its last place, if it has no digit after that and no more than `precision`. */
export function countOf(text: string, precision: number, scale: number): bigint | undefined {
  const decimal = decimalOf(text);
  if (!decimal) return undefined;
  if (decimal.digits === '') return 0n;
  const zeros = decimal.exponent + scale;
  if (zeros < 0 || decimal.digits.length + zeros > precision) return undefined;
  return BigInt(decimal.sign + decimal.digits + '0'.repeat(zeros));
}

function toHalf(number: number): number {
  const step = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(number))), -14) - 10);
  return Math.abs(number) >= 65520 ? Infinity : Math.round(number / step) * step;
}

const ROUND = { 16: toHalf, 32: Math.fround, 64: Number };

/** The number, if the nearest float has all the digits that it was given with, as for 0.1. */
export function floatOf(value: unknown, bits: 16 | 32 | 64): number | undefined {
  const number = Number(value);
  const float = ROUND[bits](number);
  if (typeof value === 'number' && float === number) return number;
  const text = String(value);
  if (NOT_FINITE.test(text)) return number;
  const given = decimalOf(text);
  if (!given || given.digits.length > MOST_DIGITS) return undefined;
  if (given.digits === '' || (float === number && String(float) === text)) return number;
  const held = decimalOf(float.toExponential(given.digits.length - 1));
  return held?.digits === given.digits && held.exponent === given.exponent ? number : undefined;
}
