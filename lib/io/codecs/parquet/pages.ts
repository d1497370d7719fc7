import { gzipSync } from 'node:zlib';
import type { CompressionCodec, DataReader, Encoding, PageHeader, ParquetType } from 'hyparquet';
import { decompress } from './compression.js';
import { parquetHeader, readRleBitPackedHybrid } from './hyparquet-internals.js';
import { demand, isWithin } from './problem.js';
import { checkDeltas, checkRuns, sizeOfPrefixed } from './runs.js';
import { checkStruct, readerOf } from './thrift.js';

/** What the footer says of one column's pages in one row group. */
export interface ColumnChunk {
  readonly type: ParquetType;
  readonly codec: CompressionCodec;
  readonly values: number;
  readonly maxRepetition: number;
  readonly maxDefinition: number;
  /** Told of bytes before they are made. It throws if there are too many. */
  readonly spend: (bytes: number) => void;
}

const BROKEN = 'a page header is damaged';
const FIXED = ['INT32', 'INT64', 'FLOAT', 'DOUBLE', 'FIXED_LEN_BYTE_ARRAY'];
const INDEXED = [...FIXED, 'INT96', 'BYTE_ARRAY'];

const TYPES_OF: Partial<Record<Encoding, readonly string[]>> = {
  PLAIN: [...INDEXED, 'BOOLEAN'],
  PLAIN_DICTIONARY: INDEXED,
  RLE_DICTIONARY: INDEXED,
  RLE: ['BOOLEAN'],
  DELTA_BINARY_PACKED: ['INT32', 'INT64'],
  DELTA_LENGTH_BYTE_ARRAY: ['BYTE_ARRAY'],
  DELTA_BYTE_ARRAY: ['BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'],
  BYTE_STREAM_SPLIT: FIXED,
  ALP: ['FLOAT', 'DOUBLE'],
};

const bitWidthOf = (level: number): number => 32 - Math.clz32(level);

/** From a gzip trailer, since `zlib.crc32` needs Node 20.15. */
function crc32(bytes: Uint8Array): number {
  const zipped = gzipSync(bytes, { level: 0 });
  return zipped.readInt32LE(zipped.length - 8);
}

/** Checks a chunk's pages against the format, so that hyparquet can safely decode them. */
export class CheckedPages {
  /** The pages, up to the last that holds a value. */
  readonly bytes: Uint8Array;
  readonly #chunk: ColumnChunk;
  readonly #decompressed = new Map<number, Uint8Array>();
  #valuesLeft: number;
  #hasDictionary = false;

  constructor(bytes: Uint8Array, chunk: ColumnChunk) {
    this.#chunk = chunk;
    this.#valuesLeft = chunk.values;
    const reader = readerOf(bytes);
    while (this.#valuesLeft > 0) {
      demand(reader.offset < bytes.length, 'it lacks values');
      checkStruct(reader);
      const header = parquetHeader(reader);
      demand(isWithin(header.compressed_page_size, bytes.length - reader.offset), BROKEN);
      this.#check(
        header,
        bytes.subarray(reader.offset, (reader.offset += header.compressed_page_size)),
      );
    }
    this.bytes = bytes.subarray(0, reader.offset);
  }

  /** Does the work once for each page, though the check and the decoder both ask. */
  readonly decompress = (bytes: Uint8Array, length: number): Uint8Array => {
    const page =
      this.#decompressed.get(bytes.byteOffset) ?? decompress(this.#chunk.codec, bytes, length);
    this.#decompressed.set(bytes.byteOffset, page);
    return page;
  };

  #check(header: PageHeader, stored: Uint8Array): void {
    const { type, crc, uncompressed_page_size: size } = header;
    demand(crc === undefined || crc === crc32(stored), 'a page does not match its checksum');
    demand(isWithin(size, Infinity), BROKEN);
    this.#chunk.spend(size);
    if (type === 'DATA_PAGE') this.#checkFirstVersion(header, this.decompress(stored, size));
    else if (type === 'DATA_PAGE_V2') this.#checkSecondVersion(header, stored);
    else {
      demand(isWithin(header.dictionary_page_header?.num_values, size), BROKEN);
      this.#hasDictionary = true;
    }
  }

  /** Levels and values are compressed together, and each list of levels follows its length. */
  #checkFirstVersion({ data_page_header: header }: PageHeader, page: Uint8Array): void {
    demand(header, BROKEN);
    const count = this.#take(header.num_values);
    const reader = readerOf(page);
    const levels = (most: number, encoding: Encoding): DataReader => {
      if (most === 0) return reader;
      demand(encoding === 'RLE', 'its levels are in an encoding that cannot be read');
      const runs = { ...reader, offset: reader.offset + 4 };
      checkRuns(runs, bitWidthOf(most), count);
      reader.offset = runs.offset + reader.view.getUint32(reader.offset, true);
      return runs;
    };
    levels(this.#chunk.maxRepetition, header.repetition_level_encoding);
    const definitions = levels(this.#chunk.maxDefinition, header.definition_level_encoding);
    this.#checkValues(reader, header.encoding, count, definitions);
  }

  /** The levels come first, uncompressed, and the header has their lengths. */
  #checkSecondVersion(page: PageHeader, stored: Uint8Array): void {
    const { data_page_header_v2: header, uncompressed_page_size: size } = page;
    const { maxRepetition, maxDefinition } = this.#chunk;
    demand(header, BROKEN);
    const count = this.#take(header.num_values);
    const { repetition_levels_byte_length: first, definition_levels_byte_length: second } = header;
    demand(isWithin(first, size) && isWithin(second, size - first), BROKEN);
    demand(isWithin(header.num_nulls, count) && (maxDefinition > 0 || second === 0), BROKEN);
    const definitions = { ...readerOf(stored), offset: first };
    if (maxRepetition > 0) checkRuns(readerOf(stored), bitWidthOf(maxRepetition), count);
    if (maxDefinition > 0) checkRuns(definitions, bitWidthOf(maxDefinition), count);
    const [rest, length] = [stored.subarray(first + second), size - first - second];
    const values = header.is_compressed && length > 0 ? this.decompress(rest, length) : rest;
    if (maxRepetition === 0 && maxDefinition <= 1) {
      demand(this.#countPresent(definitions, count) === count - header.num_nulls, BROKEN);
    }
    this.#checkValues(readerOf(values), header.encoding, count, definitions);
  }

  #take(count: number): number {
    demand(isWithin(count, this.#valuesLeft), 'it has more values than the footer gives');
    this.#valuesLeft -= count;
    return count;
  }

  #checkValues(reader: DataReader, encoding: Encoding, count: number, levels: DataReader): void {
    const { type, spend } = this.#chunk;
    demand(TYPES_OF[encoding]?.includes(type), 'its values are in an encoding that cannot be read');
    const { view, offset } = reader;
    if (encoding === 'RLE') checkRuns({ view, offset: offset + 4 }, 1, count);
    else if (encoding.endsWith('_DICTIONARY')) {
      demand(
        this.#hasDictionary || this.#countPresent(levels, count) === 0,
        'it lacks its dictionary',
      );
      checkRuns({ view, offset: offset + 1 }, view.getUint8(offset), count);
    } else if (encoding === 'DELTA_BYTE_ARRAY') {
      spend(sizeOfPrefixed(reader, this.#countPresent(levels, count)));
    } else if (encoding.startsWith('DELTA')) checkDeltas(reader, this.#countPresent(levels, count));
  }

  /** How many of `count` values are not null. */
  #countPresent(definitions: DataReader, count: number): number {
    const { maxDefinition } = this.#chunk;
    if (maxDefinition === 0) return count;
    const levels = new Uint8Array(count);
    readRleBitPackedHybrid({ ...definitions }, bitWidthOf(maxDefinition), levels, 0);
    return levels.reduce((sum, level) => sum + Number(level === maxDefinition), 0);
  }
}
