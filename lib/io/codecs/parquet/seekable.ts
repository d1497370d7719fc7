import { randomUUID } from 'node:crypto';
import { open, rm, writeFile, type FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Pass } from '../../files/file-source.js';
import { isZipped } from '../../files/read-file.js';
import { demand } from './problem.js';

/** Parquet keeps its index at the end, so what can only be read from the start is copied first. */
export async function openSeekable({ chunks, file, isPath }: Pass): Promise<FileHandle> {
  if (isPath && !isZipped(file)) return open(file);
  const path = join(tmpdir(), `rx-sluice-${randomUUID()}`);
  const copy = await open(path, 'wx+', 0o600);
  try {
    // Without a name it goes with its handle, even if the process is killed.
    await rm(path);
    await writeFile(copy, chunks);
    return copy;
  } catch (error) {
    await copy.close();
    throw error;
  }
}

export interface Seekable {
  readonly size: number;
  readonly read: (start: number, length: number) => Promise<Uint8Array<ArrayBuffer>>;
}

export async function seekableOver(handle: FileHandle): Promise<Seekable> {
  const { size } = await handle.stat();
  return {
    size,
    async read(start, length) {
      const bytes = new Uint8Array(length);
      for (let at = 0; at < length;) {
        const { bytesRead } = await handle.read(bytes, at, length - at, start + at);
        demand(bytesRead > 0, 'it was cut short while being read');
        at += bytesRead;
      }
      return bytes;
    },
  };
}
