import { option, type OptionsOf, type SettingsOf } from '../../base/description.js';
import {
  callable,
  distinct,
  either,
  flag,
  milliseconds,
  required,
  text,
  whole,
  type Rule,
} from '../../base/options.js';
import { gapOptions } from '../../io/connector/gaps.js';
import { decodingOptions, outageOption, streamSourceOptions } from '../../io/connector/options.js';
import type { RecordOf, SinkOptions } from '../../io/connector/sink.js';
import type { OnError } from '../../kernel/flow/on-error.js';
import type { RedisArgument } from './commands.js';
import type { StreamEntry } from './entries.js';

const anyText: Rule<string> = {
  takes: 'a string',
  accepts: (value) => typeof value === 'string',
  shape: { type: 'string' },
};

const seconds = (minimum = 0.001, maximum = 86_400): Rule<number> => ({
  takes: `seconds from ${minimum} to ${maximum}`,
  accepts: (value) => typeof value === 'number' && value >= minimum && value <= maximum,
  shape: { type: 'number', minimum, maximum },
});

/** A connection of a job's project, by its keys there. */
export const connectionOptions = {
  host: option(required(text), "The server's name or address."),
  port: option(whole(1, 65_535), "The server's port.", { default: 6379 }),
  database: option(whole(0, Number.MAX_SAFE_INTEGER), "The database's number.", { default: 0 }),
  user: option(anyText, 'The user name.'),
  password: option(anyText, "The user's password."),
  tls: option(flag, 'Requires TLS. `cacert` and `cert` imply it.', { default: false }),
  cacert: option(anyText, "The path of the certificates to trust, from the project's folder."),
  cert: option(anyText, "The path of the client's certificate. Needs `key`."),
  key: option(anyText, "The path of the client's private key."),
  key_password: option(anyText, 'The passphrase of `key`.'),
  socket_timeout: option(seconds(), 'A connection that is silent this many seconds is replaced.', {
    default: 10,
  }),
  socket_connect_timeout: option(seconds(), 'The longest wait to connect, in seconds.', {
    default: 2,
  }),
  socket_keepalive: option(flag, 'Sends TCP keep-alive probes.', { default: true }),
  health_check_interval: option(
    seconds(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER),
    'Ignored. A failed connection is always replaced.',
  ),
};

export type RedisServer = SettingsOf<typeof connectionOptions>;

export const MOST_FETCHED = 10_000;

export const readOptions = {
  stream: option(
    required(either(text, distinct(text, 'an array of 1 to 1,000 different ones', 1000))),
    'A name, or an array of up to 1,000. A missing stream is created.',
  ),
  group: option(
    required(text),
    'The consumer group. A missing group is created, and starts at the oldest entry.',
  ),
  consumer: option(text, 'The name in the group. A random suffix is added if it is in use.', {
    defaultInWords: 'random',
  }),
  ...decodingOptions,
  snapshot: option(flag, 'Ends after the entries that existed when reading began.', {
    default: false,
    yaml: 'snapshot',
  }),
  ...gapOptions,
  claimAfterMs: option(
    milliseconds(100),
    'Other consumers claim the entries of a consumer that is silent this long.',
    { default: 30_000, yaml: 'claim_after_ms' },
  ),
  ...streamSourceOptions,
  fetchSize: option(whole(1, MOST_FETCHED), 'The most entries per stream in one read.', {
    defaultInWords: '`batchSize`',
  }),
  timeoutMs: option(milliseconds(), 'A connection that is silent this long is replaced.', {
    default: 10_000,
  }),
  retry: outageOption,
};

export interface ReadRedisStreamOptions extends Omit<OptionsOf<typeof readOptions>, 'decode'> {
  readonly onError?: OnError<StreamEntry>;
}

/** With this, `readRedisStream` gives records in the place of entries. */
export interface DecodeOption<T> {
  /** Makes the record of an entry. If it fails, the entry goes to `onError`. */
  readonly decode: (entry: StreamEntry) => T | PromiseLike<T>;
}

export type ReadSettings = SettingsOf<
  typeof readOptions,
  ReadRedisStreamOptions & Partial<DecodeOption<unknown>>
>;

export const writeStreamOptions = {
  fields: option(callable, "Returns the fields of a record's entry, as an object.", {
    defaultInWords: '`data`, with the record as JSON',
  }),
  partitions: option(
    whole(1, 10_000),
    'Hashes `key` over this many streams, as in `orders:0` and `orders:1`.',
    { yaml: 'partitions' },
  ),
  maxLength: option(
    whole(1, Number.MAX_SAFE_INTEGER),
    'Trims each stream to about this many entries, read or not.',
    { yaml: 'max_length' },
  ),
};

export interface ToRedisStreamOptions<Batch>
  extends SinkOptions<Batch>, OptionsOf<typeof writeStreamOptions> {
  readonly fields?: (record: RecordOf<Batch>) => Readonly<Record<string, RedisArgument>>;
}

export const deadLetterOptions = {
  retry: outageOption,
  timeoutMs: option(milliseconds(), 'A connection that is silent this long is replaced.', {
    default: 30_000,
  }),
};

export type DeadLetterStreamOptions = OptionsOf<typeof deadLetterOptions>;
