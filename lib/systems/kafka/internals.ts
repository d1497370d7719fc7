// What is known of the insides of @platformatic/kafka: where a client keeps its options.
import type { BaseOptions } from '@platformatic/kafka';
import { OptionError } from '../../base/errors.js';
import { checkArgument, type Rule } from '../../base/options.js';
import type { Compression } from './options.js';

/** A `Consumer`, `Producer` or `Admin` of `@platformatic/kafka`. It says how to reach the cluster. */
export interface KafkaClient {
  readonly clientId: string;
  listApis(): unknown;
}

export interface ClientOptions extends BaseOptions {
  readonly groupId?: string;
  readonly sessionTimeout?: number;
  readonly compression?: Compression;
}

/** The symbol is exported, but the package is loaded only when a run needs it. */
const OPTIONS = 'plt.kafka.base.options';

const symbolOf = (client: unknown): symbol | undefined =>
  Object.getOwnPropertySymbols(Object(client)).find(({ description }) => description === OPTIONS);

const clientRule: Rule = {
  takes: 'a Consumer, Producer or Admin of @platformatic/kafka',
  accepts: (value) => symbolOf(value) !== undefined,
  isSecret: true,
};

/** `unused` names the options that would change the messages, each with ours that takes its place. */
export function optionsOfClient(
  owner: string,
  client: KafkaClient,
  unused: Readonly<Record<string, string>> = {},
): ClientOptions {
  checkArgument(owner, 'client', client, clientRule);
  const options = Reflect.get(client, symbolOf(client) as symbol) as ClientOptions;
  for (const [name, own] of Object.entries(unused)) {
    if (Reflect.get(options, name) === undefined) continue;
    throw new OptionError(
      `${owner} does not use the client's ${name}. Make the client without that, and give ${own}.`,
    );
  }
  return options;
}
