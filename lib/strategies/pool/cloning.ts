// `v8.serialize` keeps a Buffer a Buffer, as `postMessage` does not. What it drops of a value that
// a source has read is sent beside it, in a list that points to the same objects.
import { types } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { ExactNumber } from '../../base/exact-number.js';
import { noteOf, withNote, type Note } from '../../base/note.js';

type Extra =
  | { readonly of: object; readonly note: Note }
  | { readonly of: object; readonly digits: string }
  | { readonly of: object; readonly symbol: string; readonly mark: unknown };

/** The symbols by which this package marks records. */
const OURS = 'rx-sluice.';

export const toBytes = (value: unknown): Uint8Array => serialize([value, extrasIn(value)]);

export function fromBytes(bytes: Uint8Array): unknown {
  const [value, extras] = deserialize(bytes) as [unknown, Extra[]];
  for (const extra of extras) {
    if ('note' in extra) withNote(extra.of, extra.note);
    else if ('mark' in extra) Reflect.set(extra.of, Symbol.for(extra.symbol), extra.mark);
    else {
      Object.setPrototypeOf(extra.of, ExactNumber.prototype);
      Object.assign(extra.of, { digits: extra.digits });
    }
  }
  return value;
}

function extrasIn(value: unknown): Extra[] {
  const extras: Extra[] = [];
  const found = new Set<object>([[value]]);
  for (const of of found) {
    const note = noteOf(of);
    if (note) extras.push({ of, note });
    if (of instanceof ExactNumber) extras.push({ of, digits: of.digits });
    else checkHasFields(of);
    for (const key of Object.getOwnPropertySymbols(of)) {
      const symbol = Symbol.keyFor(key);
      if (symbol?.startsWith(OURS)) extras.push({ of, symbol, mark: Reflect.get(of, key) });
    }
    for (const part of partsOf(of)) if (typeof part === 'object' && part !== null) found.add(part);
  }
  return extras;
}

const CLONED_WHOLE = [
  Array.isArray,
  types.isDate,
  types.isArrayBufferView,
  types.isMap,
  types.isSet,
  types.isAnyArrayBuffer,
  types.isRegExp,
  types.isNativeError,
  types.isBoxedPrimitive,
];

/** An instance that keeps all its data private, as a `URL` does, would arrive as `{}`. */
function checkHasFields(value: object): void {
  const prototype = Object.getPrototypeOf(value) as object | null;
  // The `Object.prototype` of any realm, or the empty one that some parsers use.
  if (prototype === null || Object.getPrototypeOf(prototype) === null) return;
  if (CLONED_WHOLE.some((is) => is(value)) || Object.keys(value).length > 0) return;
  throw new TypeError(
    `An instance of ${value.constructor.name} has no public field, so it would arrive as {}. ` +
      'Convert it to text or a plain object.',
  );
}

function partsOf(value: object): Iterable<unknown> {
  if (value instanceof Map || value instanceof Set) return value as Iterable<unknown>;
  return ArrayBuffer.isView(value) ? [] : Object.values(value as Record<string, unknown>);
}
