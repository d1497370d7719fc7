import { option, type OptionsOf } from '../../base/description.js';
import {
  callable,
  either,
  milliseconds,
  oneOf,
  text,
  whole,
  type Rule,
} from '../../base/options.js';
import { retryRule } from '../../base/retry.js';
import { onErrorRule } from '../../kernel/flow/on-error.js';
import type { IdOption } from '../../strategies/stores/format.js';

const wait = either(milliseconds(), oneOf(null));

/** The options of every connector's source. */
export const batchSourceOptions = {
  name: option(text, "The source's name in `stats()` and errors.", {
    defaultInWords: "the function's name",
  }),
  batchSize: option(whole(1), 'The most records in a batch.', {
    default: 1000,
    yaml: 'batch_size',
  }),
  id: option(
    either(callable, oneOf(null)) as Rule<IdOption<never>>,
    "Returns a record's id, which a store uses to skip duplicates. `null` lets duplicates through.",
    { defaultInWords: "the system's own ids or positions" },
  ),
};

/** Add it to a source's options, so that `id` knows the type of its records. */
export interface Identified<T> {
  /** Returns a record's id, which a store uses to skip duplicates. `null` lets duplicates through. */
  readonly id?: IdOption<T>;
}

/** Those of a source whose records may come slowly. */
export const streamSourceOptions = {
  ...batchSourceOptions,
  flushMs: option(
    wait,
    'Emits a partial batch after this long without a new record. `null` is off.',
    {
      default: 1000,
      yaml: 'flush_ms',
    },
  ),
  maxWaitMs: option(
    wait,
    'Emits a partial batch at this age, even if records keep coming. `null` is off.',
    {
      defaultInWords: 'five times `flushMs`',
    },
  ),
};

/** Those of a source that parses what it reads. */
export const decodingOptions = {
  decode: option(
    callable,
    'Validates or converts what was read, and returns the record. May be async.',
  ),
  onError: option(
    onErrorRule,
    'What to do with a record that cannot be parsed, or for which `decode` or `id` throws.',
    { default: 'fail' },
  ),
};

/** The `retry` of a connector. Give its value to `outageRetry`. */
export const outageOption = option(retryRule, 'How transient failures are retried.', {
  defaultInWords: 'unlimited with an endless source, otherwise 14 attempts in about 30 s',
});

/** What every connector's source takes. */
export type BatchSourceOptions = OptionsOf<typeof batchSourceOptions>;

/** What a source takes if its records may come slowly. */
export type StreamSourceOptions = OptionsOf<typeof streamSourceOptions>;
