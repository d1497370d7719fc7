import zlib from 'node:zlib';
import { decompressZstd } from 'hyparquet-compressors';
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

export function decompress(kafka: Kafka, codec: Compression, bytes: Buffer): Buffer {
  const algorithm = kafka.compressionsAlgorithms[codec];
  if (codec === 'zstd' && !canWriteZstd) {
    const { buffer, byteOffset, length } = decompressZstd(bytes);
    return Buffer.from(buffer, byteOffset, length);
  }
  if (codec !== 'snappy' || !SNAPPY_STREAM.equals(bytes.subarray(0, SNAPPY_STREAM.length)))
    return algorithm.decompressSync(bytes);
  const blocks: Buffer[] = [];
  for (let at = SNAPPY_HEAD; at < bytes.length;) {
    const end = at + 4 + bytes.readUInt32BE(at);
    blocks.push(algorithm.decompressSync(bytes.subarray(at + 4, end)));
    at = end;
  }
  return Buffer.concat(blocks);
}
