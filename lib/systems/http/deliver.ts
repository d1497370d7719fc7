import { STATUS_CODES } from 'node:http';
import { messageOf } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { HttpError, type HttpOutcome } from '../../io/http/http-error.js';
import { defaultOutcome, retryAfterMs, summaryOf } from '../../io/http/outcome.js';
import { send, type Outgoing } from '../../io/http/send.js';
import { placeOf } from '../../io/http/url.js';
import type { HttpResponse, SenderSettings } from './options.js';

const MOST_RESPONSE_BYTES = 10 * 2 ** 20;
const MOST_REJECTION_BYTES = 4096;

const OUTCOMES: readonly unknown[] = ['written', 'rejected', 'retry', 'fail'];

function outcomeOf<Item>(status: number, settings: SenderSettings<Item>): HttpOutcome {
  const isUrlFixed = typeof settings.url !== 'function';
  let mistake: string;
  try {
    const outcome = settings.outcomeOf?.(status) ?? defaultOutcome(status, isUrlFixed);
    if (OUTCOMES.includes(outcome)) return outcome;
    mistake = `must give one of ${OUTCOMES.join(', ')}, but gave ${describe(outcome)}`;
  } catch (error) {
    mistake = `failed for the status ${status}: ${messageOf(error)}`;
  }
  throw new HttpError(`${settings.name}: outcomeOf ${mistake}.`, { outcome: 'fail', status });
}

/** Makes one attempt. Gives the answer if the request was written, or throws an `HttpError`. */
export function deliver<Item>(
  request: Outgoing,
  settings: SenderSettings<Item>,
  signal: AbortSignal,
): Promise<HttpResponse> {
  const what = `${settings.name}: ${request.method} ${placeOf(request.url)}`;
  return send(what, request, signal, async (response) => {
    const { status, headers } = response;
    const outcome = outcomeOf(status, settings);
    if (outcome !== 'written') {
      const start =
        outcome === 'rejected'
          ? await readStart(response, MOST_REJECTION_BYTES).catch(() => undefined)
          : undefined;
      throw new HttpError(`${what} answered ${summaryOf(response, STATUS_CODES[status])}.`, {
        outcome,
        status,
        retryAfterMs: retryAfterMs(headers, settings.maxRetryAfterMs),
        body: start?.text,
      });
    }
    if (!settings.onResponse) return { status, headers, body: '' };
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
