import { option, type OptionsOf, type SettingsOf } from '../../base/description.js';
import {
  either,
  flag,
  milliseconds,
  oneOf,
  required,
  text,
  whole,
  type Rule,
} from '../../base/options.js';
import { gapOptions } from '../../io/connector/gaps.js';
import {
  decodingOptions,
  outageOption,
  streamSourceOptions,
  type Identified,
} from '../../io/connector/options.js';
import type { OnError } from '../../kernel/flow/on-error.js';
import type { IdOption } from '../../strategies/stores/format.js';
import type { HubEvent } from './event.js';

/** What a job connects with, by its keys there. A program brings its own client. */
export const connectionOptions = {
  event_hub_connection_string: option(
    required(text),
    'The connection string of the namespace or hub.',
  ),
  event_hub_consumer_group_name: option(required(text), 'The consumer group, such as `$Default`.'),
  event_hub_name: option(required(text), 'The hub to read.'),
  checkpoint_store_connection_string: option(
    text,
    'The connection string of a storage account. Without it, every run begins at the start of the hub.',
  ),
  checkpoint_store_container_name: option(
    text,
    'The blob container for the checkpoints, which must exist.',
  ),
};

export type HubAddress = OptionsOf<typeof connectionOptions>;

const date: Rule<Date> = {
  takes: 'a valid Date',
  accepts: (value) => value instanceof Date && !Number.isNaN(value.getTime()),
};

export const readOptions = {
  ...streamSourceOptions,
  ...decodingOptions,
  startPosition: option(
    either(oneOf('earliest', 'latest'), date),
    "Where a partition without a checkpoint starts: `'earliest'`, `'latest'`, or after a `Date`.",
    { default: 'earliest' },
  ),
  ...gapOptions,
  maxBatchSize: option(whole(1, 100_000), 'The most events taken from a partition at once.', {
    default: 100,
    yaml: 'max_batch_size',
  }),
  prefetch: option(whole(2), 'The most events read ahead, over all partitions.', { default: 2000 }),
  pollMs: option(
    milliseconds(),
    'How long a poll waits for events. A lost connection is noticed when the poll ends.',
    { default: 5000 },
  ),
  skipParsingBodyAsJson: option(flag, 'Leaves each `body` a Buffer.', { default: false }),
  retry: outageOption,
};

export interface ReadEventHubOptions<T = HubEvent> extends OptionsOf<typeof readOptions> {
  readonly decode?: (event: HubEvent) => T | PromiseLike<T>;
  readonly id?: IdOption<NoInfer<T>>;
  readonly onError?: OnError<HubEvent>;
}

/** Whatever the type of the records. */
export type AnyReadOptions = Omit<ReadEventHubOptions<unknown>, 'id'> & Identified<never>;

export type ReadSettings = SettingsOf<typeof readOptions, AnyReadOptions>;
