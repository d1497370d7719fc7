import { option, type OptionsOf, type SettingsOf } from '../../base/description.js';
import {
  callable,
  either,
  flag,
  oneOf,
  required,
  text,
  whole,
  type Rule,
} from '../../base/options.js';
import {
  decodingOptions,
  outageOption,
  streamSourceOptions,
  type Identified,
} from '../../io/connector/options.js';
import type { RecordOf, SinkOptions } from '../../io/connector/sink.js';
import type { OnError } from '../../kernel/flow/on-error.js';
import type { IdOption } from '../../strategies/stores/format.js';
import type { AmqpMessage, AmqpProperties } from './message.js';

/** A connection of a job's project, by its keys there. */
export const connectionOptions = {
  host: option(required(text), "The server's name or address."),
  port: option(whole(1, 65_535), "The server's port.", {
    defaultInWords: '5672, or 5671 with TLS',
  }),
  vhost: option(text, 'The virtual host.', { default: '/' }),
  user: option(text, 'The user name.', { default: 'guest' }),
  password: option(text, 'The password of `user`.', { defaultInWords: '`guest`' }),
  heartbeat: option(
    whole(1, 3600),
    'The heartbeat interval in seconds. A connection that misses two is replaced.',
    {
      default: 10,
    },
  ),
  tls: option(flag, 'Requires TLS. `cacert` and `cert` imply it.', { default: false }),
  cacert: option(text, 'The path of the certificates to trust.'),
  cert: option(text, "The path of the client's certificate. Needs `key`."),
  key: option(text, "The path of the client's private key."),
};

export type AmqpServer = SettingsOf<typeof connectionOptions>;

/** The protocol has one byte for the length of a name, an id and most properties. */
export const shortText: Rule<string> = {
  takes: 'a string of up to 255 bytes',
  accepts: (value) => typeof value === 'string' && Buffer.byteLength(value) <= 255,
  shape: { type: 'string' },
};

export const nameRule: Rule<string> = {
  ...shortText,
  takes: 'a non-empty string of up to 255 bytes',
  accepts: (value) => value !== '' && shortText.accepts(value),
};

export const readOptions = {
  queue: option(required(nameRule), 'The queue to read, which must exist.', { yaml: 'queue' }),
  ...streamSourceOptions,
  ...decodingOptions,
  prefetch: option(whole(1, 65_535), 'The most messages that are unacknowledged at once.', {
    defaultInWords: 'adaptive, up to 16 MiB',
    yaml: 'prefetch',
  }),
  deliveryLimit: option(
    either(whole(2), oneOf(null)),
    'The delivery limit of a quorum queue. A message close to it is republished at the end of the queue. `null` is off.',
    { default: 20, yaml: 'delivery_limit' },
  ),
  retry: outageOption,
};

/** The options of `readAmqp`. */
export interface ReadAmqpOptions<T = AmqpMessage> extends OptionsOf<typeof readOptions> {
  readonly decode?: (message: AmqpMessage) => T | PromiseLike<T>;
  readonly id?: IdOption<NoInfer<T>>;
  readonly onError?: OnError<AmqpMessage>;
}

/** Whatever the type of the records. */
export type AnyReadOptions = Omit<ReadAmqpOptions<unknown>, 'id'> & Identified<never>;

export type ReadSettings = SettingsOf<typeof readOptions, AnyReadOptions>;

export const writeOptions = {
  queue: option(nameRule, 'The queue that gets each record. Give this or `exchange`.', {
    yaml: 'queue',
  }),
  exchange: option(shortText, 'The exchange that routes each record.', { yaml: 'exchange' }),
  routingKey: option(
    either(shortText, callable),
    'The routing key for `exchange`. It may be computed from the record.',
    {
      defaultInWords: 'empty',
    },
  ),
  messageId: option(
    callable,
    "Returns a message's id, which a reader with a store uses to skip duplicates.",
    {
      defaultInWords: 'random, and kept across retries',
    },
  ),
  encode: option(callable, "Returns a message's body.", { defaultInWords: 'JSON' }),
  properties: option(callable, "Returns a message's `headers` and other properties."),
  retry: outageOption,
};

/** The options of `toAmqp`. */
export interface ToAmqpOptions<Batch> extends SinkOptions<Batch>, OptionsOf<typeof writeOptions> {
  readonly routingKey?: string | ((record: RecordOf<Batch>) => string);
  readonly messageId?: (record: RecordOf<Batch>) => string | number | bigint;
  readonly encode?: (record: RecordOf<Batch>) => string | Uint8Array;
  readonly properties?: (record: RecordOf<Batch>) => AmqpProperties | undefined;
}
