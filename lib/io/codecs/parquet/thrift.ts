import type { DataReader } from 'hyparquet';
import { readVarInt } from './hyparquet-internals.js';
import { demand, isWithin } from './problem.js';

const TYPES = {
  true: 1,
  false: 2,
  byte: 3,
  i16: 4,
  i64: 6,
  double: 7,
  binary: 8,
  list: 9,
  struct: 12,
};
const DEEPEST = 32;
const BROKEN = 'a header is damaged';

export const readerOf = ({ buffer, byteOffset, length }: Uint8Array): DataReader => ({
  view: new DataView(buffer, byteOffset, length),
  offset: 0,
});

/**
 * Throws unless a whole struct in Thrift's compact form stands at the reader, which is not moved.
 * hyparquet makes room for a list by its declared length, before it has seen the items.
 */
export function checkStruct(reader: DataReader): void {
  skip({ ...reader }, TYPES.struct, 0);
}

const nextByte = (reader: DataReader): number => reader.view.getUint8(reader.offset++);

function nextLength(reader: DataReader): number {
  const length = readVarInt(reader);
  demand(isWithin(length, reader.view.byteLength - reader.offset), BROKEN);
  return length;
}

function skip(reader: DataReader, type: number, depth: number): void {
  demand(depth <= DEEPEST, BROKEN);
  if (type === TYPES.struct) {
    for (let field = nextByte(reader); (field & 15) !== 0; field = nextByte(reader)) {
      if (field >> 4 === 0) readVarInt(reader);
      // A boolean field has its value in its type.
      if ((field & 15) > TYPES.false) skip(reader, field & 15, depth + 1);
    }
  } else if (type === TYPES.list) {
    const head = nextByte(reader);
    const length = head >> 4 === 15 ? nextLength(reader) : head >> 4;
    for (let item = 0; item < length; item++) skip(reader, head & 15, depth + 1);
  } else if (type === TYPES.binary) {
    const length = nextLength(reader);
    reader.offset += length;
  } else if (type >= TYPES.i16 && type <= TYPES.i64) {
    readVarInt(reader);
  } else {
    demand(type >= TYPES.true && type <= TYPES.double, BROKEN);
    reader.offset += type === TYPES.double ? 8 : 1;
  }
}
