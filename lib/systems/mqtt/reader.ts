import type { MqttClient } from 'mqtt';
import { withDeadline, type Deadline } from '../../base/deadline.js';
import { messageOf, OptionError, SluiceError } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { decoder } from '../../io/connector/decode.js';
import { reportGap } from '../../io/connector/gaps.js';
import { pushedFeed, type PushedDelivery } from '../../io/connector/pushed.js';
import type { Feed, SourceContext } from '../../io/connector/source.js';
import type { MqttMessage } from './message.js';
import type { ReadSettings } from './options.js';
import { SessionLink } from './session.js';
import { matcherOf } from './topics.js';

/** With MQTT 5, a subscription that the session has already gets no retained messages again. */
const RETAINED_IF_NEW = 1;

/** Who reads through each client. */
const holders = new WeakMap<MqttClient, { context: SourceContext; released: Promise<void> }>();

const placeOf = ({ topic }: MqttMessage): string => `a message of the topic ${describe(topic)}`;

/** One subscription's reading and acknowledging. */
export function openFeed(
  client: MqttClient,
  settings: ReadSettings,
  context: SourceContext,
): Feed<PushedDelivery<MqttMessage>> {
  const { name, log } = context;
  const { clientId } = client.options;
  const filters = [settings.topic].flat();
  const isAskedFor = matcherOf(filters);
  const onGap = (problem: string): void => {
    reportGap(context, settings, problem);
  };
  let isSubscribed = false;
  let hadSession = false;
  let hasWarned = false;
  let release: (() => void) | undefined;

  /** After `retry()` or a `take`, the last subscription may still be acknowledging. */
  async function claim(until: Deadline): Promise<void> {
    for (let holder; (holder = holders.get(client));) {
      const { context: other, released } = holder;
      if (other !== context && !other.hasStopped()) {
        throw new OptionError(
          `${name}: the client is being read. Give each reader one of its own.`,
        );
      }
      await withDeadline(() => released, until);
    }
    holders.set(client, { context, released: new Promise((resolve) => (release = resolve)) });
  }

  function subscribe(link: SessionLink): void {
    client.subscribe(filters, { qos: 1, rh: RETAINED_IF_NEW }, (error, granted = [], packet) => {
      // With no packet, the connection was lost.
      if (error && !packet) return;
      const weak = granted.find(({ qos }) => qos !== 1);
      isSubscribed = !error && !weak;
      if (isSubscribed) return;
      const problem = error
        ? `refuses a subscription to ${filters.join(' or ')}: ${messageOf(error)}`
        : `gives ${weak?.topic} only at QoS 0, which would lose messages. Allow QoS 1 there.`;
      link.inbox.end(new SluiceError(`${name}: the broker ${problem}`, { cause: error }));
    });
  }

  async function open(signal: AbortSignal): Promise<SessionLink> {
    const until = { timeoutMs: null, signals: [signal] };
    if (!release) await claim(until);
    const link = new SessionLink(name, client, onGap);
    const answer = await withDeadline(() => link.connected, until).catch(() => undefined);
    if (!answer) {
      await link.close();
      throw link.inbox.ending as Error;
    }
    const isForgotten = (hadSession || isSubscribed) && !answer.sessionPresent;
    hadSession = answer.sessionPresent;
    isSubscribed &&= answer.sessionPresent;
    // Its answer is not awaited, since it comes after all that the session has kept.
    if (!isSubscribed) subscribe(link);
    if (isForgotten) {
      link.reportGap(
        `the broker has forgotten the session '${clientId}', and any messages that it kept for ` +
          'it. Turn on its persistence.',
      );
    }
    return link;
  }

  function decode(message: MqttMessage): unknown {
    if (message.qos !== 1 && !hasWarned) {
      hasWarned = true;
      log.warn(
        `${name}: ${placeOf(message)} has QoS ${message.qos}. Such messages do not come again ` +
          'after a stop or an outage. Publish them with QoS 1.',
      );
    }
    if (isAskedFor(message.topic)) return settings.decode ? settings.decode(message) : message;
    throw new SluiceError(
      `the session '${clientId}' still has an earlier subscription to this topic. ` +
        'Unsubscribe from it, or use another client id.',
    );
  }

  const recordsOf = decoder(
    context,
    { ...settings, decode },
    placeOf,
    ({ properties }) => properties.userProperties?.traceparent,
  );
  const feed = pushedFeed(context, { open, recordsOf, retry: settings.retry });
  return {
    ...feed,
    async close() {
      await feed.close?.();
      if (release) holders.delete(client);
      release?.();
    },
  };
}
