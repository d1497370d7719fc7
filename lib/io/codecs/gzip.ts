// Gzip stands between a location and a format, wherever a name ends in `.gz`.
import { pipeline, promises as streams } from 'node:stream';
import { promisify } from 'node:util';
import { constants, createGunzip, createGzip, gzip } from 'node:zlib';
import type { AnyIterable } from '../../kernel/flow/reader.js';
import { cannotRead } from '../locations/file-error.js';
import type { FileDraft, FileLocation } from '../locations/location.js';
import { StreamLocation } from '../locations/stream.js';
import type { Chunk, FileContent } from './codec.js';

const zip = promisify(gzip);

/** A stream bears its sink's name, which says nothing of its bytes. */
export const isZipped = (location: FileLocation): boolean =>
  /\.gz$/i.test(location.name) && !(location instanceof StreamLocation);

/** What a location holds. `read` gives its bytes as they are stored. Torn gzip gives what it can. */
export function contentOf(
  location: FileLocation,
  read = (): AnyIterable<Uint8Array> => location.read?.() ?? [],
  { isZipTorn = false } = {},
): FileContent & { readonly chunks: AsyncGenerator<Uint8Array> } {
  const { name } = location;
  const unzipping = isZipTorn ? { finishFlush: constants.Z_SYNC_FLUSH } : {};
  async function* chunks(): AsyncGenerator<Uint8Array> {
    try {
      // `pipeline` hands the location's errors on to the stream that is read here.
      yield* isZipped(location)
        ? pipeline(read(), createGunzip(unzipping), () => undefined)
        : read();
    } catch (error) {
      throw cannotRead(name, error);
    }
  }
  const seek = isZipped(location) ? undefined : location.seek?.bind(location);
  return { name, chunks: chunks(), seek };
}

/** The bytes to store for one write. Each is a whole gzip member, so the file can be read after any. */
export function storedForm(chunk: Chunk, location: FileLocation): Promise<Uint8Array> | Uint8Array {
  if (isZipped(location)) return zip(chunk);
  return typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
}

export function zipInto(draft: FileDraft, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  return streams.pipeline(chunks, createGzip(), async (zipped: AsyncIterable<Uint8Array>) => {
    for await (const bytes of zipped) await draft.write(bytes);
  });
}
