import { OptionError } from './errors.js';
import { describe } from './options.js';

/** Keys are equal as in a `Map`: 1 and '1' differ, and all records without a key share one. */
export type Key = string | number | bigint | boolean | null | undefined;

/** Refuses an object, since two equal ones would be two keys and lose their order unnoticed. */
export function keyFrom(owner: string, key: unknown): Key {
  const kind = typeof key;
  if (key === null || (kind !== 'object' && kind !== 'function')) return key as Key;
  throw new OptionError(`${owner}: a key must be a string or a number, but got ${describe(key)}.`);
}

/** Which of `count` places a key belongs to. The same in every process and every release. */
export function placeOf(key: Key, count: number): number {
  const text = String(key);
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  // FNV-1a leaves its low bits poorly mixed, and those are the ones that the remainder uses.
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return ((hash ^ (hash >>> 13)) >>> 0) % count;
}
