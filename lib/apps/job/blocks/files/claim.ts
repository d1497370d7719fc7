import { constants } from 'node:fs';
import { access, stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { cannotRead, cannotWrite } from '../../../../io/locations/file-error.js';
import type { FileLocation } from '../../../../io/locations/location.js';
import { statOf } from '../../../../io/locations/path.js';
import type { BlockContext } from '../../model/context.js';

type Use = 'read' | 'append' | 'replace';

interface Rival {
  readonly owner: string;
  readonly use: Use;
}

const A_FOLDER = { code: 'EISDIR' };

/** Gives a file's path, unless another block uses it in a way that would lose records. */
export async function claimFile(file: string, use: Use, context: BlockContext): Promise<string> {
  const path = resolve(context.job.dataDir, file);
  const stats = await stat(path, { bigint: true }).catch(() => undefined);
  if (stats && !stats.isFile()) return path;

  // A link is another name for the same file.
  const identity = stats ? `${stats.dev}:${stats.ino}` : path;
  await claimAlone(identity, use, context);
  return path;
}

/** The same for an object in a bucket. */
export async function claimObject(
  location: FileLocation,
  use: Use,
  context: BlockContext,
): Promise<FileLocation> {
  await claimAlone(location.name, use, context);
  return location;
}

async function claimAlone(identity: string, use: Use, context: BlockContext): Promise<void> {
  const other = await claim(`file ${identity}`, use, context);
  if (!other || (other.use === use && use !== 'replace')) return;
  const clash = `${other.owner} ${other.use === 'read' ? 'reads' : 'writes'} this file too`;
  context.refuse(['file'], `${clash}. Write to another one.`);
}

/** Gives the block that was first to claim `what`, if that is another. */
export async function claim(
  what: string,
  use: Use,
  context: BlockContext,
): Promise<Rival | undefined> {
  const { label, job } = context;
  const mine = { label, job, use };
  const first = await context.resource(
    what,
    () => mine,
    () => undefined,
  );
  if (first === mine) return undefined;
  const owner = first.job === job ? first.label : `The job ${first.job.name}`;
  return { owner, use: first.use };
}

export async function checkReadable(path: string): Promise<void> {
  try {
    await access(path, constants.R_OK);
  } catch (error) {
    throw cannotRead(path, error);
  }
  if ((await stat(path)).isDirectory()) throw cannotRead(path, A_FOLDER);
}

/** Leaves the file as it is. */
export async function checkWritable(path: string): Promise<void> {
  const stats = await statOf(path);
  if (stats?.isDirectory()) throw cannotWrite(path, A_FOLDER);
  await access(stats ? path : dirname(path), constants.W_OK).catch((error: unknown) => {
    throw cannotWrite(path, error);
  });
}
