import type { _Object } from '@aws-sdk/client-s3';
import { isInSeries } from '../../io/files/path-series.js';
import { hasWildcard, matcherOf, partsOf } from '../../io/folders/pattern.js';
import { SUFFIX } from '../../io/locations/names.js';
import type { Address } from './address.js';
import type { Calls } from './calls.js';
import type { Version } from './download.js';
import { isForbidden, unlessMissing } from './errors.js';

interface Listed extends Version {
  readonly key: string;
  readonly storedAt: number;
}

const listed = (
  key: string,
  { ETag: etag = '', Size: size = 0, LastModified }: _Object,
): Listed => ({ key, etag, size, storedAt: LastModified?.getTime() ?? 0 });

export async function versionAt(calls: Calls, address: Address): Promise<Version> {
  const { ETag: etag = '', ContentLength: size = 0 } = await calls.send('HeadObject', address);
  return { etag, size };
}

/** As on a disk, a key with no wildcard stands for its object or folder, and for the series since then. */
export async function* objectsMatching(calls: Calls, address: Address): AsyncGenerator<Listed> {
  const { Bucket, Key } = address;
  let count = 0;
  async function* under(
    prefix: string,
    isFlat: boolean,
    isMatch = (object: Listed) => object.key !== '',
  ) {
    for await (const object of objectsUnder(calls, { Bucket, Key: prefix }, { isFlat })) {
      // Consoles make an empty object to show a folder.
      if (object.key.endsWith('/') || !isMatch(object)) continue;
      count++;
      yield object;
    }
  }
  const { base, rest } = partsOf(Key);
  if (rest === '') yield* under(base, false);
  else if (hasWildcard(rest)) {
    const glob = rest.replace(/\/$/, '/**');
    const isMatch = matcherOf(glob, { dot: true });
    const prefix = base + glob.replace(/[*?[{\\][^]*/, '');
    yield* under(prefix, !/\/|\*\*/.test(glob), ({ key }) => isMatch(key.slice(base.length)));
  } else {
    const head = await calls.send('HeadObject', address).catch(unlessMissing);
    const own = head && listed(Key, { ...head, Size: head.ContentLength });
    yield* own ? [own] : under(`${Key}/`, false);
    const isLater = ({ key, storedAt }: Listed) =>
      isInSeries(Key, key) && storedAt >= (own?.storedAt ?? 0);
    try {
      if (count === 0) yield* under(Key.replace(SUFFIX, '-'), true, isLater);
    } catch (error) {
      // To read one object takes no right to list.
      if (!own || !isForbidden(error)) throw error;
    }
  }
}

/** The objects whose keys begin with that of `prefix`, a page at a time. With `isFlat`, none in a deeper folder. */
export async function* objectsUnder(
  calls: Calls,
  { Bucket, Key: Prefix }: Address,
  { isFlat = false } = {},
): AsyncGenerator<Listed> {
  const Delimiter = isFlat ? '/' : undefined;
  let ContinuationToken: string | undefined;
  do {
    // XML cannot hold every character that a key can.
    const input = { Bucket, Prefix, Delimiter, ContinuationToken, EncodingType: 'url' as const };
    const page = await calls.send('ListObjectsV2', input);
    for (const { Key = '', ...facts } of page.Contents ?? []) {
      yield listed(page.EncodingType ? decodeURIComponent(Key.replaceAll('+', ' ')) : Key, facts);
    }
    ContinuationToken = page.IsTruncated ? page.NextContinuationToken : undefined;
  } while (ContinuationToken);
}

/** The unfinished uploads whose keys begin with that of `prefix`. */
export async function uploadsUnder(
  calls: Calls,
  { Bucket, Key: Prefix }: Address,
  isWanted: (key: string) => boolean,
): Promise<(Address & { readonly UploadId: string })[]> {
  const uploads = [];
  for (let markers = {}; ;) {
    const page = await calls.send('ListMultipartUploads', { Bucket, Prefix, ...markers });
    for (const { Key = '', UploadId = '' } of page.Uploads ?? []) {
      if (isWanted(Key)) uploads.push({ Bucket, Key, UploadId });
    }
    if (!page.IsTruncated) return uploads;
    markers = { KeyMarker: page.NextKeyMarker, UploadIdMarker: page.NextUploadIdMarker };
  }
}
