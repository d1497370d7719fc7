import { randomUUID } from 'node:crypto';
import { beforeSuffix, hiddenPrefix, splitName } from '../../io/locations/names.js';
import type { Hidden, HiddenDraft, Staging } from '../../io/locations/staging.js';
import { addressOf, nameOf } from './address.js';
import type { Calls } from './calls.js';
import { Download } from './download.js';
import { unlessMissing } from './errors.js';
import { objectsUnder, uploadsUnder } from './listing.js';
import { complete, ID, Upload, type Uploaded } from './upload.js';

/**
 * A bucket cannot rename. So a file waits for its commit as an upload that is not completed, which
 * no listing shows. Only one that is to be read back is a hidden object, and is copied.
 */
export class BucketStaging implements Staging {
  readonly #folder: string;

  constructor(
    private readonly calls: Calls,
    private readonly target: string,
  ) {
    [this.#folder] = splitName(target);
  }

  draft(name: string, options: { tag: string; isReadBack: boolean }): Promise<HiddenDraft> {
    const { tag, isReadBack } = options;
    const hidden = `${hiddenPrefix(tag)}${randomUUID().slice(0, 8)}-${splitName(name)[1]}`;
    // A listing of uploads gives only their keys, so the key has to say whose it is.
    const path = isReadBack ? this.#folder + hidden : beforeSuffix(name, `-${tag}`);
    const upload = new Upload(this.calls, addressOf(path));
    return Promise.resolve({
      get heldBytes() {
        return upload.heldBytes;
      },
      write: (bytes) => upload.write(bytes),
      discard: () => upload.discard(),
      async finish() {
        const { size } = upload;
        if (!isReadBack) return { path, to: path, size, upload: await upload.finish() };
        await upload.publish();
        return { path, to: name, size };
      },
    });
  }

  async look(name: string): Promise<{ size: number; stamp: string } | undefined> {
    const head = await this.calls.send('HeadObject', addressOf(name)).catch(unlessMissing);
    return head && { size: head.ContentLength ?? 0, stamp: head.Metadata?.[ID] ?? head.ETag ?? '' };
  }

  async reveal({ path, upload }: Hidden, to: string): Promise<boolean> {
    const { calls } = this;
    if (upload) return complete(calls, addressOf(to), upload as Uploaded);
    const hidden = await this.look(path);
    if (!hidden) return true;
    const copy = new Upload(calls, addressOf(to), { id: hidden.stamp });
    await copy.store(new Download(calls, addressOf(path)).chunks());
    await calls.send('DeleteObject', addressOf(path));
    return true;
  }

  async sweep(tag: string, kept: readonly string[]): Promise<void> {
    const { calls } = this;
    const { Bucket, Key } = addressOf(this.target);
    const isOwn = (key: string): boolean => key === Key || splitName(key)[1].includes(tag);
    for (const upload of await uploadsUnder(calls, addressOf(this.#folder), isOwn)) {
      await calls.send('AbortMultipartUpload', upload).catch(unlessMissing);
    }
    for await (const { key } of objectsUnder(calls, addressOf(this.#folder + hiddenPrefix(tag)))) {
      const address = { Bucket, Key: key };
      if (!kept.includes(nameOf(address))) await calls.send('DeleteObject', address);
    }
  }
}
