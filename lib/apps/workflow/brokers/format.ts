// A message is a line of JSON with the format's version, and then a JSON array of orders or of
// reports. An array that is too large is cut into pieces, whose first lines say how they fit.
import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { SluiceError } from '../../../base/errors.js';
import { describe, text, whole } from '../../../base/options.js';

const VERSION = 1;

/** Room for our first line, and for the headers that a client adds. */
export const OVERHEAD_BYTES = 256;

/** Pieces are given up when no other of their array has come for this long. */
const PATIENCE_MS = 600_000;

interface Piece {
  /** Made from the content, so pieces from two senders, or two tries, complete each other. */
  readonly of: string;
  readonly index: number;
  readonly count: number;
}

const framed = (body: Buffer, piece?: Piece): Buffer =>
  Buffer.concat([Buffer.from(`${JSON.stringify({ version: VERSION, ...piece })}\n`), body]);

/** Groups neighbours up to a total weight. One that is heavier stands alone. */
export function groupsOf<T>(items: readonly T[], most: number, weigh: (item: T) => number): T[][] {
  const groups: T[][] = [];
  let total = Infinity;
  for (const item of items) {
    const weight = weigh(item);
    if (total + weight > most) {
      groups.push([]);
      total = 0;
    }
    groups.at(-1)?.push(item);
    total += weight;
  }
  return groups;
}

const arraysOf = (jsons: readonly string[], bytes: number): Buffer[] =>
  groupsOf(jsons, bytes - 1, (json) => Buffer.byteLength(json) + 1).map((some) =>
    Buffer.from(`[${some.join()}]`),
  );

/** Packs values into messages of about `bytes`. A larger value gets a larger message. */
export const pack = (jsons: readonly string[], bytes: number): Buffer[] =>
  arraysOf(jsons, bytes).map((array) => framed(array));

/** Packs values for a single reader, who can put the pieces of a larger value together. */
export const packInPieces = (jsons: readonly string[], bytes: number): Buffer[] =>
  arraysOf(jsons, bytes).flatMap((array) =>
    array.length > bytes ? piecesOf(array, bytes) : [framed(array)],
  );

function piecesOf(array: Buffer, bytes: number): Buffer[] {
  const slices: Buffer[] = [];
  for (let start = 0, end; start < array.length; start = end) {
    end = start + bytes;
    // Each piece must be text, so none may end inside a character.
    while (((array[end] ?? 0) & 0xc0) === 0x80) end--;
    slices.push(array.subarray(start, end));
  }
  const of = createHash('sha256').update(`${bytes}`).update(array).digest('base64url');
  return slices.map((slice, index) => framed(slice, { of, index, count: slices.length }));
}

/** Gives what reads one reader's messages. A piece has no values, unless it was the last missing. */
export function unpacker(): (message: string) => unknown[] {
  // A finished array is remembered, or its repeated pieces would wait for the rest.
  const arrays = new LRUCache<string, Map<number, string> | 'finished'>({
    max: 1000,
    ttl: PATIENCE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  });

  function gather({ of, index, count }: Piece, slice: string): string {
    const slices = arrays.get(of) ?? new Map<number, string>();
    if (slices === 'finished') return '[]';
    const isWhole = slices.set(index, slice).size === count;
    arrays.set(of, isWhole ? 'finished' : slices);
    return isWhole ? Array.from({ length: count }, (_, at) => slices.get(at)).join('') : '[]';
  }

  return (message) => {
    const bodyAt = message.indexOf('\n') + 1;
    const piece = pieceIn(message.slice(0, bodyAt));
    const body = message.slice(bodyAt);
    const values = parsed(piece ? gather(piece, body) : body);
    if (!Array.isArray(values)) throw new SluiceError('its body is not a JSON array');
    return values as unknown[];
  };
}

function pieceIn(line: string): Piece | undefined {
  const head = (parsed(line) ?? {}) as Piece & { version?: unknown };
  if (head.version === undefined) throw new SluiceError('it does not begin with a format version');
  if (head.version !== VERSION) {
    throw new SluiceError(
      `its format is version ${describe(head.version)}, and this release reads version ${VERSION}`,
    );
  }
  if (!('of' in (head as object))) return undefined;
  const { of, index, count } = head;
  if (text.accepts(of) && whole(1).accepts(count) && whole(0, count - 1).accepts(index))
    return head;
  throw new SluiceError('it is a piece with no place');
}

/** The parser's own error would quote the message, which may hold secrets. */
function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
