import { describe, digits } from '../../../base/options.js';
import { WorkflowError } from './errors.js';
import type { Json } from './json.js';

/** Of arrays and objects within each other. */
const MOST_PAYLOAD_DEPTH = 200;

interface Payload {
  readonly json: Json;
  readonly text: string;
  /** Of `text`, in UTF-8. */
  readonly bytes: number;
}

/**
 * A copy of `value` as JSON, which later changes to `value` do not reach. A `Date` becomes text, and
 * `undefined` is left out of an object and is `null` elsewhere. Whatever else JSON would change is
 * refused, with `what` as the subject of the sentence.
 */
export function toPayload(value: unknown, what: string, maxBytes: number): Payload {
  const holders: object[] = [];
  const path: (string | number)[] = [];
  let leastBytes = 0;

  // Counting on the way stops a value whose shared parts would be written out without end.
  function spend(bytes: number): void {
    leastBytes += bytes;
    if (leastBytes > maxBytes) throw tooLarge(what, maxBytes);
  }

  function refuse(found: string, cure = ''): never {
    const place = path.length === 0 ? `is ${found}` : `has ${found} at ${describe(path.join('.'))}`;
    throw new WorkflowError('invalid', `${what} ${place}, which JSON cannot hold.${cure}`);
  }

  function copy(item: unknown): Json {
    spend(typeof item === 'string' ? item.length + 2 : 1);
    if (item === null || item === undefined) return null;
    if (typeof item === 'string' || typeof item === 'boolean') return item;
    // Adding 0 turns -0 into the 0 that its text gives back.
    if (typeof item === 'number') return Number.isFinite(item) ? item + 0 : refuse(String(item));
    if (typeof item !== 'object') return refuse(`a ${typeof item}`);
    if (item instanceof Date) {
      return Number.isNaN(item.getTime()) ? refuse('an invalid Date') : item.toISOString();
    }
    if (holders.includes(item)) return refuse('a circular reference');
    if (holders.push(item) > MOST_PAYLOAD_DEPTH) {
      throw new WorkflowError('too-large', `${what} is nested over ${MOST_PAYLOAD_DEPTH} deep.`);
    }
    const copied = Array.isArray(item) ? Array.from(item, copyAt) : copyObject(item);
    holders.pop();
    return copied;
  }

  function copyAt(item: unknown, key: string | number): Json {
    path.push(key);
    const copied = copy(item);
    path.pop();
    return copied;
  }

  function copyObject(object: object): Json {
    if (!isPlain(object)) {
      refuse(`an instance of ${classOf(object)}`, ' Convert it to text or to a plain object.');
    }
    const entries: [string, Json][] = [];
    for (const [key, item] of Object.entries(object)) {
      if (item === undefined) continue;
      spend(key.length + 3);
      entries.push([key, copyAt(item, key)]);
    }
    return Object.fromEntries(entries);
  }

  const json = copy(value);
  const text = JSON.stringify(json);
  const bytes = Buffer.byteLength(text);
  if (bytes > maxBytes) throw tooLarge(what, maxBytes);
  return { json, text, bytes };
}

/** Also when it was made in another realm, as under Jest. */
function isPlain(object: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(object);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

const classOf = (object: { constructor?: { name?: string } }): string =>
  object.constructor?.name || 'a class';

const tooLarge = (what: string, maxBytes: number): WorkflowError =>
  new WorkflowError('too-large', `${what} is over the limit of ${digits(maxBytes)} bytes as JSON.`);
