import { optionName } from '../../base/description.js';
import { digits } from '../../base/options.js';
import { MOST_BYTES } from '../../base/size.js';
import { textsOf } from '../../io/codecs/codec.js';
import type { FileUse, FormatOf } from '../../io/folders/folder-read.js';
import { partsOf } from '../../io/folders/pattern.js';
import { cannotRead, FileError } from '../../io/locations/file-error.js';
import type { FileLocation, ListedFile } from '../../io/locations/location.js';
import type { S3Location } from './location.js';
import type { ReadObjectsSettings, S3Object } from './object-options.js';

/** A small object takes a round trip and little else, so the next few are fetched meanwhile. */
const AHEAD = { objects: 7, bytes: 2 * MOST_BYTES };

/** The format in which each file is one record, with its bytes as they are. */
export function wholeObjects(pattern: string, settings: ReadObjectsSettings): FormatOf {
  const { maxObjectBytes, onError } = settings;
  const { base } = partsOf(pattern);
  /** Each listing makes new files, so no subscription gets another's. */
  const fetching = new WeakMap<ListedFile, Promise<S3Object>>();

  function fetch(file: ListedFile, signal: AbortSignal): Promise<S3Object> {
    const known = fetching.get(file);
    if (known) return known;
    const { name: address } = file.location;
    const download = (file.location as FileLocation & Pick<S3Location, 'download'>).download(
      signal,
    );
    const object = download.whole(file.size).then(
      (body) => {
        const key = address.slice(base.length);
        return { key, body, contentType: download.contentType, address, etag: file.version };
      },
      (error: unknown) => Promise.reject(cannotRead(address, error)),
    );
    object.catch(() => undefined); // It is told in its turn.
    fetching.set(file, object);
    return object;
  }

  async function* read(file: ListedFile, use: FileUse): AsyncGenerator<S3Object[]> {
    const { context, signal } = use;
    const { location, size } = file;
    if (size > maxObjectBytes) {
      const problem = `it has ${digits(size)} bytes. Leave it out, or raise ${optionName(settings, 'maxObjectBytes')}.`;
      const error = new FileError(location.name, undefined, problem);
      if (onError === 'skip') context.log.warn(`Skipped ${error.message}`);
      await context.reject({ address: location.name, size }, error, onError);
      return;
    }
    const own = fetch(file, signal);
    fetching.delete(file);
    let bytes = 0;
    for (const next of use.upcoming(AHEAD.objects)) {
      if ((bytes += next.size) > AHEAD.bytes) break;
      if (next.size <= maxObjectBytes) void fetch(next, signal);
    }
    const records = [await own];
    // Its version stands for its content, which so need not be hashed.
    textsOf.set(records, [file.version]);
    use.onProgress?.(1);
    yield records;
  }

  return (file, use) => ({ decode: () => read(file, use) });
}
