// A value as devalue's text. By itself devalue would round an `ExactNumber`, make a Buffer a
// Uint8Array, and drop or refuse what a source has noted of a value, such as a time's microseconds.
import { defaultStringifyOperations, parse, stringify } from 'devalue';
import { ExactNumber } from '../../base/exact-number.js';
import { noteOf, withNote, type Note } from '../../base/note.js';

type Extra =
  | readonly [of: object, note: Note]
  | readonly [of: object, symbol: string, mark: unknown, isEnumerable: boolean];

/** A value, and beside it a list that points to the same objects. */
class Annotated {
  constructor(readonly parts: readonly [value: unknown, extras: readonly Extra[]]) {}
}

/** The name of a symbol by which this package marks records. */
const markName = (key: symbol): string | undefined =>
  Symbol.keyFor(key)?.match(/^rx-sluice\..+/)?.[0];

function shapeOf(value: object): ReturnType<typeof defaultStringifyOperations.shapeOf> {
  const shape = defaultStringifyOperations.shapeOf(value);
  const isMarked =
    shape.kind === 'symbol-keys' && Object.getOwnPropertySymbols(value).every(markName);
  // An instance of a client's class, such as an interval, is written from its note.
  const isNoted = shape.kind === 'not-plain' && noteOf(value) !== undefined;
  if (!isMarked && !isNoted) return shape;
  return { kind: Object.getPrototypeOf(value) ? 'plain' : 'null-proto', keys: Object.keys(value) };
}

function write(value: unknown, extras: Extra[]): string {
  const reducers = {
    Exact: (part: unknown) => part instanceof ExactNumber && part.digits,
    Buffer: (part: unknown) =>
      part instanceof Uint8Array && 'readUInt8' in part && new Uint8Array(part),
    // devalue shows each part to its reducers, which spares a walk of our own.
    Annotated(part: unknown) {
      if (typeof part === 'object' && part !== null) collect(part, extras);
      return part instanceof Annotated && part.parts;
    },
  };
  return stringify(value, reducers, { operations: { shapeOf } });
}

function collect(of: object, extras: Extra[]): void {
  const note = noteOf(of);
  if (note) extras.push([of, note]);
  for (const key of Object.getOwnPropertySymbols(of)) {
    const name = markName(key);
    const isEnumerable = Object.prototype.propertyIsEnumerable.call(of, key);
    if (name) extras.push([of, name, Reflect.get(of, key), isEnumerable]);
  }
}

export function valueText(value: unknown): string {
  const extras: Extra[] = [];
  const text = write(value, extras);
  return extras.length === 0 ? text : write(new Annotated([value, extras]), []);
}

const revivers = {
  Exact: (digits: string) => new ExactNumber(digits),
  Buffer: (bytes: Uint8Array) => Buffer.from(bytes),
  Annotated([value, extras]: Annotated['parts']): unknown {
    for (const extra of extras) {
      if (extra.length === 2) withNote(...extra);
      else {
        const [of, symbol, mark, enumerable] = extra;
        Object.defineProperty(of, Symbol.for(symbol), { value: mark, enumerable, writable: true });
      }
    }
    return value;
  },
};

export const hasOwnTypes = (text: string): boolean => /\["(Exact|Buffer|Annotated)",/.test(text);

export const parseValue = (text: string): unknown => parse(text, revivers);
