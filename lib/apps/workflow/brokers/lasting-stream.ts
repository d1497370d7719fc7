import type { Consumer, ConsumerConfig, JetStreamClient, StreamConfig } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';
import { importPeer } from '../../../base/import-peer.js';
import { isMissing, isUnanswered } from '../../../systems/nats/client.js';
import type { ClientFields } from '../../../systems/nats/link.js';

export type StreamSettings = Partial<StreamConfig> & { readonly name: string };
export type ConsumerSettings = Partial<ConsumerConfig> & { readonly durable_name: string };

/** A request that is made while the server is away gets no answer, and holds up the recovery. */
const REQUEST_MS = 1500;
/** The client's default, by which a silent connection is judged. */
const TIMEOUT_MS = 5000;

/** What exists is left as it is. If making it fails, another process may just have made it. */
async function findOrMake<T>(find: () => Promise<T>, make: () => Promise<unknown>): Promise<T> {
  try {
    return await find();
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
  try {
    await make();
  } catch (refusal) {
    return find().catch(() => Promise.reject(refusal as Error));
  }
  return find();
}

/** A stream that is made whenever it is found missing: at first, and after a loss of data. */
export class LastingStream {
  readonly #connection: NatsConnection;
  readonly #settings: StreamSettings;
  #client: Promise<JetStreamClient> | undefined;
  #making: Promise<unknown> | undefined;

  constructor(connection: NatsConnection, settings: StreamSettings) {
    this.#connection = connection;
    this.#settings = settings;
  }

  /** As much of a client as `toJetStream` uses. */
  publisher(): JetStreamClient {
    const client: Pick<JetStreamClient, 'publish' | 'jetstreamManager'> = {
      jetstreamManager: () => this.#manager(),
      publish: async (subject, data, options) => {
        const js = await this.#js();
        const publish = () => js.publish(subject, data, { timeout: TIMEOUT_MS, ...options });
        return publish().catch(async (error: unknown) => {
          if (!isUnanswered(error)) throw error;
          await this.#make();
          return publish();
        });
      },
    };
    return { ...(client as JetStreamClient), ...this.#fields };
  }

  /** As much of a consumer as `readJetStream` uses. It asks for `info` first, and after a failure. */
  consumer(settings: ConsumerSettings): Consumer {
    const [stream, name] = [this.#settings.name, settings.durable_name];
    const find = () =>
      findOrMake(
        async () => (await this.#js()).consumers.get(stream, name),
        async () => {
          await this.#make();
          await (await this.#manager()).consumers.add(stream, settings);
        },
      );
    const consumer = {
      api: this.#fields,
      info: async (isCached = false) =>
        isCached ? { stream_name: stream, name } : (await find()).info(true),
    };
    return consumer as unknown as Consumer;
  }

  /** Removes a consumer, and the messages that waited for it. */
  async remove(consumer: string, subject: string): Promise<void> {
    const { consumers, streams } = await this.#manager();
    const unlessMissing = (error: unknown): void => {
      if (!isMissing(error)) throw error;
    };
    await consumers.delete(this.#settings.name, consumer).catch(unlessMissing);
    await streams.purge(this.#settings.name, { filter: subject }).catch(unlessMissing);
  }

  get #fields(): ClientFields {
    return { nc: this.#connection, prefix: '$JS.API', timeout: TIMEOUT_MS };
  }

  #make(): Promise<unknown> {
    return (this.#making ??= findOrMake(
      async () => (await this.#manager()).streams.info(this.#settings.name),
      async () => (await this.#manager()).streams.add(this.#settings),
    ).finally(() => (this.#making = undefined)));
  }

  #js(): Promise<JetStreamClient> {
    const load = () => import('@nats-io/jetstream');
    return (this.#client ??= importPeer('natsBroker', '@nats-io/jetstream', load).then(
      ({ jetstream }) => jetstream(this.#connection, { timeout: REQUEST_MS }),
    ));
  }

  async #manager() {
    return (await this.#js()).jetstreamManager(false);
  }
}
