import { isNumber } from '../../records/values.js';
import { areAlike, beside, compare } from '../python/compare.js';

type Comparator = (left: unknown, right: unknown) => boolean | null;

const hasOrder = (value: unknown): boolean =>
  isNumber(value) || typeof value === 'string' || value instanceof Date;

const isEmptyCell = (value: unknown, other: unknown): boolean =>
  typeof value === 'string' && isNumber(other) && value.trim() === '';

const ordering =
  (accepts: (order: number) => boolean): Comparator =>
  (left, right) => {
    if (!hasOrder(left) || !hasOrder(right) || isEmptyCell(left, right) || isEmptyCell(right, left))
      return null;
    return accepts(compare(beside(left, right), beside(right, left)));
  };

const isSame = (left: unknown, right: unknown): boolean =>
  (typeof left === 'boolean') === (typeof right === 'boolean') && areAlike(left, right);

export const comparators = {
  EQ: isSame,
  NE: (left: unknown, right: unknown): boolean => !isSame(left, right),
  LT: ordering((order) => order < 0),
  LTE: ordering((order) => order <= 0),
  GT: ordering((order) => order > 0),
  GTE: ordering((order) => order >= 0),
};
