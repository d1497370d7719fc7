import { isList } from '../../records/values.js';
import { isInteger, narrow } from '../python/numbers.js';
import { join } from '../python/text.js';
import { spend } from '../shared/budget.js';
import { percentFormat } from './format.js';
import { contains, isSame, order, repeat, toFloat, toInteger, toNumber, toText } from './values.js';

type Operator = (left: unknown, right: unknown) => unknown;

const MOST_BITS = 16_384;
const MOST_ITEMS = 1_000_000;

function checkItems(count: number): void {
  if (count > MOST_ITEMS) throw new RangeError(`An array would have over ${MOST_ITEMS} items.`);
  spend(Math.max(count, 0));
}

function checkBits(bits: number): void {
  if (bits > MOST_BITS) throw new RangeError(`An integer would have over ${MOST_BITS} bits.`);
}

const bitsOf = (value: bigint): number => value.toString(2).length;
const isWhole = (value: unknown): boolean => isInteger(value) || typeof value === 'boolean';

/** Two integers give an exact integer, and anything else a float. */
function numeric(
  onFloats: (left: number, right: number) => number,
  onIntegers?: (left: bigint, right: bigint) => bigint,
): Operator {
  return (left, right) => {
    const [a, b] = [toNumber(left), toNumber(right)];
    if (!onIntegers || !isWhole(left) || !isWhole(right)) {
      return toFloat(onFloats(Number(a), Number(b)));
    }
    const result = onIntegers(BigInt(a), BigInt(b));
    checkBits(bitsOf(result));
    return narrow(result);
  };
}

const dividing =
  (divide: Operator): Operator =>
  (left, right) => {
    if (Number(toNumber(right)) === 0) throw new RangeError('Division by zero.');
    return divide(left, right);
  };

const floorModulo = (a: bigint, b: bigint): bigint => ((a % b) + b) % b;
const floatModulo = (a: number, b: number): number =>
  a % b !== 0 && a < 0 !== b < 0 ? (a % b) + b : a % b;

const sum = numeric(
  (a, b) => a + b,
  (a, b) => a + b,
);
const product = numeric(
  (a, b) => a * b,
  (a, b) => a * b,
);
const remainder = dividing(numeric(floatModulo, floorModulo));
const floatPower = numeric(Math.pow);
const power = numeric(Math.pow, (a, b) => {
  checkBits((bitsOf(a) - 1) * Number(b));
  return a ** b;
});

export const operators = {
  '~': (left, right) => join([toText(left), toText(right)], ''),
  '+': (left, right) => {
    if (typeof left === 'string' && typeof right === 'string') return join([left, right], '');
    if (!isList(left) || !isList(right)) return sum(left, right);
    checkItems(left.length + right.length);
    return left.concat(right);
  },
  '-': numeric(
    (a, b) => a - b,
    (a, b) => a - b,
  ),
  '*': (left, right) => {
    const [part, times] =
      typeof right === 'string' || isList(right) ? [right, left] : [left, right];
    if (typeof part === 'string') return repeat(part, toInteger(times));
    if (!isList(part)) return product(left, right);
    const length = part.length * toInteger(times);
    checkItems(length);
    return Array.from({ length }, (_, index) => part[index % part.length]);
  },
  '/': dividing(numeric((a, b) => a / b)),
  '//': dividing(
    numeric(
      (a, b) => Math.round((a - floatModulo(a, b)) / b),
      (a, b) => (a - floorModulo(a, b)) / b,
    ),
  ),
  '%': (left, right) =>
    typeof left === 'string'
      ? percentFormat(left, isList(right) ? right : [right])
      : remainder(left, right),
  '**': (left, right) => (toNumber(right) < 0 ? floatPower : power)(left, right),
  '==': isSame,
  '!=': (left, right) => !isSame(left, right),
  '<': (left, right) => order(left, right) < 0,
  '<=': (left, right) => order(left, right) <= 0,
  '>': (left, right) => order(left, right) > 0,
  '>=': (left, right) => order(left, right) >= 0,
  in: (left, right) => contains(right, left),
} satisfies Record<string, Operator>;
