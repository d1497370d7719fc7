// The read of one file or stream, from its bytes to deliveries.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { OptionError } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { isIterable, Reader, type SourceInput } from '../../kernel/flow/reader.js';
import { checkText } from '../codecs/check-text.js';
import type { BadRow, Chunk, CodecInput } from '../codecs/codec.js';
import { contentOf, isZipped } from '../codecs/gzip.js';
import type { FileSourceOptions } from '../codecs/options.js';
import { layoutOf } from '../connector/dead-letter.js';
import type { SourceContext } from '../connector/source.js';
import { FileError } from '../locations/file-error.js';
import type { FileLocation } from '../locations/location.js';
import { PathLocation } from '../locations/path.js';
import type { Bookmark, Placed } from './bookmark.js';
import { remade, type Remake, type RejectRow } from './remade.js';

/** Larger chunks are cut up, so that a file passed as one buffer is still parsed on demand. */
const CHUNK_LENGTH = 64 * 1024;

/** How one file is read. */
export interface Format {
  readonly decode: (input: CodecInput) => AsyncIterable<readonly unknown[]>;
  /** Of a format of text. A file at a path is checked by it first. */
  readonly encoding?: string | undefined;
  /** Makes the record of each row that is not passed over. */
  readonly remake?: Remake | undefined;
}

interface RowOptions extends Pick<FileSourceOptions, 'onError' | 'onProgress' | 'onResume'> {
  /** A bad row says which file it is from. */
  readonly isOneOfMany?: boolean;
}

export const isStream = (input: unknown): input is SourceInput<Chunk> =>
  typeof input === 'function' ||
  (typeof input === 'object' && !(input instanceof Uint8Array) && isIterable(input));

/** One read. Its input is closed when the signal fires. */
export class FileRows {
  readonly name: string;
  /** Set once the signal has fired. */
  closing: Promise<void> | undefined;
  readonly #reader = new Reader<Chunk>();
  readonly #seek: CodecInput['seek'];

  constructor(
    private readonly origin: FileLocation | SourceInput<Chunk>,
    private readonly context: SourceContext,
    private readonly options: RowOptions,
    private readonly signal: AbortSignal,
  ) {
    const { name, chunks, seek } = isStream(origin)
      ? { name: context.name, chunks: origin, seek: undefined }
      : contentOf(origin, () => storedBytes(origin, signal, options.onProgress));
    [this.name, this.#seek] = [name, seek];
    this.#reader.open(context.name, chunks);
    // Not in a generator's `finally`, which would wait behind a read of an idle stream.
    signal.addEventListener('abort', () => {
      this.closing = this.#reader.close(true);
      this.closing?.catch(() => undefined); // The source's `close` reports it.
    });
  }

  /** With a bookmark, only those after it, and each with its position. */
  async *deliveries(format: Format, bookmark?: Bookmark): AsyncGenerator<Placed<unknown>> {
    const { name, context } = this;
    await this.#checkEncoding(format);
    const runs = format.decode({
      name,
      chunks: chunksOf(this.#reader, context.name),
      seek: this.#seek,
      declare: context.declare,
      reject: async (row, problem, errorOptions) => {
        if (!bookmark?.isBehind) await this.#reject(row, problem, errorOptions);
        bookmark?.note(row.text);
      },
    });
    let { onResume } = this.options;
    let count = 0;
    for await (const all of runs) {
      const placed = bookmark?.place(all) ?? { records: all };
      const before = count;
      count += all.length;
      if (bookmark) {
        if (context.hasStopped()) return;
        if (bookmark.isBehind) continue;
        onResume?.(bookmark.passed);
        onResume = undefined;
      }
      if (!format.remake) yield* cut(placed, context.wanted);
      else {
        const parts = remade(placed, { all, before }, format.remake, this.#reject);
        for await (const part of parts) yield* cut(part, context.wanted);
      }
    }
    if (!bookmark) return;
    bookmark.end();
    // It covers the bad rows after the last record.
    yield bookmark.place([]);
  }

  readonly #reject: RejectRow = async (row, problem, { file = this.name, ...particulars } = {}) => {
    const { onError, isOneOfMany } = this.options;
    const error = new FileError(file, row.line, problem, particulars);
    if (onError === 'skip') this.context.log.warn(`Skipped ${error.message}`);
    const value: BadRow = isOneOfMany ? { file, ...row } : row;
    const layout = layoutOf.get(row);
    if (layout) layoutOf.set(value, layout);
    await this.context.reject(value, error, onError);
  };

  async #checkEncoding({ encoding }: Format): Promise<void> {
    const { origin, signal } = this;
    if (!encoding || !(origin instanceof PathLocation)) return;
    // A named pipe has no size, and can be read only once. The read tells of any other trouble.
    if ((await origin.size().catch(() => 0)) === 0) return;
    // Gzip reads ahead, so its chunks cannot share their memory.
    const read = () => (isZipped(origin) ? origin.read(signal) : origin.scan(signal));
    await checkText(() => contentOf(origin, read), encoding);
  }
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
function* cut<T>({ records, positionAt }: Placed<T>, wanted: () => number): Generator<Placed<T>> {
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

async function* chunksOf(reader: Reader<unknown>, name: string): AsyncGenerator<Chunk> {
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const chunk = read.value;
    if (typeof chunk !== 'string' && !(chunk instanceof Uint8Array)) {
      const got = describe(chunk);
      throw new OptionError(`${name}: the stream must give bytes or text, but gave ${got}.`);
    }
    for (let start = 0; start < chunk.length; start += CHUNK_LENGTH) {
      // A write ends only in a turn of the event loop. Records that wait for it outlive collections.
      if (start > 0) await nextTurn();
      const end = start + CHUNK_LENGTH;
      yield typeof chunk === 'string' ? chunk.slice(start, end) : chunk.subarray(start, end);
    }
  }
}
