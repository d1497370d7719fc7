import { isUtf8 } from 'node:buffer';
import { placeOf } from '../../base/key.js';
import { describe } from '../../base/options.js';
import { decoder, type Decoding } from '../../io/connector/decode.js';
import type { SourceContext } from '../../io/connector/source.js';
import { bytesText } from '../../io/values/bytes.js';
import { EntryError } from './errors.js';

/** An entry of a stream, as it was read. */
export interface StreamEntry {
  readonly id: string;
  /** As named in the options, without the client's `keyPrefix`. */
  readonly stream: string;
  readonly fields: Record<string, string>;
}

/** Why an entry is no record. */
interface Flaw {
  readonly code: EntryError['code'];
  readonly problem: string;
}

/** Some entries of one stream, which are acknowledged together. */
export interface Slice {
  readonly stream: string;
  readonly entries: readonly StreamEntry[];
  readonly flaws: ReadonlyMap<StreamEntry, Flaw>;
  /** The size of the names and values that were read. */
  readonly bytes: number;
  /** The group had given them to nobody before. */
  readonly isNew?: boolean;
}

/** An id, then names and values in turn. An entry that was trimmed while pending has none. */
export type RawEntry = readonly [id: Buffer, pairs: readonly Buffer[] | null];

const TRIMMED: Flaw = { code: 'TRIMMED', problem: 'was trimmed or deleted before it was finished' };

const NOT_UTF8: Flaw = {
  code: 'NOT_UTF8',
  problem: 'has bytes that are not UTF-8. Write binary values as base64',
};

const ORDINARY = { enumerable: true, writable: true, configurable: true };

/** Call it as a reply arrives: thousands of small Buffers are costly to keep waiting. */
export function sliceFrom(stream: string, reply: readonly RawEntry[]): Slice {
  const flaws = new Map<StreamEntry, Flaw>();
  const reader = new FieldReader();
  const entries = reply.map(([id, pairs]) => {
    const entry = { id: id.toString(), stream, fields: {} };
    const flaw = pairs ? reader.fill(entry.fields, pairs) : TRIMMED;
    if (flaw) flaws.set(entry, flaw);
    return entry;
  });
  return { stream, entries, flaws, bytes: reader.bytes };
}

/** Reads the fields of one entry after another. */
class FieldReader {
  /** The size of all their names and values. */
  bytes = 0;
  /** The last name at each place. Most entries have the same ones, which are slow to decode. */
  readonly #names: string[] = [];
  #isBinary = false;

  /** Goes on past a flaw, so that a dead letter has all that could be read. */
  fill(fields: Record<string, string>, pairs: readonly Buffer[]): Flaw | undefined {
    let flaw: Flaw | undefined;
    for (let at = 0; at < pairs.length; at += 2) {
      const name = this.#nameOf(pairs[at] as Buffer, at / 2);
      const value = this.#textOf(pairs[at + 1] as Buffer);
      this.bytes += (pairs[at] as Buffer).length + (pairs[at + 1] as Buffer).length;
      if (at > 0 && Object.hasOwn(fields, name)) {
        flaw = {
          code: 'REPEATED_FIELD',
          problem: `has the field ${describe(name)} more than once`,
        };
      } else if (name === '__proto__') {
        Object.defineProperty(fields, name, { ...ORDINARY, value });
      } else {
        fields[name] = value;
      }
    }
    if (this.#isBinary) flaw = NOT_UTF8;
    this.#isBinary = false;
    return flaw;
  }

  #nameOf(bytes: Buffer, place: number): string {
    const last = this.#names[place];
    if (last !== undefined && isAsciiOf(bytes, last)) return last;
    return (this.#names[place] = this.#textOf(bytes));
  }

  /** Bytes that are no text are spelt as in JSON Lines, so a dead letter loses none. */
  #textOf(bytes: Buffer): string {
    const text = bytes.toString();
    if (!text.includes('\uFFFD') || isUtf8(bytes)) return text;
    this.#isBinary = true;
    return bytesText(bytes);
  }
}

function isAsciiOf(bytes: Buffer, text: string): boolean {
  if (bytes.length !== text.length) return false;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code > 127 || code !== bytes[at]) return false;
  }
  return true;
}

const nameOf = ({ id, stream }: StreamEntry): string => `entry ${id} of ${describe(stream)}`;

function hashOf({ fields }: StreamEntry): number {
  let hash = 0;
  for (const value of Object.values(fields)) hash = Math.imul(hash, 31) + placeOf(value, 2 ** 32);
  return hash >>> 0;
}

/** The records of a slice. */
export interface Decoded {
  readonly records: readonly unknown[];
  /** The entry of each. */
  readonly ids: readonly string[];
  /** With a store: a hash of each entry's fields. */
  readonly hashes: readonly number[];
}

/** Gives what makes the records of a slice whose entries have `ids`. Its other entries have met `onError` by then. */
export function sliceDecoder(
  context: SourceContext,
  options: Decoding<StreamEntry>,
): (slice: Slice, ids: readonly string[]) => Promise<Decoded> {
  const { name, log } = context;
  const rejected = new Set<unknown>();
  const reject: SourceContext['reject'] = (entry, ...rest) => {
    rejected.add(entry);
    return context.reject(entry, ...rest);
  };
  const { onError } = options;
  const decode = decoder({ ...context, reject }, options, nameOf);

  async function soundEntries({ entries, flaws }: Slice): Promise<StreamEntry[]> {
    const unrecorded: EntryError[] = [];
    for (const entry of entries) {
      const flaw = flaws.get(entry);
      if (!flaw) continue;
      const error = new EntryError(flaw.code, `${name}: ${nameOf(entry)} ${flaw.problem}.`);
      // Failing the run would not bring a trimmed entry back, and would fail every later run too.
      const onlyWarns = flaw.code === 'TRIMMED' && typeof onError !== 'function';
      if (onlyWarns) unrecorded.push(error);
      await reject(entry, error, onlyWarns ? 'skip' : onError);
    }
    const [first] = unrecorded;
    if (first) log.warn(`${first.message} This read found ${unrecorded.length} in all.`);
    return entries.filter((entry) => !flaws.has(entry));
  }

  return async (slice, ids) => {
    rejected.clear();
    // Before `decode`, which may change them.
    const hashes = context.hasStore() ? slice.entries.map(hashOf) : [];
    const records = await decode(slice.flaws.size > 0 ? await soundEntries(slice) : slice.entries);
    const kept = <V>(all: readonly V[]): readonly V[] =>
      rejected.size > 0 ? all.filter((_, at) => !rejected.has(slice.entries[at])) : all;
    return { records, ids: kept(ids), hashes: kept(hashes) };
  };
}
