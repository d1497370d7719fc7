import { STATUS_CODES } from 'node:http';
import { HttpError, type HttpOutcome } from '../../lib/io/http/http-error.js';
import { retryAfterMs, summaryOf } from '../../lib/io/http/outcome.js';
import { send, type Outgoing } from '../../lib/io/http/send.js';
import { placeOf } from '../../lib/io/http/url.js';
import type { HttpResponse } from './options.js';

const MOST_RESPONSE_BYTES = 10 * 2 ** 20;
const MOST_REJECTION_BYTES = 4096;

export interface DeliveryPolicy {
  readonly name: string;
  readonly outcomeOf: (status: number) => HttpOutcome;
  readonly maxRetryAfterMs: number | undefined;
  /** Otherwise the answer's `body` is empty. */
  readonly readsBody: boolean;
}

/** Makes one attempt. Gives the answer if the request was written, or throws an `HttpError`. */
export function deliver(
  request: Outgoing,
  policy: DeliveryPolicy,
  signal: AbortSignal,
): Promise<HttpResponse> {
  const what = `${policy.name}: ${request.method} ${placeOf(request.url)}`;
  return send(what, request, signal, async (response) => {
    const { status, headers } = response;
    const outcome = policy.outcomeOf(status);
    if (outcome !== 'written') {
      const start =
        outcome === 'rejected'
          ? await readStart(response, MOST_REJECTION_BYTES).catch(() => undefined)
          : undefined;
      throw new HttpError(`${what} answered ${summaryOf(response, STATUS_CODES[status])}.`, {
        outcome,
        status,
        retryAfterMs: retryAfterMs(headers, policy.maxRetryAfterMs),
        body: start?.text,
      });
    }
    if (!policy.readsBody) return { status, headers, body: '' };
    const { text, isWhole } = await readStart(response, MOST_RESPONSE_BYTES);
    if (isWhole) return { status, headers, body: text };
    throw new HttpError(`${what} answered with over 10 MB, too much for onResponse.`, {
      outcome: 'fail',
      status,
    });
  });
}

/** Reads a body until it ends or passes `maxBytes`, and cancels the rest. */
async function readStart(
  response: Response,
  maxBytes: number,
): Promise<{ text: string; isWhole: boolean }> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    if ((bytes += chunk.length) > maxBytes) break;
  }
  const text = Buffer.concat(chunks, Math.min(bytes, maxBytes)).toString();
  return { text, isWhole: bytes <= maxBytes };
}
