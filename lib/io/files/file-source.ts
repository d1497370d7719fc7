import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Observable } from 'rxjs';
import { OptionError } from '../../base/errors.js';
import { checkArgument, describe, either, type Rule } from '../../base/options.js';
import { isIterable, Reader, type SourceInput } from '../../kernel/flow/reader.js';
import type { ByPosition } from '../../kernel/runs/commits.js';
import { checkText } from '../codecs/check-text.js';
import type { Chunk, CodecInput } from '../codecs/codec.js';
import { contentOf } from '../codecs/gzip.js';
import type { FileSourceOptions, TextOptions } from '../codecs/options.js';
import { connectorSource } from '../connector/source.js';
import { FileError } from '../locations/file-error.js';
import { locationRule, type FileLocation } from '../locations/location.js';
import { isPath, PathLocation, pathRule } from '../locations/path.js';
import { Bookmark, type Placed } from './bookmark.js';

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

  const checkEncoding = async (signal: AbortSignal): Promise<void> => {
    if (!encoding || !(origin instanceof PathLocation)) return;
    // A named pipe has no size, and can be read only once. The read tells of any other trouble.
    if ((await origin.size().catch(() => 0)) === 0) return;
    await checkText(() => contentOf(origin, () => origin.read(signal)), encoding);
  };

  return connectorSource(kind, { ...options, flushMs }, (context) => {
    const reader = new Reader<Chunk>();
    let closing: Promise<void> | undefined;
    const tracking = isStream(origin) ? undefined : trackingOf(origin);
    function read(signal: AbortSignal): AsyncIterable<Placed<T>> {
      const { name, chunks, seek } = isStream(origin)
        ? { name: context.name, chunks: origin, seek: undefined }
        : contentOf(origin, () => storedBytes(origin, signal, onProgress));
      reader.open(context.name, chunks);
      // Not in a generator's `finally`, which would wait behind a read of an idle stream.
      signal.addEventListener('abort', () => {
        closing = reader.close(true);
        closing?.catch(() => undefined); // `close` reports it.
      });
      let bookmark: Bookmark | undefined;
      const reject: CodecInput['reject'] = async (row, problem, errorOptions) => {
        if (!bookmark?.isBehind) {
          const error = new FileError(name, row.line, problem, errorOptions);
          if (onError === 'skip') context.log.warn(`Skipped ${error.message}`);
          await context.reject(row, error, onError);
        }
        bookmark?.note(row.text);
      };
      async function* placed(): AsyncGenerator<Placed<T>> {
        await checkEncoding(signal);
        const { declare } = context;
        const runs = decode({
          name,
          chunks: chunksOf(reader, context.name),
          seek,
          reject,
          declare,
        });
        if (tracking && options.id === undefined && context.hasStore()) {
          bookmark = new Bookmark(name, await context.position());
          yield* after(bookmark, runs, context.hasStopped, options.onResume);
        } else for await (const records of runs) yield { records };
      }
      return delivered(placed(), context.wanted);
    }
    return { read, close: () => closing, tracking };
  });
}

/** A pipe or a device does not give its bytes again. */
function trackingOf(location: FileLocation): ByPosition<Placed<unknown>> | undefined {
  const isOnDisk = location instanceof PathLocation;
  try {
    if (isOnDisk && !statSync(location.name).isFile()) return undefined;
  } catch {
    // The path may stand for a series. The read tells of any other trouble.
  }
  return {
    scope: `file:${isOnDisk ? resolve(location.name) : location.name}`,
    positionOf: ({ records, positionAt }, count = records.length) => positionAt?.(count),
    startsOver: true,
  };
}

async function* after<T>(
  bookmark: Bookmark,
  runs: AsyncIterable<readonly T[]>,
  hasStopped: () => boolean,
  onResume: FileSourceOptions['onResume'],
): AsyncGenerator<Placed<T>> {
  for await (const records of runs) {
    const placed = bookmark.place(records);
    if (hasStopped()) return;
    if (bookmark.isBehind) continue;
    onResume?.(bookmark.passed);
    onResume = undefined;
    yield placed;
  }
  bookmark.end();
  // It covers the bad rows after the last record.
  yield bookmark.place([]);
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
  runs: AsyncIterable<Placed<T>>,
  wanted: () => number,
): AsyncGenerator<Placed<T>> {
  for await (const { records, positionAt } of runs) {
    let at = 0;
    // An empty one too, so that a run which has ended can stop the decoder there.
    do {
      const first = at;
      yield {
        records: records.slice(first, (at += wanted())),
        positionAt: positionAt && ((count) => positionAt(first + count)),
      };
    } while (at < records.length);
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
