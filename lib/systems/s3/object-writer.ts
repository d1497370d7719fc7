import { PartialWriteError, SluiceError } from '../../base/errors.js';
import { cannotWrite } from '../../io/locations/file-error.js';
import { checkKey, nameOf, type Address } from './address.js';
import type { Calls } from './calls.js';
import type { ObjectToWrite } from './object-options.js';
import { Upload } from './upload.js';

/** Throws for a record that is no object. The folder's key is empty, or ends in a slash. */
function addressFor(record: unknown, folder: Address): Address {
  const { key, body, contentType } = (record ?? {}) as Record<string, unknown>;
  const isBody = body instanceof Uint8Array || (typeof body === 'string' && body.isWellFormed());
  if (typeof key !== 'string' || !isBody) {
    throw new SluiceError('a record needs a key, and a body of bytes or well-formed text');
  }
  const isType = typeof contentType === 'string' && /^[ -~]{1,255}$/.test(contentType);
  if (contentType !== undefined && !isType) {
    throw new SluiceError("contentType must be a media type, such as 'image/png'");
  }
  checkKey(folder.Key + key);
  return { ...folder, Key: folder.Key + key };
}

/** Stores records in turn. It names every one that is at fault, so any other failure is none of theirs. */
export async function writeObjects(
  calls: Calls,
  folder: Address,
  records: readonly unknown[],
): Promise<void> {
  const rejected = new Map<number, unknown>();
  for (const [at, record] of records.entries()) {
    let address: Address;
    try {
      address = addressFor(record, folder);
    } catch (error) {
      rejected.set(at, cannotWrite(nameOf(folder), error));
      continue;
    }
    const { body, contentType } = record as ObjectToWrite;
    const bytes = typeof body === 'string' ? Buffer.from(body) : body;
    await new Upload(calls, address, { contentType }).store([bytes]).catch((error: unknown) => {
      throw cannotWrite(nameOf(address), error);
    });
  }
  if (rejected.size > 0) throw new PartialWriteError(rejected);
}
