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
import type { IdOption } from '../../strategies/stores/format.js';

const wait = either(milliseconds(), oneOf(null));

/** The options of every connector's source. */
export const batchSourceOptions = {
  name: option(text, 'Its name in `stats()` and in errors.', {
    defaultInWords: "the function's name",
  }),
  batchSize: option(whole(1), 'The most records in a batch.', {
    default: 1000,
    yaml: 'batch_size',
  }),
  id: option(
    either(callable, oneOf(null)) as Rule<IdOption<never>>,
    "Gives a record's id, by which a store knows what it has had. `null` accepts repeats.",
    { defaultInWords: "the system's own ids or positions" },
  ),
};

/** Add it to a source's options, so that `id` knows the type of its records. */
export interface Identified<T> {
  /** Tells a record from all others, for a run with a store. `null` accepts repeats. */
  readonly id?: IdOption<T>;
}

/** Those of a source whose records may come slowly. */
export const streamSourceOptions = {
  ...batchSourceOptions,
  flushMs: option(
    wait,
    'A partial batch leaves after this much quiet, or at five times that age. `null` is off.',
    {
      default: 1000,
      yaml: 'flush_ms',
    },
  ),
  maxWaitMs: option(wait, 'A partial batch leaves at this age; `null` is off.', {
    defaultInWords: 'five times `flushMs`',
  }),
};

/** The `retry` of a connector. Give its value to `outageRetry`. */
export const outageOption = option(retryRule, 'How transient failures are retried.', {
  defaultInWords: 'unlimited with an endless source, otherwise 14 attempts in about 30 s',
});

/** What every connector's source takes. */
export type BatchSourceOptions = OptionsOf<typeof batchSourceOptions>;

/** What a source takes if its records may come slowly. */
export type StreamSourceOptions = OptionsOf<typeof streamSourceOptions>;
