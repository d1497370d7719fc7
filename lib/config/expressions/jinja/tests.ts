import { isList, isNumber, isRecord } from '../../records/values.js';
import { isInteger } from '../python/numbers.js';
import { callable, type Callable, type Callables } from './callable.js';
import { operators } from './operators.js';
import { isSame, plain } from './values.js';

const is = (test: (value: unknown) => boolean): Callable => callable('', test);
const leaves = (value: unknown, divisor: unknown, rest: number): boolean =>
  isSame(operators['%'](value, divisor), rest);
const hasItems = (value: unknown): boolean =>
  value === undefined || typeof value === 'string' || isList(value) || isRecord(value);

const comparisons = {
  '==': ['eq', 'equalto', 'sameas'],
  '!=': ['ne'],
  '<': ['lt', 'lessthan'],
  '<=': ['le'],
  '>': ['gt', 'greaterthan'],
  '>=': ['ge'],
  in: [],
};

/** What may follow `is`. */
export const tests: Callables = {
  defined: is((value) => value !== undefined),
  undefined: is((value) => value === undefined),
  none: is((value) => value === null),
  true: is((value) => value === true),
  false: is((value) => value === false),
  boolean: is((value) => typeof value === 'boolean'),
  string: is((value) => typeof plain(value) === 'string'),
  number: is((value) => isNumber(plain(value)) || typeof value === 'boolean'),
  integer: is(isInteger),
  float: is((value) => isNumber(plain(value)) && !isInteger(value)),
  mapping: is(isRecord),
  iterable: is(hasItems),
  sequence: is(hasItems),
  odd: is((value) => leaves(value, 2, 1)),
  even: is((value) => leaves(value, 2, 0)),
  divisibleby: callable('num', (value: unknown, divisor: unknown) => leaves(value, divisor, 0)),
  ...Object.fromEntries(
    Object.entries(comparisons).flatMap(([symbol, names]) =>
      [symbol, ...names].map((name) => [
        name,
        callable('other', operators[symbol as keyof typeof comparisons]),
      ]),
    ),
  ),
};
