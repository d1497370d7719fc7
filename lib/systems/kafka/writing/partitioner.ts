const SEED = 0x9747b28c;
const MIX = 0x5bd1e995;

/** The partition that Java's producer picks, by MurmurHash2. The client's default picks another. */
export function partitionOfKey(key: Uint8Array, count: number): number {
  const wholeWords = key.length & ~3;
  let hash = SEED ^ key.length;
  for (let at = 0; at < wholeWords; at += 4) {
    const word = Math.imul(wordAt(key, at, at + 4), MIX);
    hash = Math.imul(hash, MIX) ^ Math.imul(word ^ (word >>> 24), MIX);
  }
  if (wholeWords < key.length) hash = Math.imul(hash ^ wordAt(key, wholeWords, key.length), MIX);
  hash = Math.imul(hash ^ (hash >>> 13), MIX);
  return ((hash ^ (hash >>> 15)) & 0x7fffffff) % count;
}

function wordAt(bytes: Uint8Array, start: number, end: number): number {
  let word = 0;
  for (let at = end - 1; at >= start; at--) word = (word << 8) | (bytes[at] as number);
  return word;
}
