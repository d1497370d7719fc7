// Arrays in PostgreSQL's binary form, which the server reads faster than text.

/** A built-in type whose values can be sent as bytes. */
export interface BinaryType {
  readonly id: number;
  readonly name: string;
  /** Of each value. Text has none. */
  readonly size?: number;
  /** Gives false for a value that is for the server to read, or to refuse. */
  readonly write: (value: unknown, to: DataView, at: number) => boolean;
}

const HEADER_BYTES = 20;
const YEAR_2000_MS = Date.UTC(2000, 0);

/** In these years, microseconds since 2000 are a safe integer. */
const PLAIN_TIME =
  /^(?:19|20|21)\d\d-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?Z?$/;

function digitsIn(text: string, from: number, to: number): number {
  let number = 0;
  for (let at = from; at < to; at++) number = 10 * number + text.charCodeAt(at) - 48;
  return number;
}

/** Since 2000, in UTC. */
function microsecondsOf(text: string): number | undefined {
  if (!PLAIN_TIME.test(text)) return undefined;
  const day = digitsIn(text, 8, 10);
  const midnight = Date.UTC(digitsIn(text, 0, 4), digitsIn(text, 5, 7) - 1, day);
  if (day > 28 && new Date(midnight).getUTCDate() !== day) return undefined;
  const minutes = 60 * digitsIn(text, 11, 13) + digitsIn(text, 14, 16);
  const seconds = (midnight - YEAR_2000_MS) / 1000 + 60 * minutes + digitsIn(text, 17, 19);
  const end = text.endsWith('Z') ? text.length - 1 : text.length;
  let fraction = digitsIn(text, 20, end);
  for (let at = end; at < 26; at++) fraction *= 10;
  return 1e6 * seconds + fraction;
}

function writeInt64(value: unknown, to: DataView, at: number): boolean {
  if (typeof value === 'bigint') {
    to.setBigInt64(at, value);
    return BigInt.asIntN(64, value) === value;
  }
  if (!Number.isSafeInteger(value)) return false;
  to.setInt32(at, Math.floor((value as number) / 2 ** 32));
  to.setUint32(at + 4, value as number);
  return true;
}

/** pg writes a `Date` in the process's zone, and until 1972 some zones were not whole minutes. */
const FIRST_PLAIN_DATE_MS = Date.UTC(1973, 0);

function writeInstant(value: unknown, to: DataView, at: number): boolean {
  if (typeof value === 'string')
    return value.endsWith('Z') && writeInt64(microsecondsOf(value), to, at);
  const ms = value instanceof Date ? value.getTime() : NaN;
  return ms >= FIRST_PLAIN_DATE_MS && writeInt64(1000 * (ms - YEAR_2000_MS), to, at);
}

const TEXT: BinaryType = { id: 25, name: 'text', write: () => false };
const VARCHAR_ID = 1043;

const FIXED: readonly BinaryType[] = [
  {
    id: 16,
    name: 'bool',
    size: 1,
    write: (value, to, at) => typeof value === 'boolean' && (to.setInt8(at, Number(value)), true),
  },
  {
    id: 21,
    name: 'int2',
    size: 2,
    write: (value, to, at) =>
      typeof value === 'number' && (to.setInt16(at, value), to.getInt16(at) === value),
  },
  {
    id: 23,
    name: 'int4',
    size: 4,
    write: (value, to, at) =>
      typeof value === 'number' && (to.setInt32(at, value), to.getInt32(at) === value),
  },
  { id: 20, name: 'int8', size: 8, write: writeInt64 },
  {
    id: 701,
    name: 'float8',
    size: 8,
    write: (value, to, at) => typeof value === 'number' && (to.setFloat64(at, value), true),
  },
  {
    id: 1114,
    name: 'timestamp',
    size: 8,
    write: (value, to, at) =>
      typeof value === 'string' && writeInt64(microsecondsOf(value), to, at),
  },
  { id: 1184, name: 'timestamptz', size: 8, write: writeInstant },
];

/** What a column of the type with this id is sent as. */
export const binaryTypeOf = (id: number): BinaryType | undefined =>
  id === TEXT.id || id === VARCHAR_ID ? TEXT : FIXED.find((type) => type.id === id);

/** Every `width`th value from `first` on. Gives nothing if one of them has to go as text. */
export function binaryArrayOf(
  { id, size, write }: BinaryType,
  values: readonly unknown[],
  first: number,
  width: number,
): Buffer | undefined {
  let room = HEADER_BYTES;
  for (let at = first; at < values.length; at += width) {
    const value = values[at];
    room += 4 + (size ?? (typeof value === 'string' ? Buffer.byteLength(value) : 0));
  }
  const bytes = Buffer.allocUnsafe(room);
  const view = new DataView(bytes.buffer, bytes.byteOffset, room);
  // One dimension, perhaps nulls, the type, the length and the first index.
  [1, 1, id, values.length / width, 1].forEach((number, at) => bytes.writeInt32BE(number, 4 * at));
  let end = HEADER_BYTES;
  for (let at = first; at < values.length; at += width) {
    const value = values[at];
    let length;
    if (value === null) length = -1;
    else if (size === undefined && typeof value === 'string') length = bytes.write(value, end + 4);
    else if (size !== undefined && write(value, view, end + 4)) length = size;
    else return undefined;
    view.setInt32(end, length);
    end += 4 + Math.max(length, 0);
  }
  return bytes.subarray(0, end);
}
