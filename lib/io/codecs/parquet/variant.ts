// Variants, as the format lays them out. hyparquet would round their decimals and cut their times.
import { DEEPEST_NESTING, parseJson } from '../../json/parse-json.js';
import { integerOf, parsers, textOf } from './leaves.js';
import { decimalText } from './numbers.js';
import { demand } from './problem.js';
import { timeReader } from './times.js';
import type { ColumnType } from './types.js';

type Fields = Record<string, unknown>;

const DAMAGED = 'a variant is damaged';

const bufferOf = ({ buffer, byteOffset, length }: Uint8Array): Buffer =>
  Buffer.from(buffer, byteOffset, length);

function part(bytes: Buffer, start: number, end: number): Buffer {
  demand(start <= end && end <= bytes.length, DAMAGED);
  return bytes.subarray(start, end);
}

const sized = (bytes: Buffer): Buffer => part(bytes, 4, 4 + bytes.readUInt32LE());

const decimal = (width: number) => (bytes: Buffer) => {
  const count = integerOf(part(bytes, 1, 1 + width).toReversed());
  return parseJson(decimalText(count, bytes.readUInt8()));
};

function time(...type: Parameters<typeof timeReader>): (bytes: Buffer) => unknown {
  const read = timeReader(...type);
  return (bytes) => read(type[0] === 'date' ? bytes.readInt32LE() : bytes.readBigInt64LE());
}

/** By their ids. */
const PRIMITIVES: readonly ((bytes: Buffer) => unknown)[] = [
  ...[null, true, false].map((value) => () => value),
  ...[1, 2, 4].map((width) => (bytes: Buffer) => bytes.readIntLE(0, width)),
  (bytes) => bytes.readBigInt64LE(),
  (bytes) => bytes.readDoubleLE(),
  ...[4, 8, 16].map(decimal),
  ...[time('date', 0), time('instant', 6), time('timestamp', 6)],
  (bytes) => bytes.readFloatLE(),
  (bytes) => new Uint8Array(sized(bytes)),
  (bytes) => textOf(sized(bytes)),
  ...[time('time', 6), time('instant', 9), time('timestamp', 9)],
  (bytes): unknown => parsers.uuidFromBytes(part(bytes, 0, 16)),
];

function nameIn(metadata: Buffer, id: number): string {
  const width = (metadata.readUInt8() >> 6) + 1;
  const number = (at: number): number => metadata.readUIntLE(1 + at * width, width);
  demand((metadata.readUInt8() & 15) === 1 && id < number(0), DAMAGED);
  const start = 1 + (number(0) + 2) * width;
  return textOf(part(metadata, start + number(id + 1), start + number(id + 2)));
}

function decode(whole: Buffer, metadata: Buffer): unknown {
  // Damaged offsets could name one value again and again.
  let valuesLeft = whole.length;
  function valueIn(bytes: Buffer, depth: number): unknown {
    demand(valuesLeft-- > 0 && depth <= DEEPEST_NESTING, DAMAGED);
    const [basic, header] = [bytes.readUInt8() & 3, bytes.readUInt8() >> 2];
    if (basic === 1) return textOf(part(bytes, 1, 1 + header));
    if (basic === 0) {
      demand(PRIMITIVES[header], DAMAGED);
      return PRIMITIVES[header](bytes.subarray(1));
    }
    const isObject = basic === 2;
    const countWidth = header & (isObject ? 16 : 4) ? 4 : 1;
    const [width, idWidth] = [(header & 3) + 1, isObject ? ((header >> 2) & 3) + 1 : 0];
    const count = bytes.readUIntLE(1, countWidth);
    const offsets = 1 + countWidth + count * idWidth;
    const values = part(bytes, offsets + (count + 1) * width, bytes.length);
    const items = Array.from({ length: count }, (_, at) =>
      valueIn(values.subarray(bytes.readUIntLE(offsets + at * width, width)), depth + 1),
    );
    if (!isObject) return items;
    const idAt = (at: number): number => bytes.readUIntLE(1 + countWidth + at * idWidth, idWidth);
    return Object.fromEntries(items.map((item, at) => [nameIn(metadata, idAt(at)), item]));
  }
  return valueIn(whole, 0);
}

/** Joins what is encoded in `value` with what has columns of its own. A missing field has neither. */
function joined(group: unknown, type: ColumnType, metadata: Buffer): unknown {
  const { value, typed_value: typed = null } = (group ?? {}) as Fields;
  const rest = value ? decode(bufferOf(value as Uint8Array), metadata) : undefined;
  const fields = 'fields' in type ? type.fields : [];
  const shape = fields.find(({ name }) => name === 'typed_value')?.type;
  if (typed === null || !shape) return rest;
  if (shape.kind === 'decimal') return parseJson(typed as string);
  if (shape.kind === 'list') {
    return (typed as unknown[]).map((item) => joined(item, shape.item, metadata) ?? null);
  }
  if (shape.kind !== 'struct') return typed;
  const entries = shape.fields
    .map(({ name, type }) => [name, joined((typed as Fields)[name], type, metadata)] as const)
    .filter(([, field]) => field !== undefined);
  return { ...(rest as Fields | undefined), ...Object.fromEntries(entries) };
}

export const variantOf = (parts: Fields, type: ColumnType): unknown =>
  joined(parts, type, bufferOf(parts.metadata as Uint8Array)) ?? null;
