import { setMaxListeners } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Fifo } from '../../base/fifo.js';
import type { Delivery } from '../../io/connector/batch-source.js';
import { declaredBytes, readBody } from '../../io/http/read-body.js';
import { Refusal, sendJson, sendRefusal } from '../../io/http/reply.js';
import { contentsOf, type Contents } from './contents.js';
import type { ReceiverSettings } from './options.js';

const RETRY_SOON = { 'retry-after': '1' };

// Made once, since turning a request away should be cheap.
const FULL = new Refusal(429, 'The pipeline is full. Send this again later.', RETRY_SOON);
export const UNAVAILABLE = new Refusal(
  503,
  'The pipeline is not taking records. Send this again later.',
  RETRY_SOON,
);

/** A request that was let in. */
export interface Post<T> extends Delivery<T>, Contents<T> {
  readonly bytes: number;
  readonly response: ServerResponse;
}

/** One subscription's requests, from their first byte to their answer. */
export class Inbox<T> {
  readonly #settings: ReceiverSettings<T>;
  readonly #queue = new Fifo<Post<T>>();
  readonly #unanswered = new Set<ServerResponse>();
  readonly #admission = new AbortController();
  #wake: (() => void) | undefined;
  #admitted = 0;
  #records = 0;
  #bytes = 0;

  constructor(settings: ReceiverSettings<T>) {
    this.#settings = settings;
    setMaxListeners(0, this.#admission.signal);
  }

  get isOpen(): boolean {
    return !this.#admission.signal.aborted;
  }

  /** Queues a request or refuses it, and never rejects. */
  async take(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { maxBodyBytes: maxBytes, bodyTimeoutMs: timeoutMs } = this.#settings;
    const { signal } = this.#admission;
    // Bytes count as they come, so that a mere promise of a large body takes nobody's room.
    let bytes = 0;
    const onChunk = (size: number): void => {
      this.#demandRoom(size);
      this.#bytes += size;
      bytes += size;
    };
    this.#unanswered.add(response);
    try {
      // One that can never fit should hear so from `readBody`, and not be asked to come again.
      if (declaredBytes(request) <= maxBytes) this.#demandRoom(declaredBytes(request));
      const body = await readBody(request, { maxBytes, timeoutMs, signal, onChunk });
      const contents = await contentsOf(body, request.headers, this.#settings);
      this.#demandRoom(0);
      this.#admit(contents, bytes, response);
    } catch (error) {
      this.#bytes -= bytes;
      this.#unanswered.delete(response);
      sendRefusal(response, error);
    }
  }

  /** The requests in the order of their admission, until it is stopped and empty. */
  async *posts(): AsyncGenerator<Post<T>> {
    while (this.isOpen || this.#queue.size > 0) {
      const post = this.#queue.shift();
      if (post) yield post;
      else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  settle(post: Post<T>, isFinished: boolean): void {
    this.#records -= post.records.length + post.rejects.length;
    this.#bytes -= post.bytes;
    this.#unanswered.delete(post.response);
    if (isFinished) confirm(post, 200);
    else sendRefusal(post.response, UNAVAILABLE);
  }

  /** Lets no more in, and turns away those whose bodies are still arriving. */
  stop(): void {
    this.#admission.abort(UNAVAILABLE);
    this.#wake?.();
  }

  /** Also turns away those that were let in. */
  close(): void {
    this.stop();
    for (const response of this.#unanswered) sendRefusal(response, UNAVAILABLE);
    this.#unanswered.clear();
  }

  // Any room for records is enough, or small requests could keep a large one out for ever.
  #hasRoom(bytes: number): boolean {
    const { maxPendingRecords, maxPendingBytes } = this.#settings;
    return this.#records < maxPendingRecords && this.#bytes + bytes <= maxPendingBytes;
  }

  #demandRoom(bytes: number): void {
    if (!this.isOpen) throw UNAVAILABLE;
    if (!this.#hasRoom(bytes)) throw FULL;
  }

  #admit({ records, rejects }: Contents<T>, bytes: number, response: ServerResponse): void {
    const { reply, maxBodyBytes } = this.#settings;
    const number = ++this.#admitted;
    // With nobody behind it, waiting only delays a reply, or keeps out what would fill the batch.
    const endsBatch = (): boolean =>
      number === this.#admitted && (reply === 'finished' || !this.#hasRoom(maxBodyBytes));
    const post = { records, rejects, bytes, response, endsBatch };
    this.#records += records.length + rejects.length;
    this.#queue.push(post);
    if (reply === 'accepted') confirm(post, 202);
    // Not at once, so that requests which arrived together share a batch.
    if (this.#wake) setImmediate(this.#wake);
    this.#wake = undefined;
  }
}

function confirm({ response, records, rejects }: Post<unknown>, status: number): void {
  sendJson(response, status, { records: records.length, rejected: rejects.length });
}
