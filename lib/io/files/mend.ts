import { createReadStream, createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { constants, createGunzip, createGzip } from 'node:zlib';
import { codeBehind } from '../locations/file-error.js';
import { draftFor } from './draft.js';
import { isZipped, readFile } from './read-file.js';

export const LINE_FEED = 10;

/** Looks at a file's content, and gives the text that would end its last record. */
export type Ending = (content: AsyncIterable<Uint8Array>) => Promise<string>;

const lineEnding: Ending = async (content) => {
  let last = LINE_FEED;
  for await (const bytes of content) last = bytes.at(-1) ?? last;
  return last === LINE_FEED ? '' : '\n';
};

/**
 * Readies a file that a killed process may have torn, and gives what must be added before the next
 * record. Nothing is removed, since a torn line looks just like a whole one that lacks its end.
 */
export async function mend(path: string, ending?: Ending): Promise<string> {
  const size = (await stat(path).catch(() => undefined))?.size ?? 0;
  if (size === 0) return '';
  if (!ending && !isZipped(path)) return lineEnding(createReadStream(path, { start: size - 1 }));
  const look = () => (ending ?? lineEnding)(readFile(path));
  try {
    return await look();
  } catch (error) {
    if (codeBehind(error) !== 'Z_BUF_ERROR') throw error;
    await zipAgain(path);
    return look();
  }
}

/** Nothing after a torn gzip member can be read, so what can be read is zipped anew. */
async function zipAgain(path: string): Promise<void> {
  const draft = await draftFor(path);
  try {
    const unzip = createGunzip({ finishFlush: constants.Z_SYNC_FLUSH });
    await pipeline(createReadStream(path), unzip, createGzip(), createWriteStream(draft.path));
    await draft.publish();
  } finally {
    await draft.discard();
  }
}
