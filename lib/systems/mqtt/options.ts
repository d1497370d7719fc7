import { option, type OptionsOf, type SettingsOf } from '../../base/description.js';
import {
  callable,
  distinct,
  either,
  flag,
  oneOf,
  required,
  text,
  whole,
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
import type { MqttMessage, MqttProperties } from './message.js';
import { filterRule, topicRule } from './topics.js';

/** A connection of a job's project, by its keys there. */
export const connectionOptions = {
  host: option(required(text), "The broker's name or address."),
  port: option(whole(1, 65_535), "The broker's port.", {
    defaultInWords: '1883, or 8883 with TLS',
  }),
  user: option(text, 'The user name.'),
  password: option(text, 'The password of `user`.'),
  version: option(oneOf(5, 4), 'MQTT 5, or 4 for a broker that has only MQTT 3.1.1.', {
    default: 5,
  }),
  keepalive: option(
    whole(1, 65_535),
    'The keep-alive interval in seconds. The client reconnects after 1.5 times this much silence.',
    {
      default: 20,
    },
  ),
  tls: option(flag, 'Requires TLS. `cacert` and `cert` imply it.', { default: false }),
  cacert: option(text, 'The path of the certificates to trust.'),
  cert: option(text, "The path of the client's certificate. Needs `key`."),
  key: option(text, "The path of the client's private key."),
};

export type MqttBroker = SettingsOf<typeof connectionOptions>;

export const readOptions = {
  topic: option(
    required(either(filterRule, distinct(filterRule, 'a list of different such topics'))),
    'A topic filter, or a list of them. Wildcards are allowed.',
    { yaml: 'topic' },
  ),
  ...streamSourceOptions,
  id: { ...streamSourceOptions.id, defaultInWords: 'none; required with a store' },
  ...decodingOptions,
  ...gapOptions,
  retry: outageOption,
};

/** The options of `readMqtt`. */
export interface ReadMqttOptions<T = MqttMessage> extends OptionsOf<typeof readOptions> {
  readonly decode?: (message: MqttMessage) => T | PromiseLike<T>;
  readonly id?: IdOption<NoInfer<T>>;
  readonly onError?: OnError<MqttMessage>;
}

/** Whatever the type of the records. */
export type AnyReadOptions = Omit<ReadMqttOptions<unknown>, 'id'> & Identified<never>;

export type ReadSettings = SettingsOf<typeof readOptions, AnyReadOptions>;

export const writeOptions = {
  topic: option(required(either(topicRule, callable)), 'Where each record is published.'),
  retain: option(flag, "The broker keeps each topic's last message for new subscribers.", {
    default: false,
    yaml: 'retain',
  }),
  allowDrops: option(
    flag,
    'Accepts that the broker drops a message with no subscriber, or a forbidden one over MQTT 3.1.1.',
    { default: false, yaml: 'allow_drops' },
  ),
  encode: option(callable, "Returns a message's body.", { defaultInWords: 'JSON' }),
  properties: option(callable, 'Returns `userProperties` and other properties. Needs MQTT 5.'),
  retry: outageOption,
};

/** The options of `toMqtt`. */
export interface ToMqttOptions<Batch> extends SinkOptions<Batch>, OptionsOf<typeof writeOptions> {
  readonly topic: string | ((record: RecordOf<Batch>) => string);
  readonly encode?: (record: RecordOf<Batch>) => string | Uint8Array;
  readonly properties?: (record: RecordOf<Batch>) => MqttProperties | undefined;
}
