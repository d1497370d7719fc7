// A sink replaces its file unless a source acknowledges, and `concat` may bring such a source later.
// What earlier runs had from that will not come again, so the old content is kept until the end.
import { constants } from 'node:fs';
import { copyFile, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { statOf } from '../locations/path.js';
import { nameInSeries } from './path-series.js';

const asideOf = (path: string): string => join(dirname(path), `.replaced-${basename(path)}`);

/** A copy, so that the file keeps its links and its readers. One that a failed run has left is older, and stays. */
export async function setAside(path: string): Promise<void> {
  const [old, aside] = [await statOf(path), asideOf(path)];
  if (!old?.isFile() || old.size === 0 || (await statOf(aside))) return;
  const partial = `${aside}.partial`;
  try {
    await copyFile(path, partial, constants.COPYFILE_FICLONE);
    await rename(partial, aside);
  } catch {
    // A file may be writable in a folder that is not, or on a disk with no room for a copy.
    await rm(partial, { force: true }).catch(() => undefined);
  }
}

/** Gives the name that the old content now has, if there is any. */
export async function bringBack(path: string): Promise<string | undefined> {
  const aside = await statOf(asideOf(path));
  if (!aside) return undefined;
  const name = nameInSeries(path, aside.mtimeMs, 0);
  await rename(asideOf(path), name);
  return name;
}

export const dropAside = (path: string): Promise<void> =>
  rm(asideOf(path), { force: true }).catch(() => undefined);
