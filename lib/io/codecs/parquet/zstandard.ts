import { decompressZstd } from 'hyparquet-compressors';
import { demand } from './problem.js';

const MAGIC = 0xfd2fb528;
/** Without its last four bits, which are free. */
const SKIPPABLE_MAGIC = 0x184d2a5;
const [REPEATED_BYTE, COMPRESSED] = [1, 2];
const LONGEST_BLOCK = 128 * 1024;
const DAMAGED = 'a page is damaged';

interface ZstdFrame {
  readonly bytes: Uint8Array;
  /** What it holds, if its header says so. */
  readonly size: number | undefined;
  /** The most that its header or its blocks can ask for. */
  readonly memory: number;
}

/** Makes `length` bytes at most. Given room to fill, the library would put every frame at its start. */
export function unzstd(bytes: Uint8Array, length: number): Uint8Array {
  const page = new Uint8Array(length);
  let filled = 0;
  let isOpenEnded = false;
  for (const frame of framesOf(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length))) {
    demand(!isOpenEnded, 'a page has several Zstandard frames, and one does not give its size');
    isOpenEnded = frame.size === undefined;
    const { size = length - filled } = frame;
    demand(size <= length - filled, DAMAGED);
    decompressZstd(frame.bytes, page.subarray(filled, (filled += size)));
  }
  return page.subarray(0, filled);
}

/** For data of unknown length: how large a buffer the library may make for it. */
export const zstdMemoryOf = (bytes: Buffer): number =>
  [...framesOf(bytes)].reduce((sum, { memory }) => sum + memory, 0);

/** As RFC 8878 lays them out. */
function* framesOf(bytes: Buffer): Generator<ZstdFrame> {
  let at = 0;
  const take = (count: number): number => {
    demand((at += count) <= bytes.length, DAMAGED);
    return at - count;
  };
  const integer = (width: number): number =>
    bytes.subarray(take(width), at).reduceRight((sum, byte) => 256 * sum + byte, 0);

  while (at < bytes.length) {
    const start = at;
    const magic = integer(4);
    if (magic >>> 4 === SKIPPABLE_MAGIC) {
      take(integer(4));
      continue;
    }
    demand(magic === MAGIC, DAMAGED);
    const flags = integer(1);
    const [hasWindow, hasChecksum] = [!(flags & 0x20), Boolean(flags & 4)];
    const dictionaryWidth = (1 << (flags & 3)) >> 1;
    const window = hasWindow ? 2 ** (10 + (integer(1) >> 3)) : 0;
    take(dictionaryWidth);
    const sizeWidth = flags >> 6 ? 1 << (flags >> 6) : Number(!hasWindow);
    const size = sizeWidth ? integer(sizeWidth) + (sizeWidth === 2 ? 256 : 0) : undefined;
    let most = 0;
    for (let isLast = false; !isLast;) {
      const block = integer(3);
      isLast = Boolean(block & 1);
      const kind = (block >> 1) & 3;
      most += kind === COMPRESSED ? LONGEST_BLOCK : block >> 3;
      take(kind === REPEATED_BYTE ? 1 : block >> 3);
    }
    if (hasChecksum) take(4);
    const frame = new Uint8Array(bytes.buffer, bytes.byteOffset + start, at - start);
    yield { bytes: frame, size, memory: Math.max(window, size ?? 0, most) };
  }
}
