import zlib from 'node:zlib';
import { decompressZstd } from 'hyparquet-compressors';
import { SluiceError } from '../../../base/errors.js';
import { zstdMemoryOf } from '../../../io/codecs/parquet/zstandard.js';
import type { Kafka } from '../link.js';
import type { Compression } from '../options.js';

/** In the order of their numbers in a batch's attributes. */
export const CODECS: readonly Compression[] = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];

/** Java's clients put Snappy blocks in a stream that begins so, which the client cannot read. */
const SNAPPY_STREAM = Buffer.from('\x82SNAPPY\0', 'latin1');
const SNAPPY_HEAD = 16;

export const canWriteZstd = 'zstdCompressSync' in zlib;

export function compress(kafka: Kafka, codec: Compression, bytes: Buffer): Buffer {
  return kafka.compressionsAlgorithms[codec].compressSync(bytes);
}

/** Only gzip and Zstandard can make so much of a batch that a broker takes. */
const MOST_BYTES = 256 * 2 ** 20;
/** Snappy makes at most 64 bytes of three. */
const SNAPPY_GAIN = 22;

export function decompress(kafka: Kafka, codec: Compression, bytes: Buffer): Buffer {
  try {
    if (codec === 'gzip') return zlib.gunzipSync(bytes, { maxOutputLength: MOST_BYTES });
    if (codec === 'zstd') return unzstd(bytes);
    if (codec === 'snappy') return unsnappy(kafka, bytes);
    return kafka.compressionsAlgorithms[codec].decompressSync(bytes);
  } catch (cause) {
    const problem = `a batch is damaged, or holds over 256 MiB: its ${codec} cannot be unpacked.`;
    throw new SluiceError(problem, { cause });
  }
}

function unzstd(bytes: Buffer): Buffer {
  const native = (zlib as { zstdDecompressSync?: typeof zlib.gunzipSync }).zstdDecompressSync;
  if (native) return native(bytes, { maxOutputLength: MOST_BYTES });
  if (zstdMemoryOf(bytes) > MOST_BYTES) throw new RangeError('It would take too much memory.');
  const { buffer, byteOffset, length } = decompressZstd(bytes);
  return Buffer.from(buffer, byteOffset, length);
}

function unsnappy(kafka: Kafka, bytes: Buffer): Buffer {
  const unpack = (block: Buffer): Buffer => {
    // The decoder first takes as much memory as the block asks for, and never gives it back.
    if (sizeOfBlock(block) > SNAPPY_GAIN * block.length)
      throw new RangeError('A block is too short for its size.');
    return kafka.compressionsAlgorithms.snappy.decompressSync(block);
  };
  if (!SNAPPY_STREAM.equals(bytes.subarray(0, SNAPPY_STREAM.length))) return unpack(bytes);
  const blocks: Buffer[] = [];
  for (let at = SNAPPY_HEAD; at < bytes.length;) {
    const end = at + 4 + bytes.readUInt32BE(at);
    blocks.push(unpack(bytes.subarray(at + 4, end)));
    at = end;
  }
  return Buffer.concat(blocks);
}

/** What a Snappy block says that it holds: seven bits a byte. */
function sizeOfBlock(block: Buffer): number {
  const width = block.findIndex((byte) => byte < 128) + 1;
  return block.subarray(0, width).reduceRight((size, byte) => 128 * size + (byte & 127), 0);
}
