// hyparquet believes the counts inside a page, and a damaged one makes it loop or fill the heap.
import type { DataReader } from 'hyparquet';
import { deltaBinaryUnpack, readVarInt } from './hyparquet-internals.js';
import { demand, isWithin } from './problem.js';

const BROKEN = 'a page is damaged';

/** Writers pad their last run. */
const MOST_PADDING = 65_536;

/** Checks the runs of repeated or bit-packed values at the reader, which is not moved. */
export function checkRuns({ view, offset }: DataReader, bitWidth: number, count: number): void {
  demand(bitWidth <= 32, BROKEN);
  const reader = { view, offset };
  for (let seen = 0; seen < count && reader.offset < view.byteLength;) {
    const header = readVarInt(reader);
    const [isPacked, size] = [header & 1, header >>> 1];
    seen += isPacked ? 8 * size : size;
    demand(seen <= count + MOST_PADDING, BROKEN);
    // hyparquet takes a byte even for a packed run that has none.
    reader.offset += isPacked ? Math.max(size * bitWidth, 1) : Math.ceil(bitWidth / 8);
  }
}

/** Checks the head of delta-coded integers at the reader, which is not moved. */
export function checkDeltas({ view, offset }: DataReader, count: number): void {
  const reader = { view, offset };
  const [blockSize, parts, declared] = [readVarInt(reader), readVarInt(reader), readVarInt(reader)];
  const isSound = blockSize > 0 && parts > 0 && blockSize % parts === 0 && declared >= count;
  demand(count <= 1 || (isSound && isWithin(parts, view.byteLength)), BROKEN);
}

/** The bytes that values take once each has the start that it shares with the one before. */
export function sizeOfPrefixed({ view, offset }: DataReader, count: number): number {
  const reader = { view, offset };
  const [prefixes, suffixes] = [new Int32Array(count), new Int32Array(count)];
  for (const lengths of [prefixes, suffixes]) {
    checkDeltas(reader, count);
    deltaBinaryUnpack(reader, count, lengths);
  }
  let [total, previous, bytesLeft] = [0, 0, view.byteLength - reader.offset];
  for (const [index, prefix] of prefixes.entries()) {
    const suffix = suffixes[index];
    demand(isWithin(prefix, previous) && isWithin(suffix, bytesLeft), BROKEN);
    bytesLeft -= suffix;
    total += previous = prefix + suffix;
  }
  return total;
}
