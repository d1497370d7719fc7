import { isNumber } from '../../records/values.js';
import { areEqual, compare, operandOf } from '../python/compare.js';

type Comparator = (left: unknown, right: unknown) => boolean | null;

const hasOrder = (value: unknown): boolean =>
  isNumber(operandOf(value)) || typeof value === 'string' || value instanceof Date;

const ordering =
  (accepts: (order: number) => boolean): Comparator =>
  (left, right) =>
    hasOrder(left) && hasOrder(right) ? accepts(compare(left, right)) : null;

const isSame = (left: unknown, right: unknown): boolean =>
  (typeof left === 'boolean') === (typeof right === 'boolean') && areEqual(left, right);

export const comparators = {
  EQ: isSame,
  NE: (left: unknown, right: unknown): boolean => !isSame(left, right),
  LT: ordering((order) => order < 0),
  LTE: ordering((order) => order <= 0),
  GT: ordering((order) => order > 0),
  GTE: ordering((order) => order >= 0),
};
