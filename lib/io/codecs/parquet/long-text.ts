// Another program may put any amount of text in one row group, and bytes lie outside the heap.
import type { ParquetParsers } from 'hyparquet';
import { parsers, textOf } from './leaves.js';

/** Shorter text takes less of the heap than what would stand for it. */
const SHORTEST = 256;

class LongText {
  constructor(readonly bytes: Uint8Array) {}

  get length(): number {
    return this.bytes.length;
  }
}

/** These leave long text for `withText`. */
export const lazyParsers: ParquetParsers = {
  ...parsers,
  stringFromBytes: (bytes) => (bytes.length < SHORTEST ? textOf(bytes) : new LongText(bytes)),
};

/** A copy of a stored value, in which all text is decoded. */
export function withText(stored: unknown): unknown {
  if (typeof stored !== 'object' || stored === null || stored instanceof Uint8Array) return stored;
  if (stored instanceof LongText) return textOf(stored.bytes);
  if (Array.isArray(stored)) return stored.map(withText);
  return Object.fromEntries(Object.entries(stored).map(([name, part]) => [name, withText(part)]));
}

export function sizeOf(stored: unknown): number {
  if (typeof stored === 'string') return stored.length;
  if (typeof stored !== 'object' || stored === null) return 8;
  if (stored instanceof Uint8Array || stored instanceof LongText) return stored.length;
  return Object.values(stored).reduce((sum: number, part) => sum + sizeOf(part), 8);
}
