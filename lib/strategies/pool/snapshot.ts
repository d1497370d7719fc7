import type { Key } from '../../base/key.js';
import { noteOf } from '../../base/note.js';
import { toBytes } from './cloning.js';

/** A result as it was when the step gave it: a primitive, a copy in an array, or its bytes. */
export type Snapshot = Key | readonly [copy: object] | Uint8Array;

/** Beyond so many values, a serializer of its own costs little beside the result's size. */
const MOST_COPIED = 128;

const isPrimitive = (value: unknown): value is Key =>
  value === null || !['object', 'function', 'symbol'].includes(typeof value);

/**
 * Taken at once, since the next call may change the object, and a result that cannot be cloned
 * must stop its key. It throws for those.
 */
export function snapshotOf(result: unknown): Snapshot {
  if (isPrimitive(result)) return result;
  const copy = copyOf(result, []);
  return copy ? [copy] : toBytes(result);
}

/** For a small tree of plain objects and arrays, this is many times faster than a serializer. */
function copyOf(value: unknown, seen: unknown[]): object | undefined {
  const prototype: unknown = Object.getPrototypeOf(value);
  const isArray = Array.isArray(value) && prototype === Array.prototype;
  if (isArray ? value.length > MOST_COPIED : prototype !== Object.prototype) return undefined;
  if (seen.includes(value) || noteOf(value as object)) return undefined;
  const copy = (isArray ? Object.assign([], value) : { ...(value as object) }) as Fields;
  if (isArray) copy.length = value.length;
  seen.push(value);
  for (const name of Object.keys(copy)) {
    const field = copy[name];
    if (seen.push(undefined) > MOST_COPIED) return undefined;
    if (!isPrimitive(field) && !(copy[name] = copyOf(field, seen))) return undefined;
  }
  return copy;
}

type Fields = Record<string, unknown>;
