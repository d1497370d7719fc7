import type { S3Client } from '@aws-sdk/client-s3';
import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument } from '../lib/base/options.js';
import { folderSource } from '../lib/io/folders/folder-source.js';
import type { FolderSettings } from '../lib/io/folders/options.js';
import { addressRule } from '../lib/systems/s3/address.js';
import { Calls } from '../lib/systems/s3/calls.js';
import { S3Location } from '../lib/systems/s3/location.js';
import { readObjectsOptions } from '../lib/systems/s3/object-options.js';
import type { ReadObjectsOptions, S3Object } from '../lib/systems/s3/object-options.js';
import { wholeObjects } from '../lib/systems/s3/object-reader.js';
import { clientRule } from '../lib/systems/s3/options.js';

/**
 * Reads each object that a glob matches as one record, in the order of their keys. With a `checkpoint`
 * it passes over those that are finished, and with `follow` it waits for more.
 *
 * A batch ends at about 4 MB, and it fetches up to 8 MB ahead. A larger object goes alone.
 */
export function readObjects(
  client: S3Client,
  address: string,
  options: ReadObjectsOptions = {},
): Observable<S3Object[]> {
  checkArgument('readObjects', 'client', client, clientRule);
  checkArgument('readObjects', 'address', address, addressRule);
  const settings = settingsOf('readObjects', options, readObjectsOptions);
  const location = new S3Location(new Calls(client, settings), address);
  // An object is never seen before it is whole, so there is nothing to wait for.
  const forFolder = { ...settings, settleMs: 0, waitMs: 0 } as FolderSettings;
  return folderSource('readObjects', location, forFolder, wholeObjects(location.name, settings));
}
