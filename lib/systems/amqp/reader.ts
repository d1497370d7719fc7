import { createHash } from 'node:crypto';
import type { RecoveringChannelModel } from 'amqplib';
import { every, steadyTime, type Timer } from '../../base/clock.js';
import { withDeadline } from '../../base/deadline.js';
import { OptionError } from '../../base/errors.js';
import { decoder } from '../../io/connector/decode.js';
import { BrokerAway } from '../../io/connector/inbox.js';
import { pushedFeed, type PushedDelivery } from '../../io/connector/pushed.js';
import type { Feed, SourceContext } from '../../io/connector/source.js';
import { ChannelOpener, failureOf } from './client.js';
import { Consumer } from './consumer.js';
import { placeOf, type AmqpMessage } from './message.js';
import type { ReadSettings } from './options.js';
import { Renewal } from './renewal.js';

const SURVEY_MS = 5000;
/** Three of the server's default heartbeats, by when it has noticed any dead connection. */
const LINGER_MS = 180_000;
/** After this, a queue that seems empty is: its messages have expired, or were not persistent. */
const ELECTION_MS = 15_000;

/** How a store knows a message. An id that comes again with other data is no repeat. */
function storedIdOf({ properties: { messageId = '' }, data }: AmqpMessage): string {
  const hash = createHash('sha256').update(JSON.stringify(messageId)).update(data);
  return `2:${hash.digest('base64url').slice(0, 22)}`;
}

/** One subscription's reading and acknowledging. */
export function openFeed(
  connection: RecoveringChannelModel,
  settings: ReadSettings,
  context: SourceContext,
): Feed<PushedDelivery<AmqpMessage>> {
  const { queue, retry } = settings;
  const { name } = context;
  const opener = new ChannelOpener(name, connection, () => connection.createChannel());
  const decode = decoder(
    context,
    settings,
    (message: AmqpMessage) => placeOf(message, queue),
    ({ properties }) => properties.headers?.traceparent,
  );
  const renewal = new Renewal(connection, settings, context);
  let consumer: Consumer | undefined;
  let surveys: Timer | undefined;
  /** How many other readers the queue had while this one was connected. */
  let knownOthers = Infinity;
  let lostAt: number | undefined;
  /** Messages that a dead reader held may come until a fresh one after this tag has been read. */
  let doubtedTag = 0;

  async function survey() {
    const asked = consumer;
    if (!asked || asked.inbox.ending) throw new BrokerAway('there is no channel');
    // An answer overtakes the messages that were on their way, which a second one follows.
    const earlier = asked.lastFreshTag <= doubtedTag ? await asked.survey() : undefined;
    const found = await asked.survey();
    knownOthers = found.others;
    if (found.others > 0 || earlier?.others) doubtedTag = Infinity;
    else if (found.ready + (earlier?.ready ?? 0) + asked.inbox.size === 0) doubtedTag = -1;
    else if (doubtedTag === Infinity) doubtedTag = asked.lastTag;
    return { ...found, hasStragglers: asked.lastFreshTag <= doubtedTag };
  }

  async function begin(next: Consumer): Promise<void> {
    const { others, ready } = await next.survey().catch(fail);
    // A quorum queue with no leader yet says that it is empty, and would then send newer messages first.
    const seemsEmpty = others + ready === 0 && consumer?.hasUnsettled;
    if (seemsEmpty && steadyTime() - (lostAt ??= steadyTime()) < ELECTION_MS) {
      throw new BrokerAway('RabbitMQ has yet to take back the messages of the last connection');
    }
    // Newer messages would overtake those that the server still keeps for the lost connection.
    if (others > knownOthers && steadyTime() - (lostAt ??= steadyTime()) < LINGER_MS) {
      throw new BrokerAway('RabbitMQ has yet to notice that the last connection is lost');
    }
    await next.start().catch(fail);
    [knownOthers, lostAt, doubtedTag] = [others, undefined, others > 0 ? Infinity : 0];
  }

  function fail(error: unknown): never {
    throw failureOf(name, error);
  }

  async function open(signal: AbortSignal): Promise<Consumer> {
    const next = new Consumer(await opener.open(signal), settings, context);
    try {
      await withDeadline(() => begin(next), { timeoutMs: null, signals: [signal] });
    } catch (error) {
      await next.close();
      throw error;
    }
    surveys ??= every(SURVEY_MS, () => void survey().catch(() => undefined));
    return (consumer = next);
  }

  /** A message that gives no record is acknowledged. */
  function recordsOf(messages: readonly AmqpMessage[]): Promise<readonly unknown[]> {
    const [message] = messages as [AmqpMessage];
    if (!renewal.isDue(message)) return decoded(messages);
    return renewal.renew(message).then((isRenewed) => (isRenewed ? [] : decoded(messages)));
  }

  function decoded(messages: readonly AmqpMessage[]): Promise<readonly unknown[]> {
    const nameless = isById() && messages.find(({ properties }) => !properties.messageId);
    if (!nameless) return decode(messages);
    throw new OptionError(
      `${name}: ${placeOf(nameless, queue)} has no messageId, so the run's store cannot tell ` +
        'whether it has had it. Have its publisher set one, or give the reader an id, or id: null ' +
        'to accept that a record may count twice after a crash.',
    );
  }

  const isById = () => settings.id === undefined && context.hasStore();
  const idOf = (message: AmqpMessage) => (isById() ? storedIdOf(message) : undefined);
  const feed = pushedFeed(context, { open, recordsOf, idOf, retry });
  return {
    ...feed,
    // None counts as new, since a publisher's retry comes as a first delivery.
    tracking: { scope: `amqp:v1:${queue}`, idsOf: ({ records, id }) => records.map(() => id) },
    hasStragglers: async () => (await survey()).hasStragglers,
    lag: async () => (await survey()).ready + (consumer?.inbox.size ?? 0),
    async close() {
      await Promise.all([feed.close?.(), renewal.close()]);
      surveys?.unsubscribe();
      opener.close();
    },
  };
}
