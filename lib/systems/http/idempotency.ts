// A server answers a key that it knows from memory, or refuses it with another body. So one key never goes with two.
import { createHash, randomUUID } from 'node:crypto';
import type { Outgoing } from '../../io/http/send.js';
import { isUnsafeToRepeat, type ItemRequest } from './request.js';

const HEADER = 'idempotency-key';
/** Halves follow their batch closely. */
const MOST_TAKEN = 1000;

/** What the attempts at one item have sent. */
export interface Keyed {
  /** The key that was made for it, and the body that went with that. */
  made?: { readonly key: string; readonly body: Outgoing['body'] };
  /** What was added to the user's key. */
  suffix?: string;
}

const bytesOf = (body: Outgoing['body']): Uint8Array =>
  body instanceof Uint8Array ? body : Buffer.from(String((body ?? '') as string | URLSearchParams));

const digestOf = ({ url, body }: Outgoing): string =>
  createHash('sha256').update(`${url.href}\n`).update(bytesOf(body)).digest('hex').slice(0, 32);

const areSame = (one: Outgoing['body'], other: Outgoing['body']): boolean =>
  one === other || Buffer.compare(bytesOf(one), bytesOf(other)) === 0;

/** One subscription's keys. */
export class IdempotencyKeys {
  /** The user's keys that may come again for other records, with the digest of their first request. */
  readonly #taken = new Map<string, string>();

  /** `isFixed` says that the user's headers are the same for every item. */
  constructor(private readonly isFixed: boolean) {}

  /** `isRepeat` says that an earlier attempt may have taken effect, so that the server may know its key. */
  keyed(request: ItemRequest, item: Keyed, isRepeat: boolean): ItemRequest {
    const { headers, method, body } = request;
    const own = headers.get(HEADER);
    if (own !== null) {
      item.suffix ??= this.#suffixFor(own, request);
      headers.set(HEADER, own + item.suffix);
      return request;
    }
    if (!isUnsafeToRepeat(method)) return request;
    if (!item.made || (!isRepeat && !areSame(item.made.body, body))) {
      item.made = { key: randomUUID(), body };
    }
    headers.set(HEADER, item.made.key);
    return { ...request, body: item.made.body };
  }

  /** A batch that has failed may be halved, and a function may give a half the key of the whole. */
  noteFailedBatch(request: ItemRequest, item: Keyed): void {
    const own = request.headers.get(HEADER);
    if (own !== null && item.suffix === '') this.#take(own, request);
  }

  #suffixFor(own: string, request: Outgoing): string {
    if (this.isFixed) this.#take(own, request);
    const first = this.#taken.get(own);
    const digest = first && digestOf(request);
    return digest === first ? '' : `-${digest}`;
  }

  #take(own: string, request: Outgoing): void {
    if (this.#taken.has(own)) return;
    if (this.#taken.size >= MOST_TAKEN)
      this.#taken.delete(this.#taken.keys().next().value as string);
    this.#taken.set(own, digestOf(request));
  }
}
