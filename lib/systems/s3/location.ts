import type { S3Client } from '@aws-sdk/client-s3';
import { settingsOf } from '../../base/description.js';
import { checkArgument } from '../../base/options.js';
import type {
  FileDraft,
  FileLocation,
  ListedFile,
  LocationUse,
  SeekableFile,
} from '../../io/locations/location.js';
import { STAGING, type Staging, type StagingLocation } from '../../io/locations/staging.js';
import { addressOf, addressRule, nameOf, type Address } from './address.js';
import { Calls } from './calls.js';
import { Download, seekable, type Version } from './download.js';
import { unlessMissing } from './errors.js';
import { objectsMatching, versionAt } from './listing.js';
import { clientRule, s3Options, type S3Options } from './options.js';
import { BucketStaging } from './staging.js';
import { Upload } from './upload.js';

/**
 * An object, or for `readFiles` all that a glob matches, as a location for any file reader or sink.
 * What it writes is seen whole or not at all. The client stays yours.
 */
export function s3(client: S3Client, address: string, options: S3Options = {}): FileLocation {
  checkArgument('s3', 'client', client, clientRule);
  checkArgument('s3', 'address', address, addressRule);
  return new S3Location(new Calls(client, settingsOf('s3', options, s3Options)), address);
}

export class S3Location implements StagingLocation {
  readonly name: string;
  readonly address: Address;
  // Private, so that printing a location shows no client, and so no credentials.
  readonly #calls: Calls;
  readonly #version: Version | undefined;

  /** With a `version`, it reads no other. */
  constructor(calls: Calls, name: string, version?: Version) {
    this.address = addressOf(name);
    this.name = nameOf(this.address);
    this.#calls = calls;
    this.#version = version;
  }

  within(use: LocationUse): S3Location {
    return new S3Location(this.#calls.within(use), this.name, this.#version);
  }

  beside(name: string): S3Location {
    return new S3Location(this.#calls, name);
  }

  download(signal?: AbortSignal): Download {
    return new Download(this.#calls.within({ signal }), this.address, {
      etag: this.#version?.etag,
    });
  }

  read(signal?: AbortSignal): AsyncIterable<Uint8Array> {
    return this.download(signal).chunks();
  }

  async size(): Promise<number> {
    return (await this.#look().catch(unlessMissing))?.size ?? 0;
  }

  async seek(): Promise<SeekableFile> {
    return seekable(this.#calls, this.address, await this.#look());
  }

  draft(): FileDraft {
    return new Upload(this.#calls, this.address);
  }

  [STAGING](): Staging {
    return new BucketStaging(this.#calls, this.name);
  }

  async *list(signal?: AbortSignal): AsyncGenerator<ListedFile> {
    const { Bucket } = this.address;
    const objects = objectsMatching(this.#calls.within({ signal }), this.address);
    for await (const { key, ...version } of objects) {
      const location = new S3Location(this.#calls, nameOf({ Bucket, Key: key }), version);
      yield { location, size: version.size, version: version.etag };
    }
  }

  async #look(): Promise<Version> {
    return this.#version ?? versionAt(this.#calls, this.address);
  }
}
