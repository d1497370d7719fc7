import type { Consumer, ConsumerConfig, JsMsg } from '@nats-io/jetstream';
import type { Observable } from 'rxjs';
import { optionName, settingsOf, type SettingsOf } from '../lib/base/description.js';
import { OptionError } from '../lib/base/errors.js';
import { checkArgument, having } from '../lib/base/options.js';
import type { Delivery } from '../lib/io/connector/batch-source.js';
import { decoder } from '../lib/io/connector/decode.js';
import { connectorSource, type Feed, type SourceContext } from '../lib/io/connector/source.js';
import { callsTo } from '../lib/systems/nats/consumer-calls.js';
import { acknowledge, HeldMessages } from '../lib/systems/nats/held-messages.js';
import { placeOf, plainMessage, type JetStreamMessage } from '../lib/systems/nats/message.js';
import { readOptions, type ReadJetStreamOptions } from '../lib/systems/nats/options.js';
import { Puller } from '../lib/systems/nats/puller.js';

const consumerRule = having('a pull consumer, from await js.consumers.get(stream, name)', 'fetch');

/** One message each, so that an open batch holds back no more of `max_ack_pending` than its own. */
interface MessageDelivery extends Delivery<unknown> {
  readonly message: JsMsg;
}

/**
 * Reads a JetStream pull consumer in batches, until it is drained. A message is acknowledged when
 * its batch is finished. Until then its deadline is extended, and an abort hands it back.
 */
export function readJetStream<T>(
  consumer: Consumer,
  options: ReadJetStreamOptions<T> & Required<Pick<ReadJetStreamOptions<T>, 'decode'>>,
): Observable<T[]>;
export function readJetStream(
  consumer: Consumer,
  options?: ReadJetStreamOptions & { readonly decode?: undefined },
): Observable<JetStreamMessage[]>;
export function readJetStream(
  consumer: Consumer,
  options: ReadJetStreamOptions<unknown> = {},
): Observable<unknown[]> {
  checkArgument('readJetStream', 'consumer', consumer, consumerRule);
  const settings = settingsOf('readJetStream', options, readOptions);
  return connectorSource('readJetStream', settings, (context) =>
    openFeed(consumer, settings, context),
  );
}

function openFeed(
  consumer: Consumer,
  options: SettingsOf<typeof readOptions, ReadJetStreamOptions<unknown>>,
  context: SourceContext,
): Feed<MessageDelivery> {
  const { batchSize, fetchSize = Math.min(batchSize, 1000) } = options;
  const { name } = context;
  const recordsOf = decoder(context, options, placeOf);
  const call = callsTo(consumer, name, options.retry);
  const held = new HeldMessages(options.maxExtendMs);
  const puller = new Puller(consumer, call, held);
  const closing = new AbortController();
  let unfinished = 0;
  let finished: { readonly messages: JsMsg[]; readonly confirmed: Promise<void> } | undefined;

  async function settings(): Promise<ConsumerConfig | undefined> {
    try {
      return (await call(() => consumer.info(), puller.stopped)).config;
    } catch (error) {
      if (puller.stopped.aborted) return undefined;
      throw error;
    }
  }

  return {
    async *read() {
      const config = await settings();
      if (!config || puller.stopped.aborted) return;
      checkAckPolicy(name, config);
      if (!options.allowMaxDeliver)
        checkMaxDeliver(name, config, optionName(options, 'allowMaxDeliver'));
      held.startExtending(config);
      const [mostPulled, mostPending] = [limit(config.max_batch), limit(config.max_ack_pending)];
      const endsBatch = () => mostPending < batchSize && unfinished >= mostPending;
      for (let message; (message = await puller.next(Math.min(fetchSize, mostPulled)));) {
        const records = await recordsOf([plainMessage(message)]);
        unfinished++;
        yield { records, endsBatch, message };
      }
    },
    // The messages of a batch finish in one go, and share one round trip.
    ack({ message }) {
      unfinished--;
      held.finish(message);
      if (!finished) {
        const messages: JsMsg[] = [];
        const confirmed = Promise.resolve().then(() => {
          finished = undefined;
          return call(() => acknowledge(messages), closing.signal);
        });
        finished = { messages, confirmed };
      }
      finished.messages.push(message);
      return finished.confirmed;
    },
    nack({ message }) {
      unfinished--;
      held.giveUp(message);
    },
    maxPendingAcks: 2 * Math.max(batchSize, fetchSize),
    lag: async () => (await consumer.info()).num_pending,
    onDrain: () => void puller.stop(),
    async close() {
      closing.abort();
      held.stopExtending();
      await puller.stop();
      held.handBack();
    },
  };
}

/** The server gives 0, -1 or nothing for a limit that is off. */
const limit = (setting = 0): number => (setting > 0 ? setting : Infinity);

function checkAckPolicy(name: string, { ack_policy }: ConsumerConfig): void {
  if (ack_policy === 'explicit') return;
  throw new OptionError(
    `${name}: the consumer's ack_policy is '${ack_policy}', which counts unfinished messages as ` +
      "done and would lose them in a crash. Use a consumer with ack_policy 'explicit'.",
  );
}

function checkMaxDeliver(name: string, { max_deliver }: ConsumerConfig, allowing: string): void {
  if (limit(max_deliver) === Infinity) return;
  throw new OptionError(
    `${name}: the consumer's max_deliver is ${limit(max_deliver)}, so that many aborts or crashes would ` +
      `lose its unfinished messages. Set max_deliver to -1, or pass ${allowing}: true.`,
  );
}
