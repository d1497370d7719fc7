import { inspect, types } from 'node:util';
import { deserialize, serialize } from 'node:v8';

/** Something thrown, fit for a message. A plain clone of an error would lose its name and code. */
export type PackedError =
  | { readonly bytes: Uint8Array }
  | { readonly list: readonly PackedError[] }
  | { readonly kind: number; readonly fields: readonly Field[] };

type Field = readonly [name: string, value: PackedError, isEnumerable: boolean];

const KINDS = [TypeError, RangeError, SyntaxError, ReferenceError, URIError, EvalError];
const DEEPEST_CAUSE = 16;

const isError = (value: unknown): value is Error =>
  value instanceof Error || types.isNativeError(value);

/** What cannot be cloned, or leads back to an error that holds it, is described in a string. */
export function packError(thrown: unknown, holders: readonly unknown[] = []): PackedError {
  try {
    if (holders.includes(thrown) || holders.length > DEEPEST_CAUSE) {
      return { bytes: serialize(String(thrown)) };
    }
    const pack = (part: unknown): PackedError => packError(part, [...holders, thrown]);
    if (Array.isArray(thrown) && thrown.some(isError)) return { list: thrown.map(pack) };
    if (!isError(thrown)) return { bytes: serialize(thrown) };
    const names = new Set(['name', 'message', 'code', ...Object.getOwnPropertyNames(thrown)]);
    const shown = Object.keys(thrown);
    return {
      kind: KINDS.findIndex((kind) => thrown instanceof kind),
      fields: [...names]
        .filter((name) => name in thrown)
        .map((name) => [name, pack(Reflect.get(thrown, name)), shown.includes(name)]),
    };
  } catch {
    return { bytes: serialize(inspect(thrown, { depth: 0 })) };
  }
}

export function unpackError(packed: PackedError): unknown {
  if ('bytes' in packed) return deserialize(packed.bytes);
  if ('list' in packed) return packed.list.map(unpackError);
  const error = new (KINDS[packed.kind] ?? Error)();
  for (const [name, field, enumerable] of packed.fields) {
    const value = unpackError(field);
    Object.defineProperty(error, name, { value, enumerable, writable: true, configurable: true });
  }
  return error;
}
