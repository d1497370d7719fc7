// A value has two forms. The stored one is exact and cheap, and is what the writer's library takes:
// a time or a decimal is a count, JSON is text, and a map is a list of entries. The other is a record's.
import type { ParquetParsers, SchemaElement } from 'hyparquet';
import { DEFAULT_PARSERS } from './hyparquet-internals.js';
import { demand, isWithin, Problem } from './problem.js';
import { decimalElement, leafType, markOf, nameOf, typeNamed, type LeafType } from './types.js';

export type Convert = (value: unknown) => unknown;

const MOST_SCALE = 1000;

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export function textOf(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch (cause) {
    throw new Problem('it holds text that is not UTF-8', { cause });
  }
}

/** hyparquet's own would put U+FFFD for what is not UTF-8. Of the times, it sees only INT96. */
export const parsers: ParquetParsers = {
  ...DEFAULT_PARSERS,
  timestampFromNanoseconds: (nanos) => nanos,
  stringFromBytes: textOf,
};

/** Gives a leaf's type, and marks it so that hyparquet, and then `convert`, give the stored form. */
export function takeOverLeaf(
  element: SchemaElement,
  binaryAsText: boolean,
): { type: LeafType; convert?: Convert } {
  const isBinary = element.type === 'BYTE_ARRAY';
  if (isBinary && binaryAsText && !markOf(element)) element.converted_type = 'UTF8';
  const type = leafType({ ...element });
  // The writer's library would spoil the footer with an integer's newer mark.
  if (type.kind === 'integer') return { type: typeNamed(nameOf(type)) as LeafType };
  if (['uuid', 'float', 'geometry'].includes(type.kind)) return { type };
  const isText = isBinary && (type.kind === 'text' || type.kind === 'json');
  element.converted_type = isText ? 'UTF8' : undefined;
  element.logical_type = undefined;
  if (type.kind !== 'decimal') return { type };

  const { precision, scale } = type;
  demand(isWithin(scale, MOST_SCALE), `its scale is not from 0 to ${MOST_SCALE}`);
  // The writer's library needs the older mark, and would write a zero of any length as no bytes.
  const { type: physical, type_length } = isBinary ? decimalElement(precision, scale) : element;
  const written = { ...decimalElement(precision, scale), type: physical, type_length };
  return { type: { ...type, element: written }, convert: integerOf };
}

/** Bytes have the most significant first. */
export function integerOf(stored: unknown): bigint {
  if (!(stored instanceof Uint8Array)) return BigInt(stored as number | bigint);
  return BigInt.asIntN(8 * stored.length, BigInt(`0x0${Buffer.from(stored).toString('hex')}`));
}
