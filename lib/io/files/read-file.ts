import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { cannotRead } from '../locations/file-error.js';

/** Each read is a trip to the thread pool, so it pays to fetch several chunks at a time. */
const READ_BYTES = 512 * 1024;

export const isZipped = (path: string): boolean => /\.gz$/i.test(path);

/** The bytes of a file, unzipped if its name ends in `.gz`. It is opened by the first read. */
export async function* readFile(
  path: string,
  signal?: AbortSignal,
  onProgress?: (fraction: number) => void,
): AsyncGenerator<Uint8Array> {
  try {
    const size = onProgress ? (await stat(path)).size : 0;
    const file = createReadStream(path, { signal, highWaterMark: READ_BYTES });
    // `pipeline` hands the file's errors on to the stream that is read here.
    const content = isZipped(path) ? pipeline(file, createGunzip(), () => undefined) : file;
    for await (const bytes of content as AsyncIterable<Uint8Array>) {
      // A named pipe has no size, and a file may grow.
      if (size > 0) onProgress?.(Math.min(1, file.bytesRead / size));
      yield bytes;
    }
  } catch (error) {
    if (signal?.aborted) return;
    throw cannotRead(path, error);
  }
}
