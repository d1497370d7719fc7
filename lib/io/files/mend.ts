import { TornRecord, type Chunk, type FileEncoder } from '../codecs/codec.js';
import { contentOf, isZipped, zipInto } from '../codecs/gzip.js';
import { codeBehind, FileError } from '../locations/file-error.js';
import { publishWhole, type FileLocation } from '../locations/location.js';

/** A file that may be added to. */
export interface Mended {
  /** What must be written before the next record. */
  readonly ending: readonly Chunk[];
  readonly isEmpty: boolean;
  readonly wasTorn: boolean;
}

/** Removes the torn record that a killed process or a failed write has left. */
export async function mend(
  location: FileLocation,
  encoder: FileEncoder<never>,
  wasCut: boolean,
): Promise<Mended> {
  let isZipTorn = false;
  let length = Infinity;
  try {
    const mended = await look(location, encoder, { wasCut }).catch((error: unknown) => {
      if (codeBehind(error) !== 'Z_BUF_ERROR') throw error;
      isZipTorn = true;
      return look(location, encoder, { wasCut: true, isZipTorn }).then(() => undefined);
    });
    if (mended) return { ...mended, wasTorn: false };
  } catch (error) {
    if (!(error instanceof TornRecord)) throw error;
    length = error.start;
  }
  await cutBack(location, length, isZipTorn);
  return { ...(await look(location, encoder, { wasCut: false })), wasTorn: length < Infinity };
}

async function look(
  location: FileLocation,
  encoder: FileEncoder<never>,
  { wasCut, isZipTorn }: { wasCut: boolean; isZipTorn?: boolean },
): Promise<Omit<Mended, 'wasTorn'>> {
  const ending: Chunk[] = [];
  if ((await location.size?.()) === 0) return { ending, isEmpty: true };
  const old = contentOf(location, undefined, { isZipTorn });
  // Only its end tells whether gzip is torn, or holds nothing, so the encoder must not close it.
  let isEmpty = isZipped(location);
  const next = async () => {
    const read = await old.chunks.next();
    isEmpty &&= read.done === true;
    return read;
  };
  try {
    const chunks = { [Symbol.asyncIterator]: () => ({ next }) };
    const resumed = encoder.resume?.({ ...old, chunks, wasCut });
    if (resumed) for await (const chunk of resumed) ending.push(chunk);
    while (isZipped(location) && !(await next()).done);
    return { ending, isEmpty };
  } finally {
    await old.chunks.return(undefined);
  }
}

/** Nothing after a torn gzip member can be read, so such a file is always written anew. */
async function cutBack(location: FileLocation, length: number, isZipTorn: boolean): Promise<void> {
  if (location.truncate && !isZipped(location)) {
    await location.truncate(length);
    return;
  }
  const draft = await location.draft?.();
  if (!draft) {
    const needs = isZipped(location) ? 'draft' : 'truncate or draft';
    const problem = `it ends in a torn record. To remove that, its location needs ${needs}.`;
    throw new FileError(location.name, undefined, problem);
  }
  await publishWhole(draft, async () => {
    const kept = firstBytes(contentOf(location, undefined, { isZipTorn }).chunks, length);
    if (isZipped(location)) await zipInto(draft, kept);
    else for await (const bytes of kept) await draft.write(bytes);
  });
}

async function* firstBytes(chunks: AsyncIterable<Uint8Array>, length: number) {
  for await (const bytes of chunks) {
    yield bytes.subarray(0, length);
    if ((length -= bytes.length) <= 0) return;
  }
}
