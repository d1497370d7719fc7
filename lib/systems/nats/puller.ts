import type { Consumer, ConsumerMessages, JsMsg } from '@nats-io/jetstream';
import { TimeoutError } from '../../base/errors.js';
import { Fifo } from '../../base/fifo.js';
import type { Call } from './consumer-calls.js';
import type { HeldMessages } from './held-messages.js';

/**
 * The shortest that the client allows. A pull is left to expire, since closing it strands the
 * messages that are on their way until their deadline.
 */
const PULL_MS = 1000;

/** While its connection is away, the client lets a pull wait without end. So we count its beats. */
const MOST_SILENT_BEATS = 3;

/**
 * The server cuts off a client that it has 64 MB waiting for. The client can limit a pull by count
 * or by bytes but not by both, so the count follows the size of the last pull's messages.
 */
const PULL_BYTES = 16 * 2 ** 20;
const DEFAULT_MAX_PAYLOAD = 2 ** 20;

/** Keeps at most one pull open, and opens the next only when all of the last has been taken. */
export class Puller {
  readonly #consumer: Consumer;
  readonly #call: Call;
  readonly #held: HeldMessages;
  readonly #arrived = new Fifo<JsMsg>();
  readonly #stopping = new AbortController();
  /** Set while a pull is open or being retried. It never rejects. */
  #pulling: Promise<void> | undefined;
  #failure: { readonly error: unknown } | undefined;
  #messageBytes = DEFAULT_MAX_PAYLOAD;
  #wake: (() => void) | undefined;

  constructor(consumer: Consumer, call: Call, held: HeldMessages) {
    this.#consumer = consumer;
    this.#call = call;
    this.#held = held;
  }

  /** Fires when no more pulls are to be opened. */
  get stopped(): AbortSignal {
    return this.#stopping.signal;
  }

  /** The next message, or `undefined` once it has stopped and has none left. */
  async next(fetchSize: number): Promise<JsMsg | undefined> {
    while (this.#arrived.size === 0) {
      if (this.#failure) throw this.#failure.error;
      if (this.stopped.aborted && !this.#pulling) return undefined;
      this.#pulling ??= this.#pullThroughOutages(fetchSize);
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    return this.#arrived.shift();
  }

  /** Resolves when the open pull is over. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#pulling;
  }

  async #pullThroughOutages(size: number): Promise<void> {
    try {
      await this.#call(() => this.#pull(size), this.stopped);
    } catch (error) {
      if (!this.stopped.aborted) this.#failure = { error };
    }
    this.#pulling = undefined;
    this.#wake?.();
  }

  async #pull(size: number): Promise<void> {
    if (this.stopped.aborted) return;
    const count = Math.min(size, Math.ceil(PULL_BYTES / this.#messageBytes));
    const pull = await this.#consumer.fetch({ max_messages: count, expires: PULL_MS });
    try {
      await this.#receive(pull);
    } catch (error) {
      // A pull that brought messages is not repeated. If the fault lasts, the next one meets it.
      if (pull.getProcessed() === 0) throw error;
    }
  }

  async #receive(pull: ConsumerMessages): Promise<void> {
    // Not one long timer: after a busy handler, that would fire before the socket is read.
    let silentBeats = 0;
    const beat = setInterval(() => {
      if (++silentBeats === MOST_SILENT_BEATS) pull.stop(new TimeoutError('the server is silent'));
    }, PULL_MS);
    let [count, bytes] = [0, 0];
    try {
      for await (const message of pull) {
        silentBeats = 0;
        bytes += message.data.length;
        this.#messageBytes = bytes / ++count;
        this.#held.add(message);
        this.#arrived.push(message);
        this.#wake?.();
      }
    } finally {
      clearInterval(beat);
    }
  }
}
