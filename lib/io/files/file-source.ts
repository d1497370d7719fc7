import { fileURLToPath } from 'node:url';
import type { Observable } from 'rxjs';
import { OptionError } from '../../base/errors.js';
import { checkArgument, describe, type Rule } from '../../base/options.js';
import { isIterable, Reader, type SourceInput } from '../../kernel/flow/reader.js';
import type { Delivery } from '../connector/batch-source.js';
import type { StreamSourceOptions } from '../connector/options.js';
import { connectorSource } from '../connector/source.js';
import { divert, type Divert } from './bad-row.js';
import { readFile } from './read-file.js';

/** Larger chunks are cut up, so that a file passed as one buffer is still parsed on demand. */
const CHUNK_LENGTH = 64 * 1024;

/** Bytes, or text that is decoded already. */
export type Chunk = Uint8Array | string;

/** A path, a `file:` URL, a stream or other iterable of chunks, or a function that makes one. */
export type FileInput = string | URL | SourceInput<Chunk>;

export interface ProgressOptions {
  /** Told how much of a file is read, from 0 to 1. It is not called if that cannot be known. */
  readonly onProgress?: (fraction: number) => void;
}

/** One pass over a file or stream. */
export interface Pass {
  /** A file is not opened until these are read. */
  readonly chunks: AsyncIterable<Chunk>;
  /** What errors should call it. */
  readonly file: string;
  readonly isPath: boolean;
  readonly divert: Divert;
}

/** Turns a file into runs of records. */
type Format<T> = (pass: Pass) => AsyncIterable<readonly T[]>;

const inputRule: Rule = {
  takes: 'a path, a file: URL, a stream or a function that makes one',
  accepts: (input) => {
    if (input instanceof URL) return input.protocol === 'file:';
    if (input === '' || input instanceof Uint8Array) return false;
    return typeof input === 'function' || isIterable(input);
  },
};

/** A source of batches from a path or a stream, which it closes when the subscription ends. */
export function fileSource<T>(
  kind: string,
  input: FileInput,
  options: StreamSourceOptions & ProgressOptions,
  format: Format<T>,
): Observable<T[]> {
  checkArgument(kind, 'input', input, inputRule);
  const { name = kind } = options;
  const origin = input instanceof URL ? fileURLToPath(input) : input;
  const isPath = typeof origin === 'string';

  // A file never idles, so a slow disk is no reason for a short batch.
  const { flushMs = isPath ? null : undefined } = options;
  return connectorSource(kind, { ...options, flushMs }, (context) => {
    const reader = new Reader<Chunk>();
    let closing: Promise<void> | undefined;
    const read = (signal: AbortSignal): AsyncIterable<Delivery<T>> => {
      reader.open(name, isPath ? () => readFile(origin, signal, options.onProgress) : origin);
      // Not in a generator's `finally`, which would wait behind a read of an idle stream.
      signal.addEventListener('abort', () => {
        closing = reader.close(true);
        closing?.catch(() => undefined); // `close` reports it.
      });
      const chunks = chunksOf(reader, name);
      const file = isPath ? origin : name;
      return delivered(format({ chunks, file, isPath, divert: divert.bind(null, context) }));
    };
    return { read, close: () => closing };
  });
}

async function* delivered<T>(runs: AsyncIterable<readonly T[]>): AsyncGenerator<Delivery<T>> {
  for await (const records of runs) yield { records };
}

async function* chunksOf(reader: Reader<unknown>, name: string): AsyncGenerator<Chunk> {
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const chunk = read.value;
    if (typeof chunk !== 'string' && !(chunk instanceof Uint8Array)) {
      const got = describe(chunk);
      throw new OptionError(`${name}: the stream must give bytes or text, but gave ${got}.`);
    }
    for (let start = 0; start < chunk.length; start += CHUNK_LENGTH) {
      const end = start + CHUNK_LENGTH;
      yield typeof chunk === 'string' ? chunk.slice(start, end) : chunk.subarray(start, end);
    }
  }
}
