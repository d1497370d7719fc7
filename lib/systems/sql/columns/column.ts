import type { RawBuilder } from 'kysely';
import { isDocument, type JsonAtom } from '../../../io/values/json-fields.js';
import { spellingOf } from '../../../io/values/time.js';

/** Where a value comes from, as far as that changes how it is stored. */
export interface Origin {
  /** A source declared the field as a float, so no digit of it is the noise of arithmetic. */
  readonly isRead: boolean;
  /** A source read the field as a string in JSON. */
  readonly isFromJson?: boolean;
  /** A plain `Date` goes in as UTC, and not in the client's zone. */
  readonly isUtc: boolean;
}

/** Gives what to send for a value that is not null. Throws if the column would change it. */
export type Convert = (value: unknown, origin: Origin) => unknown;

/** Text up to this length, any number, a safe integer, or text of this form. */
export type Keeps = number | 'number' | 'integer' | RegExp;

/** What a type means for the values that go into it. */
export interface ColumnType {
  readonly convert: Convert;
  /** Sees a value that needs no converting, which is most of them. */
  readonly keeps?: Keeps;
  /** Empty text is one of its values. For any other type it stands for null. */
  readonly takesEmpty?: boolean;
  /** A JSON string or null goes in as JSON text, as an object does. */
  readonly takesJson?: boolean;
}

export interface Column extends ColumnType {
  readonly name: string;
  /** An insert that leaves it out fails, unless a trigger fills it. */
  readonly isRequired: boolean;
  /** The database computes it, and takes no value. */
  readonly isGenerated: boolean;
  /** It is `generated always as identity`: an insert must insist, and no update may set it. */
  readonly isFixed?: boolean;
  /** Tests that it holds this very value. A change of case counts, whatever its collation. */
  readonly isSame: (column: RawBuilder<unknown>, operand: unknown) => RawBuilder<unknown>;
}

/** A string, boolean or null that a source marked as a JSON value. */
export class JsonScalar {
  constructor(readonly value: JsonAtom) {}
}

export function isKept(keeps: Keeps | undefined, value: unknown): boolean {
  if (typeof value === 'string') {
    return typeof keeps === 'number'
      ? value.length <= keeps
      : typeof keeps === 'object' && keeps.test(value);
  }
  if (typeof value !== 'number' || value === 0) return value === null;
  return keeps === 'number' || (keeps === 'integer' && Number.isSafeInteger(value));
}

export function convertFor(type: ColumnType, value: unknown, origin: Origin): unknown {
  if (typeof value !== 'object') {
    const isJsonColumn = type.takesJson && !type.takesEmpty;
    if (origin.isFromJson && isJsonColumn && typeof value === 'string' && !isDocument(value)) {
      return type.convert(JSON.stringify(value), origin);
    }
    return value === undefined || (value === '' && !type.takesEmpty)
      ? null
      : type.convert(value, origin);
  }
  if (value === null) return null;
  if (value instanceof JsonScalar) {
    if (!type.takesJson) return convertFor(type, value.value, origin);
    return type.convert(JSON.stringify(value.value), origin);
  }
  const spelling = type.takesJson || value instanceof Date ? undefined : spellingOf(value);
  return type.convert(spelling ?? value, origin);
}

export function refuse(why: string): never {
  throw new RangeError(`${why}.`);
}
