import type { CompletedPart } from '@aws-sdk/client-s3';
import { SluiceError } from '../../base/errors.js';
import { publishWhole, type FileDraft } from '../../io/locations/location.js';
import { Pile } from '../../io/locations/pile.js';
import { checkKey, type Address } from './address.js';
import type { Calls } from './calls.js';
import { unlessMissing } from './errors.js';
import { uploadsUnder } from './listing.js';

const PART_BYTES = 8 * 2 ** 20;
/** S3 takes 10,000 parts, so their size doubles after each so many. */
const PARTS_OF_A_SIZE = 2000;
const MOST_PARTS = 10_000;

/** The name of an object's own id among its metadata. */
export const ID = 'sluice-id';

/** All that it takes to complete an upload, in any process. */
export interface Uploaded {
  readonly id: string;
  readonly uploadId: string;
  readonly parts: CompletedPart[];
}

/** Says no if the upload is gone, and has made no object. */
export async function complete(
  calls: Calls,
  address: Address,
  { id, uploadId: UploadId, parts: Parts }: Uploaded,
): Promise<boolean> {
  const input = { ...address, UploadId, MultipartUpload: { Parts } };
  if (await calls.send('CompleteMultipartUpload', input).catch(unlessMissing)) return true;
  // An earlier attempt may have done it, whose reply was lost.
  const found = await calls.send('HeadObject', address).catch(unlessMissing);
  return found?.Metadata?.[ID] === id;
}

/** An object that nobody sees until it is whole. One part is sent while the next gathers. */
export class Upload implements FileDraft {
  size = 0;
  readonly #id: string;
  readonly #head: object;
  readonly #pile = new Pile();
  readonly #parts: CompletedPart[] = [];
  readonly #discarding = new AbortController();
  #uploadId: string | undefined;
  #sending: Promise<void> | undefined;
  #sendingBytes = 0;

  constructor(
    private readonly calls: Calls,
    private readonly address: Address,
    { id = crypto.randomUUID(), contentType }: { id?: string; contentType?: string } = {},
  ) {
    checkKey(address.Key);
    this.#id = id;
    this.#head = { ContentType: contentType, Metadata: { [ID]: id } };
  }

  get heldBytes(): number {
    return this.#pile.heldBytes + this.#sendingBytes;
  }

  async write(bytes: Uint8Array): Promise<void> {
    this.size += bytes.length;
    for (let rest = bytes; rest.length > 0;) {
      const partBytes = PART_BYTES * 2 ** Math.floor(this.#parts.length / PARTS_OF_A_SIZE);
      if (this.#pile.length === partBytes) await this.#sendPart();
      else {
        const piece = rest.subarray(0, partBytes - this.#pile.length);
        this.#pile.add(piece, partBytes);
        rest = rest.subarray(piece.length);
      }
    }
  }

  async publish(): Promise<void> {
    const { calls, address } = this;
    if (this.#uploadId === undefined) {
      await calls.send('PutObject', { ...address, ...this.#head, Body: this.#pile.take() });
      return;
    }
    const uploaded = await this.finish();
    await this.#abortAbandoned().catch(() => undefined);
    if (!(await complete(calls, address, uploaded)))
      throw new SluiceError('its upload has been aborted');
  }

  /** Writes and publishes all of it, or leaves nothing. */
  store(chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>): Promise<void> {
    return publishWhole(this, async () => {
      for await (const bytes of chunks) await this.write(bytes);
    });
  }

  /** Sends all of it, and leaves it to `complete`. */
  async finish(): Promise<Uploaded> {
    await this.#sendPart();
    await this.#sending;
    return { id: this.#id, uploadId: this.#uploadId as string, parts: this.#parts };
  }

  async discard(): Promise<void> {
    this.#pile.take();
    this.#discarding.abort();
    await this.#sending?.catch(() => undefined);
    if (this.#uploadId === undefined) return;
    const upload = { ...this.address, UploadId: this.#uploadId };
    await this.calls.tidying.send('AbortMultipartUpload', upload).catch(unlessMissing);
  }

  async #sendPart(): Promise<void> {
    const { calls, address } = this;
    await this.#sending;
    const UploadId = (this.#uploadId ??= await this.#begin());
    const [part, Body] = [{ PartNumber: this.#parts.length + 1 }, this.#pile.take()];
    if (this.#parts.push(part) > MOST_PARTS)
      throw new SluiceError('it is over 500 GB. Set rollRows or rollBytes');
    this.#sendingBytes = Body.length;
    this.#sending = calls
      .send('UploadPart', { ...address, UploadId, ...part, Body }, this.#discarding.signal)
      .then(({ ETag, ChecksumCRC32 }) => {
        Object.assign(part, { ETag, ChecksumCRC32 });
        this.#sendingBytes = 0;
      });
    this.#sending.catch(() => undefined); // The next call tells.
  }

  async #begin(): Promise<string | undefined> {
    // Newer clients give each part a checksum, and the upload must then say so from its start.
    const { config } = this.calls.client as {
      config: { requestChecksumCalculation?: () => Promise<string> };
    };
    const isSummed = (await config.requestChecksumCalculation?.()) === 'WHEN_SUPPORTED';
    const ChecksumAlgorithm = isSummed ? ('CRC32' as const) : undefined;
    const input = { ...this.address, ...this.#head, ChecksumAlgorithm };
    return (await this.calls.send('CreateMultipartUpload', input)).UploadId;
  }

  /** A killed process leaves its upload. One of this key that got no part during all of this one is such. */
  async #abortAbandoned(): Promise<void> {
    const { address } = this;
    const calls = this.calls.tidying;
    const uploads = await uploadsUnder(calls, address, (key) => key === address.Key);
    if (uploads.length < 2) return;
    const timesOf = async (UploadId: string | undefined): Promise<number[]> => {
      const { Parts = [], IsTruncated } = await calls.send('ListParts', { ...address, UploadId });
      return IsTruncated ? [] : Parts.map(({ LastModified }) => Number(LastModified));
    };
    const [since = 0] = await timesOf(this.#uploadId);
    for (const upload of uploads) {
      const last = (await timesOf(upload.UploadId)).at(-1) ?? Infinity;
      if (last < since) await calls.send('AbortMultipartUpload', upload);
    }
  }
}
