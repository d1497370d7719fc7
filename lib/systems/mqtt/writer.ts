import type { IClientPublishOptions, MqttClient, Packet } from 'mqtt';
import { withDeadline } from '../../base/deadline.js';
import { optionName } from '../../base/description.js';
import { messageOf, SluiceError } from '../../base/errors.js';
import { checkArgument, checkOptions, flag, isObject, whole } from '../../base/options.js';
import type { Rule, Rules } from '../../base/options.js';
import { confirmedWrite, dataOf, type Outgoing } from '../../io/connector/confirmed.js';
import type { Destination, RecordOf } from '../../io/connector/sink.js';
import { toJson } from '../../io/json/to-json.js';
import { mostOf } from '../../kernel/lanes/adaptive.js';
import { failureOf, hasConnected, isEnded, reasonCodeOf } from './client.js';
import type { MqttProperties } from './message.js';
import type { ToMqttOptions } from './options.js';
import { isWireText, topicRule } from './topics.js';

/** Publishes that await their acknowledgement at once, unless the broker takes fewer. */
const WINDOW = 250;
/** Each wait for the client to connect that is this long counts as a failed attempt. */
const CONNECTING_MS = 2000;
const LARGEST_DATA = 2 ** 28 - 2 ** 20;
const NO_SUBSCRIBERS = 16;
const NOT_AUTHORIZED = 135;
/** A topic that the broker does not take, too many bytes, or data that is not the text it claims to be. */
const MESSAGE_FAULTS = new Set([144, 149, 153]);

interface Publication {
  readonly topic: string;
  readonly data: Buffer;
  readonly options: IClientPublishOptions;
  /** While the client has it, and sends it again by itself after an outage. Gives its error. */
  answer?: Promise<Error | undefined> | undefined;
}

const wireText: Rule = { takes: 'text with no control character', accepts: isWireText };

// For a bad one the client destroys its socket, and sends the same message again on the next.
const propertyRules: Rules<MqttProperties> = {
  userProperties: {
    takes: 'an object of texts, or lists of texts, with no control character',
    accepts: (value) => isObject(value) && Object.entries(value).flat(2).every(isWireText),
  },
  contentType: wireText,
  responseTopic: topicRule,
  correlationData: {
    takes: 'a Buffer of up to 65,535 bytes',
    accepts: (value) => Buffer.isBuffer(value) && value.length <= 65_535,
  },
  messageExpiryInterval: whole(0, 2 ** 32 - 1),
  payloadFormatIndicator: flag,
};

/** One subscription's publishing. */
export function openDestination<Batch>(
  client: MqttClient,
  options: ToMqttOptions<Batch>,
): Destination<Batch> {
  const { name = 'toMqtt', topic, retain = false, encode = toJson, concurrency = 1, key } = options;
  let trouble: Error | undefined;
  let isListening = false;
  const noteTrouble = (error: Error) => (trouble = error);
  /** The ids whose latest answer was that nobody listens. The client gives that code only in an event. */
  const unheard = new Set<number | undefined>();
  const needsSubscriber = !retain && !options.allowDrops;

  function noteAnswer(packet: Packet): void {
    if (!needsSubscriber || packet.cmd !== 'puback') return;
    if (packet.reasonCode === NO_SUBSCRIBERS) unheard.add(packet.messageId);
    else unheard.delete(packet.messageId);
  }

  function propertiesOf(record: RecordOf<Batch>): IClientPublishOptions['properties'] {
    const given = options.properties?.(record);
    if (given === undefined) return undefined;
    checkOptions(`${name}: properties`, given, propertyRules);
    const set = Object.entries(given).filter(([, value]) => value !== undefined);
    // An empty table is one that the client cannot write.
    return Object.fromEntries(
      set.filter(
        ([key, value]) => key !== 'userProperties' || Object.keys(value as object).length > 0,
      ),
    );
  }

  function publicationOf(record: RecordOf<Batch>, traceparent?: string): Publication {
    const to = typeof topic === 'string' ? topic : topic(record);
    checkArgument(name, "a record's topic", to, topicRule);
    const data = dataOf(name, encode(record));
    if (data.length > LARGEST_DATA) throw new RangeError(`${name}: a message may have 255 MiB.`);
    let own = propertiesOf(record);
    if (traceparent && client.options.protocolVersion === 5) {
      own = { ...own, userProperties: { traceparent, ...own?.userProperties } };
    }
    return { topic: to, data, options: { qos: 1, retain, properties: own } };
  }

  /** Waits for `work` while the connection lasts, or for the client to connect. */
  async function until(event: 'close' | 'connect', signal: AbortSignal, work?: Promise<unknown>) {
    const wait = (over: AbortSignal) =>
      new Promise<void>((resolve) => {
        const stop = (): void => {
          client.off(event, stop);
          resolve();
        };
        client.on(event, stop);
        over.addEventListener('abort', stop);
        void work?.then(stop);
      });
    await withDeadline(wait, {
      timeoutMs: work ? null : CONNECTING_MS,
      late: away,
      signals: [signal],
    });
  }

  function away(): Error {
    if (isEnded(client)) return new SluiceError(`${name}: the client has been ended.`);
    return failureOf(name, trouble ?? new Error('the client is not connected'));
  }

  function isFault(error: Error): boolean {
    const code = reasonCodeOf(error);
    if (code === undefined) return error.message.startsWith('Publish refused: packet size');
    return MESSAGE_FAULTS.has(code) || (code === NOT_AUTHORIZED && typeof topic !== 'string');
  }

  async function publish(one: Outgoing<Publication>): Promise<Error | undefined> {
    const { message } = one;
    try {
      const sent = await client.publishAsync(message.topic, message.data, message.options);
      if (unheard.delete(sent?.messageId)) {
        const fault = new SluiceError(
          `${name}: the topic ${message.topic} has no subscriber, so the broker has dropped the ` +
            `message. To accept that, set ${optionName(options, 'allowDrops')}: true.`,
        );
        if (typeof topic === 'string') return fault;
        one.outcome = { fault };
      } else one.outcome = 'confirmed';
    } catch (cause) {
      const error = cause as Error;
      const told = `${name}: the topic ${message.topic}: ${messageOf(cause)}`;
      if (isFault(error)) one.outcome = { fault: new SluiceError(told, { cause }) };
      else if (error.message.startsWith('Publish refused')) return new SluiceError(told, { cause });
      else return failureOf(`${name}: the topic ${message.topic}`, cause);
    } finally {
      message.answer = undefined;
    }
    return undefined;
  }

  async function send(window: readonly Outgoing<Publication>[], signal: AbortSignal) {
    if (!isListening) client.on('error', noteTrouble).on('packetreceive', noteAnswer);
    isListening = true;
    if (isEnded(client)) throw away();
    // A client whose broker has turned it away, as one that is starting may, stops trying.
    const hasStopped =
      reasonCodeOf(trouble) !== undefined && !client.options.reconnectOnConnackError;
    if (!hasConnected(client) || (hasStopped && client.stream.destroyed)) client.connect();
    if (!client.connected) await until('connect', signal);
    trouble = undefined;
    const unanswered = window.filter(({ outcome }) => !outcome);
    const answers = Promise.all(unanswered.map((one) => (one.message.answer ??= publish(one))));
    await until('close', signal, answers);
    if (unanswered.some(({ message }) => message.answer !== undefined)) throw away();
    const failure = (await answers).find((error) => error !== undefined);
    if (failure) throw failure;
  }

  // The client does not keep within the broker's limit by itself.
  const window = (): number => {
    const most = client.connected ? (client.serverProperties?.receiveMaximum ?? Infinity) : 1;
    return Math.max(1, Math.min(WINDOW, Math.floor(most / mostOf(concurrency))));
  };
  return {
    write: confirmedWrite<Batch, Publication>({ messageOf: publicationOf, send, key, window }),
    // `write` names every record that is at fault, so any other failure is none of theirs.
    isOutage: () => true,
    close: () => client.off('error', noteTrouble).off('packetreceive', noteAnswer),
  };
}
