import type { JetStreamPublishOptions } from '@nats-io/jetstream';
import { option, type OptionsOf, type SettingsOf } from '../../base/description.js';
import {
  callable,
  either,
  flag,
  milliseconds,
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
import type { JetStreamMessage } from './message.js';

/** A connection of a job's project, by its keys there. */
export const connectionOptions = {
  host: option(required(text), 'Any server of the cluster. The others are discovered.'),
  port: option(whole(1, 65_535), "The server's port.", { default: 4222 }),
  user: option(text, 'The user name.'),
  password: option(text, 'The password of `user`.'),
  token: option(text, 'A token, instead of `user` and `password`.'),
  credentials: option(text, 'The path of a `.creds` file, from the folder of the project.'),
  tls: option(flag, 'Requires TLS. `cacert` and `cert` imply it.', { default: false }),
  cacert: option(text, 'The path of the certificates to trust.'),
  cert: option(text, "The path of the client's certificate. Needs `key`."),
  key: option(text, "The path of the client's private key."),
};

export type NatsServer = SettingsOf<typeof connectionOptions>;

export const readOptions = {
  ...streamSourceOptions,
  ...decodingOptions,
  ...gapOptions,
  fetchSize: option(
    whole(1, 100_000),
    'The most messages per pull, which also limits read-ahead.',
    {
      defaultInWords: 'adaptive, up to `batchSize` or 1,000',
    },
  ),
  maxExtendMs: option(
    milliseconds(0),
    "How long to keep extending an unfinished message's ack deadline.",
    {
      default: 3_600_000,
    },
  ),
  allowMaxDeliver: option(
    flag,
    'Accepts a consumer with `max_deliver`, whose server drops a message after that many deliveries.',
    { default: false, yaml: 'allow_max_deliver' },
  ),
  retry: outageOption,
};

export interface ReadJetStreamOptions<T = JetStreamMessage> extends OptionsOf<typeof readOptions> {
  readonly decode?: (message: JetStreamMessage) => T | PromiseLike<T>;
  readonly id?: IdOption<NoInfer<T>>;
  readonly onError?: OnError<JetStreamMessage>;
}

/** Whatever the type of the records. */
export type AnyReadOptions = Omit<ReadJetStreamOptions<unknown>, 'id'> & Identified<never>;

export type ReadSettings = SettingsOf<typeof readOptions, AnyReadOptions>;

// A longer line ends the connection. `$JS` and `$SYS` subjects are commands to the server.
export const subjectRule: Rule<string> = {
  takes: 'words joined by dots, in up to 2,000 bytes, with no space, wildcard, $JS or $SYS',
  accepts: (value) =>
    typeof value === 'string' &&
    Buffer.byteLength(value) <= 2000 &&
    !/\s|^\$(JS|SYS|NRG)|(^|\.)[*>]?(\.|$)/.test(value),
  shape: { type: 'string' },
};

export const writeOptions = {
  subject: option(
    required(either(subjectRule, callable)),
    'Where each record is published. A stream must take that subject.',
  ),
  messageId: option(
    callable,
    "Returns a message's id. The stream drops duplicates within its `duplicate_window`.",
    { defaultInWords: 'random, and kept across retries' },
  ),
  encode: option(callable, "Returns a message's body.", { defaultInWords: 'JSON' }),
  headers: option(callable, "Returns a message's headers, made with the client's `headers()`."),
  retry: outageOption,
};

export interface ToJetStreamOptions<Batch>
  extends SinkOptions<Batch>, OptionsOf<typeof writeOptions> {
  readonly subject: string | ((record: RecordOf<Batch>) => string);
  readonly messageId?: (record: RecordOf<Batch>) => string | number | bigint;
  readonly encode?: (record: RecordOf<Batch>) => string | Uint8Array;
  readonly headers?: (record: RecordOf<Batch>) => JetStreamPublishOptions['headers'] | undefined;
}
