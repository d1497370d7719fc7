import { expect, it } from 'vitest';
import { decompress } from '../../../../../lib/io/codecs/parquet/compression.js';

const MAGIC = [0x28, 0xb5, 0x2f, 0xfd];
/** Frames that each hold `n` twice. */
const sized = (n) => [...MAGIC, 0x20, 2, 0x11, 0, 0, n, n];
const unsized = (n) => [...MAGIC, 0, 0, 0x11, 0, 0, n, n];
const inBlocks = (n) => [...MAGIC, 0x80, 0, 2, 0, 0, 0, 0x08, 0, 0, n, 0x0b, 0, 0, n];
const skippable = [0x53, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 9];
const read = (frames, length) => [...decompress('ZSTD', Uint8Array.from(frames.flat()), length)];

it('reads a page of several Zstandard frames', () => {
  const frames = [sized(1), skippable, inBlocks(2), unsized(3), skippable];
  expect(read(frames, 6)).toEqual([1, 1, 2, 2, 3, 3]);
});

it('reads a size of two bytes, which counts from 256', () => {
  const ones = [...MAGIC, 0x60, 0, 0, 0x03, 0x08, 0, 1];
  expect(read([ones, sized(2)], 258)).toEqual([...Array(256).fill(1), 2, 2]);
});

it.each([
  ['hold too little', [sized(1)], 'not of the size'],
  ['hold too much', [sized(1), sized(2), sized(3)], 'damaged'],
  ['are cut short', [sized(1), sized(2).slice(0, -1)], 'damaged'],
  ['follow one of unknown size', [unsized(1), sized(2)], 'does not give its size'],
])('refuses frames that %s', (_name, frames, cause) => {
  expect(() => read(frames, 4)).toThrow(cause);
});
