// All that is read of the client's private fields. Its public API gives no way from a consumer to
// its connection, nor any sign that a large message is still arriving.
import type { Socket } from 'node:net';
import type { Consumer, JetStreamClient } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';
import { every, steadyTime } from '../../base/clock.js';
import { SluiceError, TimeoutError } from '../../base/errors.js';
import { MOST_BYTES } from '../../base/size.js';

/** What a JetStream client keeps, and a consumer under `api`. */
export interface ClientFields {
  readonly nc: NatsConnection;
  readonly prefix: string;
  readonly timeout: number;
}

/** The names of a consumer's stream and of itself, which its public API gives only by a promise. */
export function namesOf(consumer: Consumer): string {
  const { stream, name } = consumer as { readonly stream?: string; readonly name?: string };
  return `${String(stream)}.${String(name)}`;
}

interface ConnectionFields {
  readonly protocol?: { readonly transport?: { readonly socket?: Partial<Socket> } };
}

const BEAT_MS = 250;
/** A connection is dead after this many of the client's timeouts in silence: 20 s by default. */
const SILENT_TIMEOUTS = 4;

/** What all readers and writers on one connection know of it. */
interface Pulse {
  heard: number;
  silentMs: number;
  countedAt: number;
  /** What is being sent brings no answer until it has arrived, which excuses so much silence. */
  readonly excuses: Set<{ readonly ms: number }>;
}

const pulses = new WeakMap<NatsConnection, Pulse>();

/** A client's connection, which may be slow but not silent. */
export class Link {
  readonly connection: NatsConnection;
  /** Where the subjects of JetStream's API begin. */
  readonly prefix: string;
  readonly timeoutMs: number;
  readonly #pulse: Pulse;

  constructor(name: string, client: Consumer | JetStreamClient) {
    const { api = client } = client as { readonly api?: object };
    const { nc, prefix, timeout } = api as Partial<ClientFields>;
    if (!nc || !prefix || !timeout) {
      throw new SluiceError(`${name}: pass an object of @nats-io/jetstream 3 itself, not a copy.`);
    }
    [this.connection, this.prefix, this.timeoutMs] = [nc, prefix, timeout];
    this.#pulse = pulses.get(nc) ?? { heard: 0, silentMs: 0, countedAt: 0, excuses: new Set() };
    pulses.set(nc, this.#pulse);
  }

  get patienceMs(): number {
    return SILENT_TIMEOUTS * this.timeoutMs;
  }

  /** For how long nothing has come, counting only while somebody waited. */
  get silentMs(): number {
    return this.#pulse.silentMs;
  }

  get #transport() {
    return (this.connection as ConnectionFields).protocol?.transport;
  }

  /** Waits for `answer` while bytes come in. Rejects if the connection is lost, or silent and so replaced. */
  async wait<R>(answer: Promise<R>, sendingMs = 0): Promise<R> {
    const [transport, excuse] = [this.#transport, { ms: sendingMs }];
    let fail: (error: Error) => void;
    const beat = every(BEAT_MS, () => {
      if (this.connection.isClosed() || this.#transport !== transport) {
        fail(new TimeoutError('the connection was lost'));
      } else if (this.#isSilent()) {
        fail(new TimeoutError('the server is silent'));
        this.#replace();
      }
    });
    if (sendingMs > 0) this.#pulse.excuses.add(excuse);
    try {
      return await new Promise<R>((resolve, reject) => {
        fail = reject;
        answer.then(resolve, reject);
      });
    } finally {
      beat.unsubscribe();
      this.#pulse.excuses.delete(excuse);
    }
  }

  #isSilent(): boolean {
    const [pulse, now] = [this.#pulse, steadyTime()];
    const heard = this.#transport?.socket?.bytesRead ?? this.connection.stats().inMsgs;
    // A beat at most: after a busy handler, the timer fires before the socket is read.
    const waited = Math.min(now - pulse.countedAt, BEAT_MS);
    pulse.silentMs = heard === pulse.heard ? pulse.silentMs + waited : 0;
    [pulse.heard, pulse.countedAt] = [heard, now];
    return (
      pulse.silentMs > this.patienceMs + Math.max(0, ...[...pulse.excuses].map(({ ms }) => ms))
    );
  }

  #replace(): void {
    const socket = this.#transport?.socket;
    this.#pulse.silentMs = 0;
    this.connection.reconnect().catch(() => undefined);
    // The client would first wait until all that it has written is sent.
    socket?.destroy?.();
  }
}

const FIRST_BYTES = 2 ** 18;
const FEWEST_BYTES = 2 ** 14;
const TRIP_MS = 2000;

/** How many bytes to have under way: what the link carries in two seconds, up to 4 MiB. */
export class Allowance {
  bytes = FIRST_BYTES;

  note(bytes: number, ms: number): void {
    const fitting = (bytes * TRIP_MS) / Math.max(ms, 1);
    this.#set(ms > TRIP_MS ? fitting : Math.max(this.bytes, Math.min(fitting, 4 * bytes)));
  }

  noteFailure(): void {
    this.#set(this.bytes / 4);
  }

  #set(bytes: number): void {
    this.bytes = Math.round(Math.min(MOST_BYTES, Math.max(FEWEST_BYTES, bytes)));
  }
}
