import { SluiceError } from '../../base/errors.js';
import { describe, matching } from '../../base/options.js';

/** An object, as the client's commands name it. */
export interface Address {
  readonly Bucket: string;
  readonly Key: string;
}

const ADDRESS = /^s3:\/\/([\w.-]+)(?:\/([^]*))?$/;
const LONGEST_KEY = 1024;

export const addressRule = matching(ADDRESS, "an address such as 's3://bucket/folder/file.csv'");

export const folderRule = matching(
  /^s3:\/\/[\w.-]+(\/(?!\.{1,2}(\/|$))[^/*]+)*\/?$/,
  "a bucket or a folder, such as 's3://bucket/thumbnails/'",
);

/** The key is taken as it is written, as AWS's own tools take it, and not as part of a URL. */
export function addressOf(name: string): Address {
  const [, Bucket = '', Key = ''] = ADDRESS.exec(name) ?? [];
  return { Bucket, Key };
}

export const nameOf = ({ Bucket, Key }: Address): string => `s3://${Bucket}/${Key}`;

/** Throws unless an object can be stored under this very key. */
export function checkKey(key: string): void {
  const problem = problemOf(key);
  if (problem) throw new SluiceError(`the key ${describe(key)} ${problem}`);
}

function problemOf(key: string): string | undefined {
  if (key === '' || key.endsWith('/')) return 'names a folder, and no object';
  // Clients, proxies and stores resolve these, each in its own way.
  if (/(^|\/)\.{0,2}(\/|$)/.test(key)) return "has a part that is empty, '.' or '..'";
  if (!key.isWellFormed()) return 'has half of a surrogate pair';
  if (/\p{Cc}/u.test(key)) return 'has a control character';
  return Buffer.byteLength(key) > LONGEST_KEY ? 'is over 1,024 bytes' : undefined;
}
