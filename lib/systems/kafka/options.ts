import { option, type OptionsOf, type SettingsOf } from '../../base/description.js';
import type { Key } from '../../base/key.js';
import {
  callable,
  distinct,
  either,
  flag,
  matching,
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
import type { RecordOf, SinkOptions } from '../../io/connector/sink.js';
import type { OnError } from '../../kernel/flow/on-error.js';
import type { IdOption } from '../../strategies/stores/format.js';
import type { KafkaBytes, KafkaMessage } from './message.js';

const address = matching(/^(\[[\da-fA-F:.]+\]|[^\s:,/@]+):\d{1,5}$/, 'host:port');

/** A connection of a job's project, by its keys there. */
export const connectionOptions = {
  brokers: option(
    required(either(address, distinct(address, 'a list of those'))),
    'The bootstrap brokers: one or more `host:port`.',
  ),
  user: option(text, 'The SASL user name.'),
  password: option(text, 'The password of `user`.'),
  mechanism: option(oneOf('PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'), 'The SASL mechanism.', {
    default: 'PLAIN',
  }),
  tls: option(flag, 'Requires TLS. `cacert` and `cert` imply it.', { default: false }),
  cacert: option(text, 'The path of the certificates to trust, from the folder of the project.'),
  cert: option(text, "The path of the client's certificate. Needs `key`."),
  key: option(text, "The path of the client's private key."),
};

export type KafkaServers = SettingsOf<typeof connectionOptions>;

export const topicRule = matching(
  /^(?!\.\.?$)[\w.-]{1,249}$/,
  'a name of up to 249 letters, digits, dots, dashes and underscores',
);

const date: Rule<Date> = {
  takes: 'a Date from 1970 on',
  accepts: (value) => value instanceof Date && value.getTime() >= 0,
};

export const readOptions = {
  topic: option(
    required(either(topicRule, distinct(topicRule, 'a list of those', 1000))),
    'The topic, or a list of topics. Each must exist.',
    { yaml: 'topic' },
  ),
  group: option(text, 'The consumer group.', {
    defaultInWords: "the consumer's `groupId`",
  }),
  ...streamSourceOptions,
  ...decodingOptions,
  startPosition: option(
    either(oneOf('earliest', 'latest'), date),
    "Where a partition with no offset starts: `'earliest'`, `'latest'`, or at a `Date`.",
    { default: 'earliest', yaml: 'start_position' },
  ),
  snapshot: option(flag, 'Ends at the offsets that the partitions had when they were assigned.', {
    default: false,
    yaml: 'snapshot',
  }),
  isolation: option(
    oneOf('committed', 'uncommitted'),
    "`'uncommitted'` also reads the messages of open and aborted transactions.",
    { default: 'committed', yaml: 'isolation' },
  ),
  ...gapOptions,
  maxPending: option(
    whole(1),
    'Pauses a partition once it is this many messages ahead of its offset to commit.',
    {
      default: 100_000,
      yaml: 'max_pending',
    },
  ),
  sessionMs: option(
    whole(100, 3_600_000),
    'The session timeout, after which a silent reader loses its partitions.',
    {
      defaultInWords: "the consumer's `sessionTimeout`, or 45,000",
      yaml: 'session_ms',
    },
  ),
  revokeMs: option(whole(0, 3_600_000), 'How long a rebalance waits for the records in flight.', {
    default: 30_000,
    yaml: 'revoke_ms',
  }),
  retry: outageOption,
};

/** The options of `readKafka`. */
export interface ReadKafkaOptions<T = KafkaMessage> extends OptionsOf<typeof readOptions> {
  readonly decode?: (message: KafkaMessage) => T | PromiseLike<T>;
  readonly id?: IdOption<NoInfer<T>>;
  readonly onError?: OnError<KafkaMessage>;
}

/** Whatever the type of the records. */
export type AnyReadOptions = Omit<ReadKafkaOptions<unknown>, 'id'> & Identified<never>;

export type ReadSettings = SettingsOf<typeof readOptions, AnyReadOptions> & {
  readonly group: string;
  readonly sessionMs: number;
  readonly topics: readonly string[];
};

export const writeOptions = {
  topic: option(required(either(topicRule, callable)), 'Where each record goes. It must exist.'),
  key: option(callable, "Returns a message's key, which picks its partition and keeps its order."),
  encode: option(callable, "Returns a message's value. `null` is a tombstone.", {
    defaultInWords: 'JSON',
  }),
  headers: option(callable, "Returns a message's headers, each with a value or a list of them."),
  timestamp: option(callable, "Returns a message's time, in milliseconds or as a `Date`.", {
    defaultInWords: 'now',
  }),
  partition: option(callable, "Returns a message's partition.", {
    defaultInWords: "the same as Java's producer",
  }),
  compression: option(
    oneOf('none', 'gzip', 'snappy', 'lz4', 'zstd'),
    "`'none'`, `'gzip'`, `'snappy'`, `'lz4'`, or from Node 22.15 on `'zstd'`.",
    { defaultInWords: "the producer's, or `'none'`", yaml: 'compression' },
  ),
  retry: outageOption,
};

/** The options of `toKafka`. */
export interface ToKafkaOptions<Batch>
  extends Omit<SinkOptions<Batch>, 'key'>, OptionsOf<typeof writeOptions> {
  readonly topic: string | ((record: RecordOf<Batch>) => string);
  readonly key?: (record: RecordOf<Batch>) => Key | Uint8Array;
  readonly encode?: (record: RecordOf<Batch>) => KafkaBytes;
  readonly headers?: (
    record: RecordOf<Batch>,
  ) => Readonly<Record<string, KafkaBytes | readonly KafkaBytes[] | undefined>> | undefined;
  readonly timestamp?: (record: RecordOf<Batch>) => number | Date;
  readonly partition?: (record: RecordOf<Batch>) => number;
}

export type Compression = NonNullable<ToKafkaOptions<unknown>['compression']>;
