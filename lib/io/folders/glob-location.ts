// The walk is our own, since glob libraries hide a folder that cannot be read. Its files would be missed.
import type { BigIntStats, Dirent } from 'node:fs';
import { open, readdir, stat, type FileHandle } from 'node:fs/promises';
import { sep } from 'node:path';
import { wallTime } from '../../base/clock.js';
import { seriesOf } from '../files/path-series.js';
import { cannotRead, FileError } from '../locations/file-error.js';
import type { FileLocation, ListedFile, SeekableFile } from '../locations/location.js';
import { closedOnError, PathLocation, seekableOver, statOf } from '../locations/path.js';
import { hasWildcard, isPassedOver, matcherOf, partsOf } from './pattern.js';

const STATS_AT_ONCE = 64;
const READ_BYTES = 512 * 1024;
const ANY_DEPTH = '**';

const withSlashes = (path: string): string => path.replaceAll(sep, '/');

/** The time of a change of status comes last, since a rename sets it too. */
const versionOf = ({ ino, birthtimeNs, size, mtimeNs, ctimeNs }: BigIntStats): string =>
  [ino, birthtimeNs, size, mtimeNs, ctimeNs].map((number) => number.toString(36)).join(':');

/** What a file's version keeps when it is renamed. */
export const identityOf = (version: string): string => version.replace(/:[^:]*$/, '');

/** What it keeps when it grows too. Inodes are used again, so that takes a time of birth. */
export function fileOf(version: string): string {
  const [inode, birth] = version.split(':');
  return birth === '0' ? identityOf(version) : [inode, birth].join(':');
}

/** The files on this machine that a glob matches. A folder stands for all below it. */
export class GlobLocation implements FileLocation {
  readonly name: string;

  constructor(pattern: string | URL) {
    this.name = withSlashes(new PathLocation(pattern).name);
  }

  /** Whether it would find a file at this path. */
  covers(path: string): boolean {
    const { name } = this;
    const file = withSlashes(path);
    return matcherOf(name)(file) || matcherOf(`${name.replace(/\/$/, '')}/${ANY_DEPTH}`)(file);
  }

  async *list(signal?: AbortSignal): AsyncGenerator<ListedFile> {
    const paths = await this.#paths(signal);
    for (let at = 0; at < paths.length; at += STATS_AT_ONCE) {
      signal?.throwIfAborted();
      const files = await Promise.all(paths.slice(at, at + STATS_AT_ONCE).map(listed));
      yield* files.filter((file) => file !== undefined);
    }
  }

  async #paths(signal: AbortSignal | undefined): Promise<string[]> {
    const { name } = this;
    const found = new Set<string>();
    const itself = await statOf(name);
    if (itself?.isDirectory()) await walk(name.replace(/\/?$/, '/'), [ANY_DEPTH], found, signal);
    else if (itself) {
      found.add(name);
      // The file has replaced an older series, but a later one adds to it.
      for (const path of await seriesOf(name))
        if (((await statOf(path))?.mtimeMs ?? 0) >= itself.mtimeMs) found.add(withSlashes(path));
    } else {
      const { base, rest } = partsOf(name);
      if (!(await statOf(base || '.'))?.isDirectory()) {
        throw new FileError(base, undefined, 'there is no such folder.');
      }
      if (!hasWildcard(rest)) return (await seriesOf(name)).map(withSlashes);
      await walk(base, rest.replace(/\/$/, `/${ANY_DEPTH}`).split(/\/+/), found, signal);
    }
    return [...found];
  }
}

async function walk(
  folder: string,
  globs: readonly string[],
  found: Set<string>,
  signal: AbortSignal | undefined,
): Promise<void> {
  signal?.throwIfAborted();
  const [glob = '*', ...below] = globs;
  const enter = async (name: string): Promise<unknown> =>
    below.length > 0 ? walk(`${folder}${name}/`, below, found, signal) : found.add(folder + name);
  if (!hasWildcard(glob)) {
    await enter(glob);
    return;
  }
  const entries = await unlessGone(folder, readdir(folder || '.', { withFileTypes: true }));
  const isWanted = ({ name }: Dirent): boolean =>
    !isPassedOver(name, glob, below.length > 0 || glob === ANY_DEPTH);
  if (glob !== ANY_DEPTH) {
    const isMatch = matcherOf(glob);
    for (const entry of entries ?? [])
      if (isMatch(entry.name) && isWanted(entry)) await enter(entry.name);
    return;
  }
  await walk(folder, below, found, signal);
  // It follows no link, which could lead in a circle.
  for (const entry of entries ?? []) {
    if (entry.isDirectory() && isWanted(entry))
      await walk(`${folder}${entry.name}/`, globs, found, signal);
  }
}

const unlessGone = <R>(path: string, asking: Promise<R>): Promise<R | undefined> =>
  asking.catch((error: unknown) => {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    throw cannotRead(path, error);
  });

async function listed(path: string): Promise<ListedFile | undefined> {
  const stats = await unlessGone(path, stat(path, { bigint: true }));
  if (!stats?.isFile()) return undefined;
  const version = versionOf(stats);
  const quietMs = wallTime() - Number(stats.mtimeMs);
  return { location: new OneVersion(path, version), size: Number(stats.size), version, quietMs };
}

/** A file as it was listed. It fails rather than give bytes that were written since. */
class OneVersion extends PathLocation {
  constructor(
    path: string,
    private readonly version: string,
  ) {
    super(path);
  }

  override async *read(signal?: AbortSignal): AsyncGenerator<Uint8Array> {
    const file = await this.seek();
    try {
      for (let at = 0; at < file.size; at += READ_BYTES) {
        signal?.throwIfAborted();
        yield await file.read(at, Math.min(READ_BYTES, file.size - at));
      }
    } finally {
      await file.close();
    }
  }

  override async seek(): Promise<SeekableFile> {
    return closedOnError(await open(this.name), async (handle) => {
      const file = await seekableOver(handle);
      await this.#check(handle);
      const read = async (start: number, length: number): Promise<Uint8Array> => {
        const bytes = await file.read(start, length);
        await this.#check(handle);
        return bytes;
      };
      return { ...file, read };
    });
  }

  async #check(handle: FileHandle): Promise<void> {
    const now = versionOf(await handle.stat({ bigint: true }));
    if (identityOf(now) === identityOf(this.version)) return;
    throw new FileError(this.name, undefined, 'it has changed since it was listed.');
  }
}
