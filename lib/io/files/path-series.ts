// A path holds a whole result or nothing. One that takes several files lies beside it, as a series.
import { randomUUID } from 'node:crypto';
import { readdir, rename } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { beforeSuffix, SUFFIX } from '../locations/names.js';
import { statOf } from '../locations/path.js';

/** In a bucket, a file that a commit covers has its writer's tag too. */
const TAG = /^-\d{8}T\d{9}Z-\d{6,}(-[\da-f]{8}){1,2}$/;

const stampOf = (at: number): string => new Date(at).toISOString().replace(/[-:.]/g, '');

/** These names sort by age, and differ between processes. */
export function nameInSeries(name: string, at: number, count: number): string {
  const tag = `-${stampOf(at)}-${String(count).padStart(6, '0')}-${randomUUID().slice(0, 8)}`;
  return beforeSuffix(name, tag);
}

export function isInSeries(name: string, other: string): boolean {
  const at = name.search(SUFFIX);
  return (
    other.startsWith(name.slice(0, at)) &&
    other.endsWith(name.slice(at)) &&
    TAG.test(other.slice(at, other.length - name.length + at))
  );
}

/** Whether it is in the series, and was begun no later than `time`. */
export function isInSeriesBy(name: string, other: string, time: number): boolean {
  const [at, stamp] = [name.search(SUFFIX) + 1, stampOf(time)];
  return isInSeries(name, other) && other.slice(at, at + stamp.length) <= stamp;
}

/** The paths of the finished files beside a path, oldest first. */
export async function seriesOf(path: string): Promise<string[]> {
  const [folder, name] = [dirname(path), basename(path)];
  const names = (await readdir(folder).catch(() => [])).filter((other) => isInSeries(name, other));
  return names.sort().map((other) => join(folder, other));
}

/** The file at the path, or if there is none its series. */
export async function filesAt(path: string): Promise<string[]> {
  const series = (await statOf(path)) ? [] : await seriesOf(path);
  return series.length > 0 ? series : [path];
}

/** Makes the file at the path, if there is one, a part of its series that comes before `before`. */
async function joinSeries(path: string, before: number): Promise<void> {
  const old = await statOf(path);
  if (!old?.isFile() || old.size === 0) return;
  try {
    await rename(path, nameInSeries(path, Math.min(old.mtimeMs, before), 0));
  } catch (error) {
    // Another process was first.
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
  }
}

/** Moves a file to the path if it is all of the result. In this order, two processes cannot both do so. */
export async function leaveSeries(path: string, file: string): Promise<void> {
  if ((await seriesOf(path)).length !== 1 || (await statOf(path))) return;
  await rename(file, path);
  // It would hide a file that another writer has added meanwhile.
  if ((await seriesOf(path)).length > 0) await joinSeries(path, Infinity);
}

/** Calls `publish` to add a file to the series, which a file at the path would hide. */
export async function addToSeries(
  path: string,
  before: number,
  publish: () => unknown,
): Promise<void> {
  await joinSeries(path, before);
  await publish();
  // Another writer may have left the series meanwhile. Each looks after its own move, so one sees the other.
  await joinSeries(path, before);
}
