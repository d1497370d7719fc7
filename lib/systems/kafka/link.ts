import type * as Package from '@platformatic/kafka';
import { every } from '../../base/clock.js';
import { TimeoutError } from '../../base/errors.js';
import { importPeer } from '../../base/import-peer.js';
import { LONGEST_DELAY_MS } from '../../base/options.js';
import type { ClientOptions } from './internals.js';

export type Kafka = typeof Package;
export type Connection = Package.Connection;
export type Address = Package.Broker;

export const loadKafka = (): Promise<Kafka> =>
  importPeer('Kafka', '@platformatic/kafka@1', () => import('@platformatic/kafka'));

interface Opening {
  readonly connection: Connection;
  readonly opened: Promise<unknown>;
  /** Why its socket has closed. The client tells a request only that it has. */
  readonly errors: Error[];
}

const SILENCE_MS = 30_000;
const LOOKS = 4;

/** One connection to one broker, made on demand, and made anew after it has failed or gone silent. */
export class Link {
  readonly #kafka: Kafka;
  readonly #options: ClientOptions;
  readonly #address: Address;
  #current: Opening | undefined;
  #isOpening = false;

  constructor(kafka: Kafka, options: ClientOptions, address: Address) {
    this.#kafka = kafka;
    this.#options = options;
    this.#address = address;
  }

  /** `waitMs` is how long the broker may take before its silence counts. */
  async ask<R>(request: (connection: Connection) => Promise<R>, waitMs = 0): Promise<R> {
    if (!this.#isOpening && !this.#current?.connection.isConnected()) this.close();
    const { connection, opened, errors } = (this.#current ??= this.#open());
    const patienceMs = (this.#options.requestTimeout ?? SILENCE_MS) + waitMs;
    const heard = { bytes: 0, silentLooks: 0 };
    // Looks are counted, so that a process that was itself held up does not blame the broker.
    const watch = every(Math.min(patienceMs / LOOKS, LONGEST_DELAY_MS), () => {
      const { bytesRead } = connection.socket;
      heard.silentLooks = bytesRead === heard.bytes ? heard.silentLooks + 1 : 0;
      heard.bytes = bytesRead;
      if (heard.silentLooks === LOOKS) hangUp(connection);
    });
    try {
      await opened;
      return await request(connection);
    } catch (error) {
      if (heard.silentLooks < LOOKS) throw errors[0] ?? error;
      const { host, port } = this.#address;
      throw new TimeoutError(`${host}:${port} was silent for ${Math.round(patienceMs)} ms.`);
    } finally {
      watch.unsubscribe();
    }
  }

  /** Requests that are under way fail. */
  close(): void {
    if (this.#current) hangUp(this.#current.connection);
    this.#current = undefined;
    this.#isOpening = false;
  }

  #open(): Opening {
    const [{ host, port }, options] = [this.#address, this.#options];
    const connection = new this.#kafka.Connection(options.clientId, {
      ...options,
      // A hosted cluster routes by the name, and an address may not be sent as one.
      tlsServerName:
        options.tlsServerName ?? (options.tls ?? options.ssl)?.servername ?? !isIp(host),
      // The client's own limit is on duration, and a late reply then spoils the connection.
      requestTimeout: LONGEST_DELAY_MS,
    });
    const errors: Error[] = [];
    connection.on('error', (error) => errors.push(error));
    this.#isOpening = true;
    const opened = new Promise((resolve, reject) => {
      // The client does not notice a socket that is destroyed while it connects.
      connection.once('closing', () => {
        reject(new this.#kafka.NetworkError('Connection closed'));
      });
      Promise.resolve(connection.connect(host, port)).then(resolve, reject);
    }).finally(() => {
      if (this.#current?.connection === connection) this.#isOpening = false;
    });
    return { connection, opened, errors };
  }
}

const isIp = (host: string): boolean => /^[\d.]+$|:/.test(host);

/** The client's `close` alone would wait for a silent link to take what is unsent. */
function hangUp(connection: Connection): void {
  connection.close(() => undefined);
  (connection.socket as Connection['socket'] | undefined)?.destroy();
}
