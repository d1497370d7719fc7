// Tells a slow exchange from one that has gone silent.
import { after, type Timer } from '../../base/clock.js';
import { TimeoutError } from '../../base/errors.js';
import { LONGEST_DELAY_MS } from '../../base/options.js';
import type { Outgoing } from '../../io/http/send.js';

const CHUNK_BYTES = 64 * 1024;
/** Buffers on the way take megabytes at once, and pass them on unseen, no slower than this. */
const UNSEEN_BYTES_A_SECOND = 16 * 1024;
/** So that a dead connection is replaced within a minute. It doubles with each timeout. */
const LONGEST_UNSEEN_MS = 25_000;

/** Times one attempt's silences. */
export class Patience {
  readonly #name: string;
  readonly #timeoutMs: number;
  readonly #over = new AbortController();
  #unseenMs = 0;
  #timer: Timer | undefined;

  constructor(name: string, timeoutMs: number) {
    this.#name = name;
    this.#timeoutMs = timeoutMs;
  }

  /** Rejects once `work` has been silent for too long, whether or not it heeds its signal. */
  async watch<R>(work: (signal: AbortSignal) => Promise<R>, stop: AbortSignal): Promise<R> {
    const { signal } = this.#over;
    stop.addEventListener('abort', () => {
      this.#over.abort(stop.reason);
    });
    this.#wait();
    try {
      return await new Promise<R>((resolve, reject) => {
        signal.addEventListener('abort', () => {
          reject(signal.reason as Error);
        });
        work(signal).then(resolve, reject);
      });
    } finally {
      this.#timer?.unsubscribe();
    }
  }

  /** Some of the answer has come, so none of the request is still on its way. */
  readonly heard = (): void => {
    this.#unseenMs = 0;
    this.#goOn();
  };

  /** The request, with a body that tells how it gets on. `timeouts` are its earlier attempts'. */
  following(request: Outgoing, timeouts: number): Outgoing {
    const { body } = request;
    const content =
      body instanceof URLSearchParams ? String(body) : (body as string | Uint8Array | null);
    if (!content || Buffer.byteLength(content) < UNSEEN_BYTES_A_SECOND) return request;
    const bytes = typeof content === 'string' ? Buffer.from(content) : content;
    const neededMs = (1000 * bytes.length) / UNSEEN_BYTES_A_SECOND;
    this.#unseenMs = Math.min(neededMs, LONGEST_UNSEEN_MS * 2 ** timeouts);
    this.#goOn();
    if (bytes.length <= CHUNK_BYTES) return request;
    const headers = new Headers(request.headers);
    if (!headers.has('content-type') && typeof content === 'string') {
      const type = body === content ? 'text/plain' : 'application/x-www-form-urlencoded';
      headers.set('content-type', `${type};charset=UTF-8`);
    }
    return { ...request, headers, body: new Upload(bytes, this.#goOn) };
  }

  readonly #goOn = (): void => {
    if (this.#timer?.closed === false) this.#wait();
  };

  #wait(): void {
    const ms = Math.min(this.#timeoutMs + Math.floor(this.#unseenMs), LONGEST_DELAY_MS);
    this.#timer?.unsubscribe();
    this.#timer = after(ms, () => {
      this.#over.abort(new TimeoutError(`${this.#name}: nothing came or went for ${ms} ms.`));
    });
  }
}

/** `fetch` reads it as the socket takes it. Unlike a stream, a `Blob` has a length and can be resent. */
class Upload extends Blob {
  readonly #bytes: Uint8Array;
  readonly #onChunk: () => void;

  constructor(bytes: Uint8Array, onChunk: () => void) {
    super([bytes]);
    this.#bytes = bytes;
    this.#onChunk = onChunk;
  }

  override stream(): ReturnType<Blob['stream']> {
    let at = 0;
    return new ReadableStream({
      pull: (controller) => {
        this.#onChunk();
        controller.enqueue(this.#bytes.subarray(at, (at += CHUNK_BYTES)));
        if (at >= this.#bytes.length) controller.close();
      },
    });
  }
}
