// All that is known of how the client reads. It acknowledges a message when `handleMessage` calls
// back, unless that gives an error, and reads no further packet until then.
import type { Socket } from 'node:net';
import type { IConnackPacket, IDisconnectPacket, IPublishPacket, MqttClient } from 'mqtt';
import { every, type Timer } from '../../base/clock.js';
import { withDeadline } from '../../base/deadline.js';
import { SluiceError } from '../../base/errors.js';
import { Fifo } from '../../base/fifo.js';
import { MOST_BYTES, Scale } from '../../base/size.js';
import { UnbrokenRun } from '../../io/connector/checkpoint.js';
import { BrokerAway, Inbox, MESSAGE_BYTES } from '../../io/connector/inbox.js';
import type { Arrival, PushLink } from '../../io/connector/pushed.js';
import { failureOf, isEnded } from './client.js';
import { Drops } from './drops.js';
import { messageFrom, type MqttMessage } from './message.js';
import { BrokerWindow } from './window.js';

const NOT_YET = new Error('The message is acknowledged later.');
// These packets are the same in MQTT 3.1.1 and 5. The client has no public way to send either alone.
const PUBACK_AND_LENGTH = 0x40_02;
const DISCONNECT = Buffer.from([0xe0, 0]);
const SESSION_TAKEN_OVER = 142;
const CLOSING_MS = 10_000;

type Done = (error?: Error) => void;

/** One connection of a client to its session. */
export class SessionLink implements PushLink<MqttMessage> {
  readonly inbox = new Inbox<Arrival<MqttMessage>>();
  /** Gives the broker's answer, or nothing if the link has ended first. */
  readonly connected: Promise<IConnackPacket | undefined>;
  readonly #name: string;
  readonly #onGap: (problem: string) => void;
  readonly #client: MqttClient;
  readonly #socket: MqttClient['stream'] & Partial<Pick<Socket, 'bytesRead' | 'setNoDelay'>>;
  readonly #gone: Promise<void>;
  readonly #window: BrokerWindow;
  readonly #drops = new Drops();
  readonly #scale = new Scale();
  readonly #finished = new UnbrokenRun();
  /** In the order of arrival, which the protocol demands of acknowledgements too. */
  readonly #unacknowledged = new Fifo<{ readonly tag: number; readonly packetId: number }>();
  #lastTag = 0;
  /** Lets the client read on. It waits while the inbox is full. */
  #goOn: (() => void) | undefined;
  #pings: Timer | undefined;
  #closed: Promise<void> | undefined;

  constructor(name: string, client: MqttClient, onGap: (problem: string) => void) {
    this.#onGap = onGap;
    this.#name = name;
    this.#client = client;
    this.#window = new BrokerWindow(client.options.properties?.receiveMaximum);
    // The reader does both itself, when it is ready for messages.
    Object.assign(client.options, { reconnectPeriod: 0, resubscribe: false });
    client.handleMessage = this.#onMessage;
    this.#socket = client.connect().stream;
    this.#socket.setNoDelay?.(true);
    let settle: (packet?: IConnackPacket) => void;
    this.connected = new Promise((resolve) => (settle = resolve));
    const onConnect = (packet: IConnackPacket): void => {
      this.#keepAlive();
      settle(packet);
    };
    client.on('connect', onConnect).on('error', this.#onError).on('disconnect', this.#onDisconnect);
    this.#gone = new Promise((resolve) => {
      this.#socket.once('close', () => {
        client.off('connect', onConnect).off('error', this.#onError);
        client.off('disconnect', this.#onDisconnect);
        this.#pings?.unsubscribe();
        const ended = isEnded(client) && new SluiceError(`${name}: the client has been ended.`);
        this.inbox.end(ended || new BrokerAway('the connection was lost'));
        settle();
        resolve();
      });
    });
  }

  /** Ends the link, unless the user accepts such a loss. */
  reportGap(problem: string): void {
    try {
      this.#onGap(problem);
    } catch (error) {
      this.inbox.end(error as Error);
    }
  }

  taken(): void {
    if (this.inbox.bytes < MOST_BYTES / 2) this.#readOn();
  }

  isStarved(): boolean {
    return this.#window.isFull;
  }

  acknowledge(tags: readonly number[]): void {
    this.#finished.add(tags.map((tag) => tag - 1));
    const packetIds = [];
    for (let one; (one = this.#unacknowledged.first) && one.tag <= this.#finished.length;) {
      packetIds.push(one.packetId);
      this.#unacknowledged.shift();
    }
    if (packetIds.length === 0 || !this.#socket.writable) return;
    const packets = Buffer.allocUnsafe(4 * packetIds.length);
    packetIds.forEach((id, at) => packets.writeUInt32BE(PUBACK_AND_LENGTH * 2 ** 16 + id, 4 * at));
    this.#socket.write(packets);
    this.#window.noteAcknowledged(packetIds.length);
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#leave());
  }

  /** The broker hangs up once it has read all. To do so first could discard the last acknowledgements. */
  async #leave(): Promise<void> {
    this.inbox.end(new BrokerAway('the connection was closed'));
    this.#pings?.unsubscribe();
    this.#readOn();
    if (this.#client.connected && this.#socket.writable) {
      this.#socket.write(DISCONNECT);
      await withDeadline(() => this.#gone, { timeoutMs: CLOSING_MS }).catch(() => undefined);
    }
    this.#socket.destroy();
    await this.#gone;
  }

  readonly #onMessage = (packet: IPublishPacket, done: Done): void => {
    const answer = packet.qos === 1 ? NOT_YET : undefined;
    if (!this.inbox.ending) {
      const [message, tag] = [messageFrom(packet), ++this.#lastTag];
      if (answer) {
        this.#unacknowledged.push({ tag, packetId: packet.messageId ?? 0 });
        this.#window.noteArrival();
        this.#tellOfDrops(this.#drops.before(packet.messageId ?? 0, packet.dup));
      }
      const extra = MESSAGE_BYTES + message.topic.length + this.#scale.weigh(packet.properties);
      this.inbox.push({ message, tag, bytes: message.data.length + extra });
    }
    if (this.inbox.bytes < MOST_BYTES) done(answer);
    else this.#goOn = done.bind(undefined, answer);
  };

  #tellOfDrops(count: number): void {
    if (count === 0) return;
    this.reportGap(
      `the broker seems to have dropped ${count} messages of the session ` +
        `'${this.#client.options.clientId}', because its queue was full or they had expired. ` +
        'In Mosquitto, set max_queued_messages 0.',
    );
  }

  #readOn(): void {
    const goOn = this.#goOn;
    this.#goOn = undefined;
    goOn?.();
  }

  /** The answer to a ping waits behind messages, so the client would give up a paused or a slow link. */
  #keepAlive(): void {
    let heard: number | undefined;
    this.#pings = every((this.#client.keepalive * 1000) / 3, () => {
      const before = heard;
      heard = this.#socket.bytesRead ?? this.#lastTag;
      if (this.#goOn || heard !== before) this.#client.reschedulePing(true);
      this.#client.sendPing();
    });
  }

  readonly #onError = (error: Error): void => {
    this.inbox.end(failureOf(this.#name, error));
    this.#socket.destroy();
  };

  readonly #onDisconnect = ({ reasonCode: code = 0 }: IDisconnectPacket): void => {
    const { clientId } = this.#client.options;
    const problem =
      code === SESSION_TAKEN_OVER
        ? `another client has connected as '${clientId}'. Give each reader an id of its own.`
        : `the broker has ended the connection, with the reason code ${code}.`;
    this.#onError(Object.assign(new Error(problem), code > 0 && { code }));
  };
}
