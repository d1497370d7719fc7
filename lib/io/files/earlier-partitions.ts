import { readdir } from 'node:fs/promises';
import type { FileLocation } from '../locations/location.js';
import { splitName } from '../locations/names.js';
import { PathLocation } from '../locations/path.js';
import { isInSeriesBy } from './path-series.js';

/** A file of the target's series that was begun by this time, in a partition of the same kind as `folder`. */
export async function earlierPartition(
  target: FileLocation,
  folder: string,
  time: number,
): Promise<string | undefined> {
  const [root, name] = splitName(target.name);
  const start = folder.slice(0, folder.indexOf('=') + 1);
  const files = target instanceof PathLocation ? onDisk(root, start) : listed(target, root + start);
  for await (const file of files) if (isInSeriesBy(name, splitName(file)[1], time)) return file;
  return undefined;
}

async function* onDisk(folder: string, start = ''): AsyncGenerator<string> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (!entry.name.startsWith(start)) continue;
    if (entry.isDirectory()) yield* onDisk(`${folder}${entry.name}/`);
    else yield folder + entry.name;
  }
}

async function* listed(target: FileLocation, start: string): AsyncGenerator<string> {
  for await (const { location } of target.beside?.(`${start}*/**`).list?.() ?? [])
    yield location.name;
}
