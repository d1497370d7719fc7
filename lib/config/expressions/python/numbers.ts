export type Numeric = number | bigint;

/** A float such as 2.0, which Python prints unlike the integer that JavaScript takes it for. */
export class WholeFloat {
  constructor(readonly value: number) {}
}

export const isInteger = (value: unknown): value is Numeric =>
  typeof value === 'bigint' || Number.isSafeInteger(value);

/** An integer stays a bigint only where a number would round it. */
export const narrow = (value: bigint): Numeric =>
  Number.isSafeInteger(Number(value)) ? Number(value) : value;

/** Exact for integers of any size. */
export function add(left: Numeric, right: Numeric): Numeric {
  const sum = Number(left) + Number(right);
  const isExact = typeof left === 'number' && typeof right === 'number' && isInteger(sum);
  return isExact || !isInteger(left) || !isInteger(right)
    ? sum
    : narrow(BigInt(left) + BigInt(right));
}

/** Python reads integers of at most 4,300 digits. */
const INTEGER = /^[+-]?\d{1,4300}$/;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

/** Reads a decimal number as Python does, or gives null. */
export function parseNumber(text: string): Numeric | null {
  const digits = text.includes('_') ? text.trim().replace(/(?<=\d)_(?=\d)/g, '') : text.trim();
  if (!DECIMAL.test(digits)) return null;
  const value = Number(digits);
  return Number.isSafeInteger(value) || !INTEGER.test(digits) ? value : BigInt(digits);
}

/** Like `toFixed`, but an exact half goes to the even digit. */
export function toFixed(value: number, digits: number): string {
  if (!Number.isFinite(value)) return printFloat(value);
  if (Math.abs(value) >= 1e21) return `${BigInt(value)}${(0).toFixed(digits).slice(1)}`;
  const exact = value.toFixed(100);
  const end = exact.indexOf('.') + 1 + digits;
  const kept = exact.slice(0, end).replace(/\.$/, '');
  return /^50*$/.test(exact.slice(end)) && /[02468]$/.test(kept) ? kept : value.toFixed(digits);
}

export function printFloat(value: number): string {
  if (Number.isNaN(value)) return 'nan';
  if (!Number.isFinite(value)) return value > 0 ? 'inf' : '-inf';
  const size = Math.abs(value);
  if (size >= 1e16 || (size > 0 && size < 1e-4)) {
    return value.toExponential().replace(/(?<=e[+-])\d$/, '0$&');
  }
  return Number.isInteger(value) ? value.toFixed(1) : String(value);
}
