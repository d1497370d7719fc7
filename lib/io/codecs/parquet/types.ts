import { SluiceError } from '../../../base/errors.js';
import { describe } from '../../../base/options.js';
import { toJson } from '../../json/to-json.js';
import { fieldsOf, rowMaker } from '../columns.js';

/** What a column holds. Any column may also hold `null`. */
export type ParquetType =
  'string' | 'boolean' | 'int32' | 'int64' | 'double' | 'timestamp' | 'bytes' | 'json';

export type ColumnTypes = readonly (readonly [name: string, type: ParquetType])[];

function integerIn(bits: number, value: unknown): bigint | undefined {
  if (typeof value !== 'bigint' && !Number.isSafeInteger(value)) return undefined;
  const integer = BigInt(value as bigint | number);
  return BigInt.asIntN(bits, integer) === integer ? integer : undefined;
}

/** Each gives a copy to store, safe from later stages, or `undefined` if the value does not fit. */
export const STORED_AS: Record<ParquetType, (value: unknown) => unknown> = {
  string: (value) => (typeof value === 'string' ? value : undefined),
  boolean: (value) => (typeof value === 'boolean' ? value : undefined),
  int32: (value) => (integerIn(32, value) === undefined ? undefined : Number(value)),
  int64: (value) => integerIn(64, value),
  double: (value) => (typeof value === 'number' ? value : undefined),
  timestamp: (value) => (value instanceof Date ? integerIn(64, value.getTime()) : undefined),
  bytes: (value) => (value instanceof Uint8Array ? new Uint8Array(value) : undefined),
  json: toJson,
};

function typeOf(value: unknown): ParquetType {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'boolean';
  if (typeof value === 'bigint') return 'int64';
  // A column that begins with 1 may go on with 1.5.
  if (typeof value === 'number') return 'double';
  if (value instanceof Date) return 'timestamp';
  return value instanceof Uint8Array ? 'bytes' : 'json';
}

/** Every field of these records, typed by its first value. One with no value is taken for text. */
export function inferColumns(records: readonly unknown[], sink: string): ColumnTypes {
  const types = new Map<string, ParquetType | undefined>();
  for (const record of records) {
    for (const [name, value] of Object.entries(fieldsOf(record, sink))) {
      const known = types.get(name);
      // Readers of JSON and SQLite give a bigint only where a number would not do.
      if (known === 'double' && typeof value === 'bigint') types.set(name, 'int64');
      else if (!known)
        types.set(name, value === null || value === undefined ? known : typeOf(value));
    }
  }
  if (types.size === 0 && records.length > 0) {
    throw new SluiceError(`${sink}: the first records have no fields. Set columns.`);
  }
  return [...types].map(([name, type = 'string']) => [name, type]);
}

/** The values to store for each record. Throws if one does not fit its column. */
export function rowsOf(
  records: readonly unknown[],
  columns: ColumnTypes,
  sink: string,
): unknown[][] {
  const rowOf = rowMaker(
    columns.map(([name]) => name),
    sink,
  );
  return records.map((record) => {
    const row = rowOf(record);
    return columns.map(([name, type], at) => {
      const value = row[at] ?? null;
      const stored = value === null ? null : STORED_AS[type](value);
      if (stored !== undefined) return stored;
      throw new SluiceError(
        `${sink}: column ${describe(name)} is of type ${type}, and a record's ${typeof value} ` +
          'does not fit it. Convert the value, or set the types in columns.',
      );
    });
  });
}
