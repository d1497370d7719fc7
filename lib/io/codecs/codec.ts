import { messageOf } from '../../base/errors.js';
import type { AnyIterable } from '../../kernel/flow/reader.js';
import type { Awaitable, SeekableFile } from '../locations/location.js';
import type { ValueType } from '../values/value-type.js';

/** Bytes, or text that is decoded already. */
export type Chunk = Uint8Array | string;

/** A format: how bytes become records, and records bytes. It knows nothing of places or of gzip. */
export interface FileCodec<T = unknown> {
  /** Gives a file's records in arrays of any length, and is read on demand. */
  decode?(input: CodecInput): AsyncIterable<readonly T[]>;
  /** Makes the encoder for one file. It does no I/O, and may go unused. */
  encoder?(): FileEncoder<T>;
}

/** What a file holds, unzipped. */
export interface FileContent<C = Uint8Array> {
  /** What errors should call it. */
  readonly name: string;
  /** They can be read once. The file is not opened until then. */
  readonly chunks: AsyncIterable<C>;
  /** Opens it for reading in any order. Missing for a stream and for gzip. */
  readonly seek?: () => Awaitable<SeekableFile>;
}

/** A file or stream to decode. Only a stream may give text. */
export interface CodecInput extends FileContent<Chunk> {
  /** For a format that has types: tells the run's sinks those of the fields. */
  readonly declare: (columns: Iterable<readonly [string, ValueType]>) => void;
  /** Does with a bad row what `onError` says. Yield the records before it first, and await this. */
  readonly reject: (row: BadRow, problem: string, options?: ErrorOptions) => Promise<void>;
}

/** For an array that `decode` gives: its records as the file has them, where a user's code makes them. */
export const textsOf = new WeakMap<readonly unknown[], readonly string[]>();

/** Where a record is: its line and text, or in a format that has no lines its number from 1. */
export type RowPlace = BadRow | { readonly number: number; readonly file?: string };

/** For an array that `decode` gives: the place of the record at an index. */
export const placesOf = new WeakMap<readonly unknown[], (index: number) => RowPlace>();

/** A row that could not be made into a record, as `onError` gets it. */
export interface BadRow {
  /** Its file's name, from a reader of many. The error always has it. */
  readonly file?: string;
  /** The line on which it begins, or in Parquet its row, counted from 1. */
  readonly line: number;
  /** The row as the file has it, without its line end. That of Parquet is spelled as JSON. */
  readonly text: string;
}

/** Says why a user's `decode` failed. A schema's own message is often many lines of JSON. */
export function refusalOf(cause: unknown): string {
  const { issues } = (cause ?? {}) as { issues?: { path?: unknown; message?: unknown }[] };
  const isPlain = (key: unknown): boolean => typeof key === 'string' || typeof key === 'number';
  const told = (Array.isArray(issues) ? issues : []).map(({ path, message }) => {
    const field = Array.isArray(path) && path.every(isPlain) ? path.join('.') : '';
    return `${field && `${field}: `}${String(message)}`;
  });
  return `decode refused this record: ${told.join('; ') || messageOf(cause)}`;
}

/** From `encode`, with `append`: it takes these records only once the file has been written anew. */
export class Outgrown extends Error {}

/** A file that is to be added to. */
export interface OldFile extends FileContent {
  /** Its writer is known to have stopped in mid-write, so a last record without its end is torn. */
  readonly wasCut: boolean;
}

/** From `resume`: the last record is torn. The sink removes it, and calls `resume` again. */
export class TornRecord extends Error {
  /** `start` counts the bytes before the record, unzipped. */
  constructor(readonly start: number) {
    super('it ends in a torn record');
  }
}

/** Makes the bytes of one file. Text is written as UTF-8. */
export interface FileEncoder<T = unknown> {
  /**
   * Takes all of the records, or throws and takes none, so that the bad ones can be found. A `FileError`
   * blames no record. `isStart` says that nothing stands before. Only an empty input gives no records.
   */
  encode(records: readonly T[], isStart: boolean): Awaitable<Chunk>;
  /** Gives the end of a file that cannot be read without one. Its records are acknowledged only then. */
  finish?(): Awaitable<Chunk>;
  /** For one that holds records back: how much memory it takes. A sink with many partitions bounds the sum. */
  heldBytes?(): number;
  /** Gives what it holds back, when that sum is too large. Without it, the file is finished then. */
  flush?(): Awaitable<Chunk>;
  /**
   * Looks at a file that is to be added to, and gives what must be written first: a missing line end,
   * or with `finish` the old records again, since such a file is written anew. It may throw `TornRecord`.
   */
  resume?(old: OldFile): AsyncIterable<Chunk>;
}

/** What an encoder gives for a whole file that is to be added to. */
export const resumed = (encoder: FileEncoder<never>, old: FileContent): AnyIterable<Chunk> =>
  encoder.resume?.({ ...old, wasCut: false }) ?? [];
