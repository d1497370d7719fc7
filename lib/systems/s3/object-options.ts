import { option, type OptionsOf, type SettingsOf } from '../../base/description.js';
import { whole } from '../../base/options.js';
import type { RecordOf, SinkOptions } from '../../io/connector/sink.js';
import { folderOptions } from '../../io/folders/options.js';
import { onErrorRule, type OnError } from '../../kernel/flow/on-error.js';
import type { IdOption } from '../../strategies/stores/format.js';
import { s3Options, type S3Options } from './options.js';

/** A whole object, as `toObjects` takes it. Other fields are passed on, and not stored. */
export interface ObjectToWrite {
  /** Its key below the address's folder. */
  readonly key: string;
  /** Text is stored as UTF-8. */
  readonly body: Uint8Array | string;
  readonly contentType?: string | undefined;
}

/** A whole object, as `readObjects` gives it. */
export interface S3Object extends ObjectToWrite {
  /** As in `s3://bucket/folder/a.jpg`. */
  readonly address: string;
  readonly body: Uint8Array;
  readonly etag: string;
}

/** What `onError` gets of an object that is too large. */
export interface LargeObject {
  readonly address: string;
  readonly size: number;
}

const { checkpoint, follow, pollMs, onProgress, name, batchSize, id, flushMs, maxWaitMs } =
  folderOptions;

export const objectSizeOptions = {
  maxObjectBytes: option(
    whole(1, 2 ** 31 - 1),
    'The largest object to fetch. A larger one goes to `onError`.',
    {
      default: 64 * 2 ** 20,
      yaml: 'max_object_bytes',
    },
  ),
  onError: option(onErrorRule, 'What to do with an object that is too large.', { default: 'fail' }),
};

export const readObjectsOptions = {
  checkpoint,
  follow,
  pollMs,
  ...objectSizeOptions,
  onProgress,
  name,
  batchSize,
  id,
  flushMs,
  maxWaitMs,
  ...s3Options,
};

/** What `readObjects` takes. */
export interface ReadObjectsOptions extends OptionsOf<typeof readObjectsOptions> {
  readonly id?: IdOption<S3Object>;
  readonly onError?: OnError<LargeObject>;
}

export type ReadObjectsSettings = SettingsOf<typeof readObjectsOptions, ReadObjectsOptions>;

/** What `toObjects` takes. `concurrency` is 8 by default, and the objects of one key keep their order. */
export interface ToObjectsOptions<Batch>
  extends Omit<SinkOptions<Batch>, 'key' | keyof S3Options>, S3Options {
  /** What to do with an object that cannot be stored. `'fail'` by default. */
  readonly onError?: OnError<RecordOf<Batch>>;
}
