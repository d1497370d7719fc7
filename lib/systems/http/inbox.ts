import { createHash } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { after, wallTime, type Timer } from '../../base/clock.js';
import { Fifo } from '../../base/fifo.js';
import { MOST_BYTES } from '../../base/size.js';
import type { Delivery } from '../../io/connector/batch-source.js';
import { streamSourceOptions } from '../../io/connector/options.js';
import type { SourceContext } from '../../io/connector/source.js';
import { declaredBytes, readBody } from '../../io/http/read-body.js';
import { Refusal, sendJson, sendRefusal } from '../../io/http/reply.js';
import { contentsOf, type Contents } from './contents.js';
import type { ReceiverSettings } from './options.js';

/** For how long a drain goes on with requests that wait for the pipeline, whose senders can retry. */
const DRAIN_MS = 2000;

const RETRY_SOON = { 'retry-after': '1' };

// Made once, since turning a request away should be cheap.
const FULL = new Refusal(429, 'The pipeline is full. Send this again later.', RETRY_SOON);
export const UNAVAILABLE = new Refusal(
  503,
  'The pipeline is not taking records. Send this again later.',
  RETRY_SOON,
);

/** A request that was let in. */
interface Post<T> {
  /** Emptied as its parts leave, so that a request which waits for its answer keeps no record alive. */
  readonly records: (T | undefined)[];
  readonly rejects: Contents<T>['rejects'];
  readonly bytes: number;
  readonly response: ServerResponse;
  readonly admittedAt: number;
  /** Stands for its `Idempotency-Key` and its body together. */
  readonly key: string | undefined;
  /** How many of its records have left. */
  sent: number;
  /** Its parts that are unsettled, and one more while it is in the queue. */
  open: number;
}

/** As much of a request as the pipeline wants at once. */
export interface Part<T> extends Delivery<T>, Contents<T> {
  readonly post: Post<T>;
  /** The index of its first record in the request. */
  readonly from: number;
}

export type InboxContext = Pick<SourceContext, 'hasStore' | 'checkId'>;

/** One subscription's requests, from their first byte to their answer. */
export class Inbox<T> {
  readonly #settings: ReceiverSettings<T>;
  readonly #context: InboxContext;
  readonly #queue = new Fifo<Post<T>>();
  readonly #unanswered = new Set<ServerResponse>();
  readonly #admission = new AbortController();
  #wake: (() => void) | undefined;
  /** Those that are let in and unsettled, oldest first. */
  readonly #posts = new Set<Post<T>>();
  /** Bodies that wait for their turn to be parsed, which takes several times their bytes of the heap. */
  readonly #unparsed = new Fifo<() => void>();
  #parsedBytes = 0;
  #lastAdmittedAt = 0;
  #cutoff: Timer | undefined;
  #lastPart: Part<T> | undefined;
  #records = 0;
  #bytes = 0;

  constructor(settings: ReceiverSettings<T>, context: InboxContext) {
    this.#settings = settings;
    this.#context = context;
    setMaxListeners(0, this.#admission.signal);
  }

  get isOpen(): boolean {
    return !this.#admission.signal.aborted;
  }

  /** With a store they always do, since a rollback discards what is only in memory. */
  get #sendersWait(): boolean {
    return this.#settings.reply === 'finished' || this.#context.hasStore();
  }

  /** Queues a request or refuses it, and never rejects. */
  async take(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { maxBodyBytes: maxBytes, bodyTimeoutMs: timeoutMs } = this.#settings;
    const { signal } = this.#admission;
    // Bytes count as they come, so that a mere promise of a large body takes nobody's room.
    let [bytes, parsed] = [0, 0];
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
      await this.#turnToParse(bytes);
      parsed = bytes;
      this.#demandRoom(0);
      const contents = await contentsOf(
        body,
        request.headers,
        this.#settings,
        this.#context.checkId,
      );
      this.#demandRoom(0);
      this.#admit(contents, bytes, response, keyOf(request, body));
    } catch (error) {
      this.#bytes -= bytes;
      this.#freeParsed(parsed);
      this.#unanswered.delete(response);
      sendRefusal(response, error);
    }
  }

  /** The requests in the order of their admission, until it is stopped and empty. */
  async *parts(wanted: () => number): AsyncGenerator<Part<T>> {
    while (this.isOpen || this.#queue.size > 0) {
      const post = this.#queue.first;
      if (post) {
        const part = (this.#lastPart = this.#partOf(post, wanted()));
        yield part;
        // The source keeps the part until it is finished. Its records are in batches by now, unless
        // they wait for the store to look their ids up.
        if (!this.#context.hasStore()) part.records.length = 0;
      } else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  settle(post: Post<T>, isFinished: boolean): void {
    if (!isFinished) sendRefusal(post.response, UNAVAILABLE);
    if (--post.open > 0) return;
    this.#records -= post.records.length + post.rejects.length;
    this.#bytes -= post.bytes;
    this.#posts.delete(post);
    this.#unanswered.delete(post.response);
    if (this.#lastPart?.post === post) this.#lastPart = undefined;
    confirm(post, this.#settings.reply === 'accepted' ? 202 : 200);
  }

  /** It is full, or senders wait and have had time to be joined by others. */
  get isStarved(): boolean {
    const { maxBodyBytes, flushMs, maxWaitMs } = this.#settings;
    const [oldest] = this.#posts;
    if (!this.#hasRoom(maxBodyBytes)) return true;
    if (!this.#sendersWait || !oldest) return false;
    const [now, quietMs] = [wallTime(), flushMs ?? streamSourceOptions.flushMs.default];
    return (
      now - this.#lastAdmittedAt >= quietMs || now - oldest.admittedAt >= (maxWaitMs ?? 5 * quietMs)
    );
  }

  /** Lets no more in, and turns away those whose bodies are still arriving. */
  stop(): void {
    this.#admission.abort(UNAVAILABLE);
    this.#wake?.();
    if (!this.#sendersWait || this.#queue.size === 0) return;
    this.#cutoff ??= after(DRAIN_MS, this.#refuseQueued);
  }

  /** Also turns away those that were let in. */
  close(): void {
    this.stop();
    this.#cutoff?.unsubscribe();
    this.#refuseQueued();
    for (const response of this.#unanswered) sendRefusal(response, UNAVAILABLE);
    this.#unanswered.clear();
  }

  readonly #refuseQueued = (): void => {
    for (let post = this.#queue.shift(); post; post = this.#queue.shift()) {
      this.#freeParsed(post.bytes);
      this.settle(post, false);
    }
  };

  #turnToParse(bytes: number): Promise<void> {
    return new Promise((resolve) => {
      this.#unparsed.push(() => {
        this.#parsedBytes += bytes;
        resolve();
      });
      this.#freeParsed(0);
    });
  }

  #freeParsed(bytes: number): void {
    this.#parsedBytes -= bytes;
    while (this.#parsedBytes < MOST_BYTES && this.#unparsed.first) this.#unparsed.shift()?.();
  }

  #partOf(post: Post<T>, most: number): Part<T> & { records: T[] } {
    const { maxBodyBytes } = this.#settings;
    const from = post.sent;
    const records = post.records.slice(from, from + most) as T[];
    post.records.fill(undefined, from, (post.sent += records.length));
    if (post.sent < post.records.length) {
      post.open++;
    } else {
      this.#queue.shift();
      this.#freeParsed(post.bytes);
    }
    // With nobody behind it, waiting only delays a reply, or keeps out what would fill the batch.
    const endsBatch = (): boolean =>
      this.#queue.size === 0 &&
      (this.#lastPart ?? part) === part &&
      (this.#sendersWait || !this.#hasRoom(maxBodyBytes));
    const traceparentAt = () => post.response.req.headers.traceparent;
    const part = {
      post,
      from,
      records,
      rejects: from === 0 ? post.rejects : [],
      endsBatch,
      traceparentAt,
    };
    return part;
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

  #admit(
    { records, rejects }: Contents<T>,
    bytes: number,
    response: ServerResponse,
    key: string | undefined,
  ): void {
    const admittedAt = (this.#lastAdmittedAt = wallTime());
    const post = {
      records: [...records],
      rejects,
      bytes,
      response,
      admittedAt,
      key,
      sent: 0,
      open: 1,
    };
    this.#posts.add(post);
    this.#records += records.length + rejects.length;
    this.#queue.push(post);
    if (!this.#sendersWait) confirm(post, 202);
    // Not at once, so that requests which arrived together share a batch.
    if (this.#wake) setImmediate(this.#wake);
    this.#wake = undefined;
  }
}

/** A key that comes again with another body is no repeat. */
function keyOf({ headers }: IncomingMessage, body: Buffer): string | undefined {
  const key = String(headers['idempotency-key'] ?? '');
  if (key === '') return undefined;
  return createHash('sha256').update(`${key}\n`).update(body).digest('base64url').slice(0, 22);
}

function confirm({ response, records, rejects }: Post<unknown>, status: number): void {
  sendJson(response, status, { records: records.length, rejected: rejects.length });
}
