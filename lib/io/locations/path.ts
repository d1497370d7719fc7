import { constants, createReadStream, type Stats } from 'node:fs';
import * as fs from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { text, type Rule } from '../../base/options.js';
import { FileError } from './file-error.js';
import type { FileDraft, FileLocation, FileOutput, SeekableFile } from './location.js';
import { hiddenPrefix } from './names.js';
import { WriteNote } from './write-note.js';

interface DraftOnDisk extends Omit<FileDraft, 'publish'> {
  readonly path: string;
  readonly target: string;
  readonly finish: () => Promise<void>;
}

/** Each read is a trip to the thread pool, so it pays to fetch several chunks at a time. */
const READ_BYTES = 512 * 1024;

export const isPath = (value: unknown): value is string | URL =>
  value instanceof URL ? value.protocol === 'file:' : text.accepts(value);

export const pathRule: Rule<string | URL> = { takes: 'a path or a file: URL', accepts: isPath };

/** A file on this machine. */
export class PathLocation implements FileLocation {
  readonly name: string;

  constructor(path: string | URL) {
    this.name = path instanceof URL ? fileURLToPath(path) : path;
  }

  /** For a writer, which must stay with its file if the process changes its folder. */
  absolute(): PathLocation {
    return this.beside(resolve(this.name));
  }

  beside(path: string): PathLocation {
    return new PathLocation(path);
  }

  read(signal?: AbortSignal): AsyncIterable<Uint8Array> {
    return createReadStream(this.name, { signal, highWaterMark: READ_BYTES });
  }

  /** Faster than `read`, but each chunk overwrites the one before. */
  async *scan(signal: AbortSignal): AsyncGenerator<Uint8Array> {
    const handle = await fs.open(this.name);
    try {
      const buffer = Buffer.allocUnsafeSlow(READ_BYTES);
      for (let read; (read = await handle.read(buffer)).bytesRead > 0;) {
        signal.throwIfAborted();
        yield buffer.subarray(0, read.bytesRead);
      }
    } finally {
      await handle.close();
    }
  }

  async size(): Promise<number> {
    try {
      return (await fs.stat(this.name)).size;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return 0;
      throw error;
    }
  }

  async seek(): Promise<SeekableFile> {
    return closedOnError(await fs.open(this.name), seekableOver);
  }

  /** With `isNoted`, `wasCutShort` can later tell whether the last write was finished. With `isMarked` even after `close`. */
  async open(options: {
    append: boolean;
    isNoted?: boolean;
    isMarked?: boolean;
  }): Promise<FileOutput> {
    const { append, isMarked = false, isNoted = false } = options;
    return closedOnError(await fs.open(this.name, 'a'), async (handle) => {
      // A named pipe or a device has no size, and cannot be truncated.
      if (!append && (await handle.stat()).size > 0) await handle.truncate();
      const note = isNoted || isMarked ? new WriteNote(this.name, handle.fd) : undefined;
      let isKept = isMarked;
      return {
        write(bytes) {
          note?.announce(bytes.length);
          return appendWhole(handle, bytes, () => (isKept = true));
        },
        close: () => handle.close().finally(() => note?.close({ isKept })),
      };
    });
  }

  truncate(length: number): Promise<void> {
    return fs.truncate(this.name, length);
  }

  /** A hidden file in the same folder, which is renamed. Unless it `syncsName`, a power cut may undo that. */
  async draft({ syncsName = false } = {}): Promise<FileDraft> {
    const draft = await this.hiddenDraft(crypto.randomUUID().slice(0, 8));
    return {
      ...draft,
      async publish() {
        await draft.finish();
        await fs.rename(draft.path, draft.target);
        if (syncsName) await syncToDisk(dirname(draft.target), { isFolder: true });
      },
    };
  }

  /**
   * Whoever finishes it renames `path` to `target`. It lies in `folder`, or else beside its target.
   * It is open only during a write, so a sink may have thousands.
   */
  async hiddenDraft(label: string, folder?: string): Promise<DraftOnDisk> {
    const { name } = this;
    const old = await statOf(name);
    if (old && !old.isFile()) throw new FileError(name, undefined, 'this is not a plain file.');
    if (old) await fs.access(name, constants.W_OK);
    const target = old ? await fs.realpath(name) : name;
    const path = join(folder ?? dirname(target), `${hiddenPrefix(label)}-${basename(name)}`);
    await (await fs.open(path, 'ax', old && old.mode | constants.S_IWUSR)).close();
    return {
      path,
      target,
      async write(bytes: Uint8Array) {
        if (bytes.length === 0) return;
        // If somebody has deleted it, it must not be made again without its start.
        const handle = await fs.open(path, constants.O_WRONLY | constants.O_APPEND);
        await appendWhole(handle, bytes).finally(() => handle.close());
      },
      async finish() {
        // Else a power cut could leave an empty file where the old one was.
        await syncToDisk(path);
        if (old) await fs.chmod(path, old.mode);
      },
      discard: () => fs.rm(path, { force: true }),
    };
  }
}

/** Makes a folder and those above it, so that they outlast a power cut. */
export async function makeFolder(path: string): Promise<void> {
  const first = await fs.mkdir(path, { recursive: true });
  for (let made = path; first && made.length >= first.length; made = dirname(made)) {
    await syncToDisk(dirname(made), { isFolder: true });
  }
}

/** Gives nothing if the path is missing or cannot be looked at. */
export const statOf = (path: string): Promise<Stats | undefined> =>
  fs.stat(path).catch(() => undefined);

/** Makes a file outlast a power cut, or the names in a folder, which Windows cannot do and need not. */
export async function syncToDisk(path: string, { isFolder = false } = {}): Promise<void> {
  try {
    const handle = await fs.open(path, isFolder ? 'r' : 'r+');
    await handle.sync().finally(() => handle.close());
  } catch (error) {
    if (!isFolder) throw error;
  }
}

/** Makes what can only be read from the start seekable, in the system's temporary folder. */
export async function temporaryCopy(
  chunks: AsyncIterable<Uint8Array | string>,
): Promise<SeekableFile> {
  const path = join(tmpdir(), `rx-sluice-${crypto.randomUUID()}`);
  return closedOnError(await fs.open(path, 'wx+', 0o600), async (copy) => {
    // Without a name it goes with its handle, even if the process is killed.
    await fs.rm(path);
    await fs.writeFile(copy, chunks);
    return seekableOver(copy);
  });
}

export function closedOnError<R>(
  handle: fs.FileHandle,
  use: (handle: fs.FileHandle) => Promise<R>,
): Promise<R> {
  return use(handle).catch(async (error: unknown) => {
    await handle.close();
    throw error;
  });
}

export async function seekableOver(handle: fs.FileHandle): Promise<SeekableFile> {
  return {
    size: (await handle.stat()).size,
    async read(start, length) {
      const bytes = new Uint8Array(length);
      for (let at = 0; at < length;) {
        const { bytesRead } = await handle.read(bytes, at, length - at, start + at);
        if (bytesRead === 0) return bytes.subarray(0, at);
        at += bytesRead;
      }
      return bytes;
    },
    close: () => handle.close(),
  };
}

/** Takes back a write that fails halfway. If that fails too, the sink mends the file. */
async function appendWhole(
  handle: fs.FileHandle,
  bytes: Uint8Array,
  onTorn = (): unknown => undefined,
): Promise<void> {
  let written = 0;
  try {
    while (written < bytes.length) written += (await handle.write(bytes, written)).bytesWritten;
  } catch (error) {
    const takeBack = async () => handle.truncate((await handle.stat()).size - written);
    if (written > 0) await takeBack().catch(onTorn);
    throw error;
  }
}
