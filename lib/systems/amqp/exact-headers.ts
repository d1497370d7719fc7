// All that is known of how the client reads. It rounds a 64-bit integer in a header, and replaces the
// bytes of a string that is not UTF-8, so such values are read again from the frame.
import { isUtf8 } from 'node:buffer';
import type { Channel } from 'amqplib';

interface Wire {
  /** What has arrived and is not yet parsed. Its name changed within version 2.4. */
  readonly unparsed?: { readonly bytes: Buffer };
  readonly rest?: Buffer;
  /** Parses the first frame of that, or else reads on and calls itself. */
  recvFrame: (this: Wire) => { readonly fields?: { readonly headers?: Values } } | false;
}

type Values = Record<string | number, unknown>;

const HEADER_FRAME = 2;
const FRAME_OVERHEAD = 8;
const FLAGS_AT = 19;
/** The flags of `contentType` and `contentEncoding`, which come before the headers. */
const EARLIER_PROPERTIES = [0x8000, 0x4000];
/** By the tag of a type. A value of any other type begins with its length. */
const SIZES: Readonly<Record<string, number | undefined>> = {
  ...{ V: 0, t: 1, b: 1, B: 1, s: 2, u: 2, I: 4, i: 4, f: 4, D: 5 },
  ...{ d: 8, l: 8, L: 8, T: 8 },
};

/** The numbers of our channels. The others are the user's, and stay as they are. */
const watched = new WeakMap<Wire, Set<number>>();

/** Has the channel's messages keep a long integer as a bigint, and bytes as a Buffer. */
export function keepHeadersExact(channel: Channel): void {
  const { connection, ch } = channel as unknown as { connection: Wire; ch: number };
  const numbers = watched.get(connection) ?? watch(connection);
  numbers.add(ch);
  channel.once('close', () => numbers.delete(ch));
}

function watch(wire: Wire): Set<number> {
  const numbers = new Set<number>();
  const { recvFrame } = wire;
  wire.recvFrame = () => {
    const bytes = wire.unparsed?.bytes ?? wire.rest;
    const frame = recvFrame.call(wire);
    const headers = frame && frame.fields?.headers;
    if (headers && bytes && isWholeHeader(bytes) && numbers.has(bytes.readUInt16BE(1))) {
      let at = FLAGS_AT + 2;
      for (const flag of EARLIER_PROPERTIES) {
        if (bytes.readUInt16BE(FLAGS_AT) & flag) at += 1 + bytes.readUInt8(at);
      }
      if (isDoubtful(headers)) mend(headers, bytes, at);
    }
    return frame;
  };
  watched.set(wire, numbers);
  return numbers;
}

const isWholeHeader = (bytes: Buffer): boolean =>
  bytes[0] === HEADER_FRAME &&
  bytes.length >= FRAME_OVERHEAD &&
  bytes.length >= FRAME_OVERHEAD + bytes.readUInt32BE(3);

/** With no recursion, since a publisher chooses the depth. */
function isDoubtful(headers: Values): boolean {
  const values: unknown[] = [headers];
  for (const value of values) {
    if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) return true;
    if (typeof value === 'string' && value.includes('\uFFFD')) return true;
    if (typeof value !== 'object' || !value || Buffer.isBuffer(value)) continue;
    for (const inner of Object.values(value)) values.push(inner);
  }
  return false;
}

/** `start` is where the table has its length. */
function mend(headers: Values, bytes: Buffer, start: number): void {
  const containers = [{ values: headers, start }];
  for (const { values, start } of containers) {
    for (const [key, { tag, at, end }] of fieldsIn(bytes, start, Array.isArray(values))) {
      const value = values[key] as Values;
      if (tag === 'A' || tag === 'F') {
        // The client wraps a table that has the key '!', by which it tells types.
        containers.push({ values: '!' in value ? (value.value as Values) : value, start: at });
      } else if (tag === 'S' && !isUtf8(bytes.subarray(at + 4, end))) {
        values[key] = Buffer.from(bytes.subarray(at + 4, end));
      } else if ((tag === 'l' || tag === 'L') && !Number.isSafeInteger(value)) {
        values[key] = bytes.readBigInt64BE(at);
      } else if (tag === 'T' && !Number.isSafeInteger(value.value)) {
        value.value = bytes.readBigUInt64BE(at);
      }
    }
  }
}

/** Where each value of a table or an array lies. Of a repeated key the last counts, as in the client. */
function fieldsIn(bytes: Buffer, start: number, isArray: boolean) {
  const fields = new Map<string | number, { tag: string; at: number; end: number }>();
  for (let at = start + 4, last = at + bytes.readUInt32BE(start); at < last;) {
    const key = isArray
      ? fields.size
      : bytes.toString('utf8', at + 1, (at += 1 + bytes.readUInt8(at)));
    const tag = String.fromCharCode(bytes.readUInt8(at++));
    const end = at + (SIZES[tag] ?? 4 + bytes.readUInt32BE(at));
    fields.set(key, { tag, at, end });
    at = end;
  }
  return fields;
}
