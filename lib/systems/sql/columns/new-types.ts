// Chooses what a new column holds. Each system has its own names for the types.
import { isNumeric } from '../../../base/exact-number.js';
import { parseMoment, spellingOf } from '../../../io/values/time.js';
import type { ValueType } from '../../../io/values/value-type.js';
import { JsonScalar } from './column.js';
import { decimalOf, fitsFloat, integerOf } from './numbers.js';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
const NOT_FINITE = /^(NaN|-?Infinity)$/;
const [TEXT, INTEGER, FLOAT, DECIMAL]: [ValueType, ValueType, ValueType, ValueType] = [
  { kind: 'text' },
  { kind: 'integer', bits: 64 },
  { kind: 'float', bits: 64 },
  { kind: 'decimal' },
];

function fitsNumber(value: unknown, type: ValueType): boolean {
  if (!isNumeric(value) && typeof value !== 'string') return false;
  const decimal = decimalOf(String(value));
  if (!decimal) return type.kind !== 'integer' && NOT_FINITE.test(String(value));
  if (type.kind === 'integer') {
    const isRounded = typeof value === 'number' && !Number.isSafeInteger(value);
    const integer = isRounded ? undefined : integerOf(decimal);
    const wrap = (whole: bigint) =>
      type.isUnsigned && type.bits === 64 ? BigInt.asUintN(64, whole) : BigInt.asIntN(64, whole);
    return integer !== undefined && wrap(integer) === integer;
  }
  if (type.kind !== 'decimal') return fitsFloat(decimal, 64);
  const { precision = Infinity, scale = type.precision === undefined ? undefined : 0 } = type;
  if (scale === undefined) return true;
  return decimal.point <= precision - scale && decimal.digits.length - decimal.point <= scale;
}

function fits(value: unknown, type: ValueType): boolean {
  if (value === null || value === undefined) return true;
  switch (type.kind) {
    case 'json':
      return !(value instanceof Uint8Array);
    case 'text':
      return typeof value === 'string';
    case 'uuid':
      return typeof value === 'string' && UUID.test(value);
    case 'boolean':
      return typeof value === 'boolean' || value === 0 || value === 1;
    case 'bytes':
      return value instanceof Uint8Array;
    case 'list':
      return Array.isArray(value) && value.every((one) => fits(one, type.element));
    case 'integer':
    case 'float':
    case 'decimal':
      return fitsNumber(value, type);
    default: {
      const text = value instanceof Date ? spellingOf(value) : value;
      if (text === undefined) return type.kind === 'instant';
      const moment = typeof text === 'string' ? parseMoment(text) : undefined;
      return moment?.kind === type.kind && moment.nanos % 1000n === 0n;
    }
  }
}

/** The types that may hold a value and its like, the narrowest first. */
function typesLike(value: unknown): ValueType[] {
  if (typeof value === 'boolean') return [{ kind: 'boolean' }];
  if (value instanceof Uint8Array) return [{ kind: 'bytes' }];
  if (isNumeric(value)) return [INTEGER, FLOAT, DECIMAL];
  if (!(value instanceof Date)) return typeof value === 'object' ? [{ kind: 'json' }] : [];
  return (['instant', 'timestamp', 'date', 'time'] as const).map((kind) => ({ kind, digits: 6 }));
}

const familyOf = (value: unknown): string | undefined => typesLike(value)[0]?.kind;

/** The declared type if it holds all of `values`, or else one that does. */
export function typeOfAll(given: readonly unknown[], declared: ValueType | undefined): ValueType {
  const values = given.filter((value) => value !== null && value !== undefined);
  const holdsAll = (type: ValueType): boolean =>
    values.every((value) =>
      value instanceof JsonScalar ? type.kind === 'json' : fits(value, type),
    );
  const wider = declared?.kind === 'decimal' ? [declared, DECIMAL] : declared ? [declared] : [];
  const family = familyOf(values[0]);
  const isOneFamily = values.every((value) => familyOf(value) === family);
  return [...wider, ...(isOneFamily ? typesLike(values[0]) : [])].find(holdsAll) ?? TEXT;
}
