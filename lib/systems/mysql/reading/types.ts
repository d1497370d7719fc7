import type { ValueType } from '../../../io/values/value-type.js';
import type { Field } from '../client/mysql2-internals.js';

/** The protocol's numbers for types. */
export const TYPES = {
  ...{ tiny: 1, short: 2, long: 3, float: 4, double: 5, null: 6, timestamp: 7, longlong: 8 },
  ...{ int24: 9, date: 10, time: 11, datetime: 12, year: 13, vector: 242, json: 245 },
  ...{ decimal: 246, geometry: 255 },
} as const;

export const FLAGS = { primary: 2, blob: 16, unsigned: 32, enum: 256, set: 2048 } as const;

const BINARY = 63;

const BITS: Partial<Record<number, 8 | 16 | 32 | 64>> = {
  [TYPES.tiny]: 8,
  [TYPES.short]: 16,
  [TYPES.year]: 16,
  [TYPES.int24]: 32,
  [TYPES.long]: 32,
  [TYPES.longlong]: 64,
};

export function typeOf(field: Field): ValueType | undefined {
  const { columnType, columnLength, decimals } = field;
  const isUnsigned = (field.flags & FLAGS.unsigned) !== 0;
  const bits = BITS[columnType];
  if (bits) return { kind: 'integer', bits, ...(isUnsigned && { isUnsigned }) };
  // MariaDB's own types come as text.
  if (field.extendedFormat === 'json') return { kind: 'json' };
  if (field.extendedTypeName === 'uuid') return { kind: 'uuid' };
  const digits = Math.min(decimals, 6);
  switch (columnType) {
    case TYPES.float:
      return { kind: 'float', bits: 32 };
    case TYPES.double:
      return { kind: 'float', bits: 64 };
    case TYPES.decimal: {
      // The length counts the point and the sign.
      const precision = columnLength - Math.sign(decimals) - (isUnsigned ? 0 : 1);
      return { kind: 'decimal', precision, scale: decimals };
    }
    case TYPES.date:
      return { kind: 'date' };
    case TYPES.time:
      return { kind: 'time', digits };
    case TYPES.datetime:
      return { kind: 'timestamp', digits };
    case TYPES.timestamp:
      return { kind: 'instant', digits };
    case TYPES.json:
      return { kind: 'json' };
    case TYPES.vector:
      return { kind: 'list', element: { kind: 'float', bits: 32 } };
    case TYPES.null:
      return undefined;
    default:
      return { kind: field.characterSet === BINARY ? 'bytes' : 'text' };
  }
}
