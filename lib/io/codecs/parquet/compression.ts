import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import type { CompressionCodec, Compressors } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { readVarInt } from './hyparquet-internals.js';
import { demand } from './problem.js';
import { readerOf } from './thrift.js';
import { unzstd } from './zstandard.js';

const WRONG_SIZE = 'a page is not of the size that its header gives';

/** None makes more than `length` bytes, whatever the data asks for. */
const CODECS: Compressors = {
  ...compressors,
  UNCOMPRESSED: (bytes) => bytes,
  GZIP: (bytes, length) => gunzipSync(bytes, { maxOutputLength: length }),
  BROTLI: (bytes, length) => brotliDecompressSync(bytes, { maxOutputLength: length }),
  ZSTD: unzstd,
  SNAPPY(bytes, length) {
    // The library would fill a short page with what is left of an earlier one.
    demand(readVarInt(readerOf(bytes)) === length, WRONG_SIZE);
    return compressors.SNAPPY?.(bytes, length) as Uint8Array;
  },
};

export function decompress(codec: CompressionCodec, bytes: Uint8Array, length: number): Uint8Array {
  const run = CODECS[codec];
  demand(run, 'its codec is none of Snappy, gzip, Zstandard, Brotli and LZ4');
  // The LZ4 decoder refuses an empty page, such as the dictionary of a column of nulls.
  if (length === 0) return new Uint8Array();
  const page = run(bytes, length);
  demand(page.length === length, WRONG_SIZE);
  // A plain view, since the bytes of a binary column are given out as parts of it.
  return new Uint8Array(page.buffer, page.byteOffset, length);
}
