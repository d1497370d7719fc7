import type { Address } from './address.js';
import type { Calls } from './calls.js';
import type { Version } from './download.js';

/** The objects whose keys begin with that of `prefix`, a page at a time. With `isFlat`, none in a deeper folder. */
export async function* objectsUnder(
  calls: Calls,
  { Bucket, Key: Prefix }: Address,
  { isFlat = false } = {},
): AsyncGenerator<Version & { readonly key: string }> {
  const Delimiter = isFlat ? '/' : undefined;
  let ContinuationToken: string | undefined;
  do {
    // XML cannot hold every character that a key can.
    const input = { Bucket, Prefix, Delimiter, ContinuationToken, EncodingType: 'url' as const };
    const page = await calls.send('ListObjectsV2', input);
    for (const { Key = '', ETag: etag = '', Size: size = 0 } of page.Contents ?? []) {
      const key = page.EncodingType ? decodeURIComponent(Key.replaceAll('+', ' ')) : Key;
      yield { key, etag, size };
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
