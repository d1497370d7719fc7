// The types of columns: as a file has them, as `columns` names them, and as other systems know them.
import type { LogicalType, SchemaElement } from 'hyparquet';
import type { ValueType } from '../../values/value-type.js';

export type Element = Omit<SchemaElement, 'name'>;

export type LeafType = { readonly element: Element } & (
  | Exclude<ValueType, { kind: 'list' | 'decimal' | 'float' }>
  | { readonly kind: 'decimal'; readonly precision: number; readonly scale: number }
  | { readonly kind: 'float'; readonly bits: 16 | 32 | 64 }
  | { readonly kind: 'interval' | 'geometry' | 'null' }
);

export type ColumnType = { readonly isRequired?: boolean } & (
  | LeafType
  | { readonly kind: 'list'; readonly item: ColumnType }
  | { readonly kind: 'map'; readonly key: ColumnType; readonly value: ColumnType }
  | { readonly kind: 'struct' | 'variant'; readonly fields: readonly Field[] }
);

export interface Field {
  readonly name: string;
  readonly type: ColumnType;
}

/** Arrow reads no wider decimal. */
const MOST_PRECISION = 76;
const DIGITS = { MILLIS: 3, MICROS: 6, NANOS: 9 } as const;
const SUFFIXES: Partial<Record<number, string>> = { 3: '_ms', 6: '_us', 9: '_ns' };

/** Either of a type's two annotations may stand alone. */
export const markOf = ({ converted_type, logical_type }: Element): string | undefined =>
  converted_type ?? logical_type?.type;

export function leafType(element: Element): LeafType {
  const { type, logical_type: logical } = element;
  const mark = markOf(element) ?? '';
  if (mark === 'DECIMAL') {
    const { precision = 38, scale = 0 } = logical?.type === 'DECIMAL' ? logical : element;
    return { element, kind: 'decimal', precision, scale };
  }
  if (type === 'INT96') return { element, kind: 'timestamp', digits: 9 };
  if (mark.startsWith('TIME')) {
    const { unit = mark.endsWith('MILLIS') ? 'MILLIS' : 'MICROS', isAdjustedToUTC = true } =
      logical && 'unit' in logical ? logical : {};
    const stamp = isAdjustedToUTC ? 'instant' : 'timestamp';
    return { element, kind: mark.startsWith('TIMESTAMP') ? stamp : 'time', digits: DIGITS[unit] };
  }
  const kind = KINDS[mark];
  if (kind) return { element, kind };
  if (mark === 'FLOAT16') return { element, kind: 'float', bits: 16 };
  if (type === 'FLOAT') return { element, kind: 'float', bits: 32 };
  if (type === 'DOUBLE') return { element, kind: 'float', bits: 64 };
  if (type === 'BOOLEAN') return { element, kind: 'boolean' };
  if (type !== 'INT32' && type !== 'INT64') return { element, kind: 'bytes' };
  const own = logical?.type === 'INTEGER' ? logical : undefined;
  const width = own?.bitWidth ?? Number(mark.split('_')[1]);
  const bits = type === 'INT64' ? 64 : width === 8 || width === 16 ? width : 32;
  return { element, kind: 'integer', bits, isUnsigned: own ? !own.isSigned : mark[0] === 'U' };
}

type PlainKind = 'text' | 'json' | 'uuid' | 'date' | 'interval' | 'geometry' | 'null';

const KINDS: Partial<Record<string, PlainKind>> = {
  ...{ UTF8: 'text', STRING: 'text', ENUM: 'text', JSON: 'json', UUID: 'uuid', DATE: 'date' },
  ...{ INTERVAL: 'interval', GEOMETRY: 'geometry', GEOGRAPHY: 'geometry', NULL: 'null' },
};

/** The same for two types that hold the same values. */
export function nameOf(type: ColumnType): string {
  switch (type.kind) {
    case 'text':
      return 'string';
    case 'integer':
      return `${type.isUnsigned ? 'u' : ''}int${type.bits}`;
    case 'float':
      return { 16: 'float16', 32: 'float', 64: 'double' }[type.bits];
    case 'decimal':
      return `decimal(${type.precision},${type.scale})`;
    case 'time':
    case 'timestamp':
    case 'instant':
      return timeName(type);
    case 'list':
      return `list<${nameOf(type.item)}>`;
    case 'map':
      return `map<${nameOf(type.key)},${nameOf(type.value)}>`;
    case 'struct':
      return `struct<${type.fields.map(({ name, type }) => `${name}:${nameOf(type)}`).join()}>`;
    default:
      return type.kind;
  }
}

const TIME_NAMES = { time: 'time', timestamp: 'local_timestamp', instant: 'timestamp' };

const timeName = ({ kind, digits }: Extract<ValueType, { digits: number }>): string =>
  TIME_NAMES[kind] + (SUFFIXES[digits] ?? (digits > 6 ? '_ns' : digits > 3 ? '_us' : '_ms'));

const marked = (type: Element['type'], older?: string, logical_type?: LogicalType): Element => ({
  type,
  converted_type: older as Element['converted_type'],
  logical_type,
});

function* namedElements(): Generator<[string, Element]> {
  yield ['string', marked('BYTE_ARRAY', 'UTF8')];
  yield ['boolean', marked('BOOLEAN')];
  for (const bits of [8, 16, 32, 64]) {
    const type = bits === 64 ? 'INT64' : 'INT32';
    yield [`int${bits}`, marked(type, bits < 32 ? `INT_${bits}` : undefined)];
    yield [`uint${bits}`, marked(type, `UINT_${bits}`)];
  }
  yield ['float', marked('FLOAT')];
  yield ['double', marked('DOUBLE')];
  yield ['date', marked('INT32', 'DATE')];
  for (const [kind, name] of Object.entries(TIME_NAMES)) {
    const [type, isAdjustedToUTC] = [
      kind === 'time' ? 'TIME' : 'TIMESTAMP',
      kind === 'instant',
    ] as const;
    for (const unit of ['MILLIS', 'MICROS', 'NANOS'] as const) {
      const element = marked(
        type === 'TIME' && unit === 'MILLIS' ? 'INT32' : 'INT64',
        isAdjustedToUTC && unit !== 'NANOS' ? `${type}_${unit}` : undefined,
        { type, isAdjustedToUTC, unit },
      );
      yield [`${name}${SUFFIXES[DIGITS[unit]]}`, element];
      if (unit === (isAdjustedToUTC ? 'MILLIS' : 'MICROS')) yield [name, element];
    }
  }
  yield [
    'uuid',
    { ...marked('FIXED_LEN_BYTE_ARRAY', undefined, { type: 'UUID' }), type_length: 16 },
  ];
  yield ['bytes', marked('BYTE_ARRAY')];
  yield ['json', marked('BYTE_ARRAY', 'JSON')];
}

const NAMED = new Map([...namedElements()].map(([name, element]) => [name, leafType(element)]));

export const NULL_TYPE = leafType(marked('INT32', undefined, { type: 'NULL' }));

export const TYPE_PATTERN = new RegExp(
  `^(list<)*(${[...NAMED.keys()].join('|')}|decimal\\(\\d+, ?\\d+\\))>*$`,
);

export function decimalElement(precision: number, scale: number): Element {
  const type = precision <= 9 ? 'INT32' : precision <= 18 ? 'INT64' : 'FIXED_LEN_BYTE_ARRAY';
  const type_length = precision > 18 ? Math.ceil((precision * Math.log2(10) + 1) / 8) : undefined;
  const logical = { type: 'DECIMAL', precision, scale } as const;
  return { ...marked(type, 'DECIMAL', logical), type_length, precision, scale };
}

export function typeNamed(name: string): ColumnType | undefined {
  if (name.startsWith('list<') && name.endsWith('>')) {
    const item = typeNamed(name.slice(5, -1));
    return item && { kind: 'list', item };
  }
  const [, precision = 0, scale = 0] = /^decimal\((\d+), ?(\d+)\)$/.exec(name)?.map(Number) ?? [];
  const isDecimal = precision > 0 && precision <= MOST_PRECISION && scale <= precision;
  return isDecimal ? leafType(decimalElement(precision, scale)) : NAMED.get(name);
}

/** Whether every value of the type can be written as it was read. */
export function isWritable(type: ColumnType): boolean {
  if (type.kind === 'list') return isWritable(type.item);
  if (type.kind === 'map') return isWritable(type.key) && isWritable(type.value);
  if (type.kind === 'struct') return type.fields.every((field) => isWritable(field.type));
  return type.kind !== 'variant' && type.kind !== 'geometry';
}

/** What a declared type stands for in a file, so that a copy keeps what only Parquet has. */
const originals = new WeakMap<ValueType, ColumnType>();

export function toValueType(type: ColumnType): ValueType {
  const shared = sharedType(type);
  if (isWritable(type)) originals.set(shared, { ...type, isRequired: false });
  return shared;
}

function sharedType(type: ColumnType): ValueType {
  switch (type.kind) {
    case 'integer':
      return { kind: 'integer', bits: type.bits, ...(type.isUnsigned && { isUnsigned: true }) };
    case 'float':
      return { kind: 'float', bits: type.bits === 64 ? 64 : 32 };
    case 'decimal':
      return { kind: 'decimal', precision: type.precision, scale: type.scale };
    case 'time':
    case 'timestamp':
    case 'instant':
      return { kind: type.kind, digits: type.digits };
    case 'list':
      return { kind: 'list', element: sharedType(type.item) };
    case 'interval':
    case 'null':
      return { kind: 'text' };
    case 'map':
    case 'struct':
    case 'variant':
    case 'geometry':
      return { kind: 'json' };
    default:
      return { kind: type.kind };
  }
}

export function fromValueType(type: ValueType): ColumnType {
  const original = originals.get(type);
  if (original) return original;
  if (type.kind === 'list') return { kind: 'list', item: fromValueType(type.element) };
  // Only text holds a decimal with any number of digits.
  if (type.kind !== 'decimal') return typeNamed(nameOf({ ...type, element: {} })) as ColumnType;
  return (typeNamed(`decimal(${type.precision},${type.scale ?? 0})`) ??
    typeNamed('string')) as ColumnType;
}
