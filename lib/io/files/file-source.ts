import type { Observable } from 'rxjs';
import { OptionError } from '../../base/errors.js';
import { checkArgument, describe, either, type Rule } from '../../base/options.js';
import { isIterable, Reader, type SourceInput } from '../../kernel/flow/reader.js';
import { checkText } from '../codecs/check-text.js';
import type { Chunk, CodecInput } from '../codecs/codec.js';
import { contentOf } from '../codecs/gzip.js';
import type { FileSourceOptions, TextOptions } from '../codecs/options.js';
import { connectorSource } from '../connector/source.js';
import { FileError } from '../locations/file-error.js';
import { locationRule, type FileLocation } from '../locations/location.js';
import { isPath, PathLocation, pathRule } from '../locations/path.js';

/** Larger chunks are cut up, so that a file passed as one buffer is still parsed on demand. */
const CHUNK_LENGTH = 64 * 1024;

/** A path, a `file:` URL, a location, a stream or other iterable of chunks, or a function that makes one. */
export type FileInput = string | URL | FileLocation | SourceInput<Chunk>;

const isStream = (input: unknown): input is SourceInput<Chunk> =>
  typeof input === 'function' ||
  (typeof input === 'object' && !(input instanceof Uint8Array) && isIterable(input));

const streamRule: Rule = { takes: 'a stream or a function that makes one', accepts: isStream };

/**
 * A source of the batches that `decode` makes. It closes its input when the subscription ends.
 * A format of text gives its `encoding`, by which a file at a path is checked first.
 */
export function fileSource<T>(
  kind: string,
  input: FileInput,
  options: FileSourceOptions & TextOptions,
  decode: (input: CodecInput) => AsyncIterable<readonly T[]>,
): Observable<T[]> {
  checkArgument(kind, 'input', input, either(pathRule, streamRule, locationRule('read')));
  const origin = isPath(input) ? new PathLocation(input) : input;
  // A file never idles, so a slow disk is no reason for a short batch.
  const { flushMs = isPath(input) ? null : undefined, onProgress, onError, encoding } = options;

  const checked = (signal: AbortSignal) => async (): Promise<void> => {
    if (!encoding || !(origin instanceof PathLocation)) return;
    // A named pipe has no size, and can be read only once. The read tells of any other trouble.
    if ((await origin.size().catch(() => 0)) === 0) return;
    await checkText(() => contentOf(origin, () => origin.read(signal)), encoding);
  };

  return connectorSource(kind, { ...options, flushMs }, (context) => {
    const reader = new Reader<Chunk>();
    let closing: Promise<void> | undefined;
    function read(signal: AbortSignal): AsyncIterable<{ records: readonly T[] }> {
      const { name, chunks, seek } = isStream(origin)
        ? { name: context.name, chunks: origin, seek: undefined }
        : contentOf(origin, () => storedBytes(origin, signal, onProgress));
      reader.open(context.name, chunks);
      // Not in a generator's `finally`, which would wait behind a read of an idle stream.
      signal.addEventListener('abort', () => {
        closing = reader.close(true);
        closing?.catch(() => undefined); // `close` reports it.
      });
      const reject: CodecInput['reject'] = (row, problem, errorOptions) => {
        const error = new FileError(name, row.line, problem, errorOptions);
        if (onError === 'skip') context.log.warn(`Skipped ${error.message}`);
        return context.reject(row, error, onError);
      };
      const { declare } = context;
      return delivered(
        checked(signal),
        context.wanted,
        decode({ name, chunks: chunksOf(reader, context.name), seek, reject, declare }),
      );
    }
    return { read, close: () => closing };
  });
}

async function* storedBytes(
  location: FileLocation,
  signal: AbortSignal,
  onProgress: FileSourceOptions['onProgress'],
): AsyncGenerator<Uint8Array> {
  const size = (onProgress && (await location.size?.())) ?? 0;
  let count = 0;
  for await (const bytes of location.read?.(signal) ?? []) {
    // A named pipe has no size, and a file may grow.
    if (size > 0) onProgress?.(Math.min(1, (count += bytes.length) / size));
    yield bytes;
  }
}

/** A drain finishes all of a delivery, so none is larger than is wanted. */
async function* delivered<T>(
  check: () => Promise<void>,
  wanted: () => number,
  runs: AsyncIterable<readonly T[]>,
): AsyncGenerator<{ records: readonly T[] }> {
  await check();
  for await (const records of runs) {
    let at = 0;
    // An empty one too, so that a run which has ended can stop the decoder there.
    do yield { records: records.slice(at, (at += wanted())) };
    while (at < records.length);
  }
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
