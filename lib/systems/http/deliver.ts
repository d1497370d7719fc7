import { STATUS_CODES } from 'node:http';
import { messageOf } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { retryAfterMs } from '../../base/retry-after.js';
import { charsetOf, decoded } from '../../io/http/content-type.js';
import { HttpError, type HttpOutcome } from '../../io/http/http-error.js';
import { defaultOutcome, summaryOf } from '../../io/http/outcome.js';
import { send, type Outgoing } from '../../io/http/send.js';
import { placeOf } from '../../io/http/url.js';
import type { HttpResponse, SenderSettings } from './options.js';

const MOST_RESPONSE_BYTES = 10 * 2 ** 20;
const MOST_REJECTION_BYTES = 4096;

const OUTCOMES: readonly unknown[] = ['written', 'rejected', 'retry', 'fail'];

function outcomeOf<Item>(
  status: number,
  settings: SenderSettings<Item>,
  mayBeDeleted: boolean,
): HttpOutcome {
  const isDone = mayBeDeleted && (status === 404 || status === 410);
  const usual = isDone ? 'written' : defaultOutcome(status, typeof settings.url !== 'function');
  let mistake: string;
  try {
    const outcome = settings.outcomeOf?.(status) ?? usual;
    if (OUTCOMES.includes(outcome)) return outcome;
    mistake = `must give one of ${OUTCOMES.join(', ')}, but gave ${describe(outcome)}`;
  } catch (error) {
    mistake = `failed for the status ${status}: ${messageOf(error)}`;
  }
  throw new HttpError(`${settings.name}: outcomeOf ${mistake}.`, { outcome: 'fail', status });
}

/**
 * Makes one attempt. Gives the answer if the request was written, or throws an `HttpError`.
 * `isRepeat` says that an earlier attempt may have taken effect. `heard` is told of each part of the answer.
 */
export function deliver<Item>(
  request: Outgoing,
  settings: SenderSettings<Item>,
  signal: AbortSignal,
  { isRepeat, heard }: { readonly isRepeat: boolean; readonly heard: () => void },
): Promise<HttpResponse> {
  const what = `${settings.name}: ${request.method} ${placeOf(request.url)}`;
  return send(what, request, signal, async (response) => {
    const { status, headers } = response;
    heard();
    const outcome = outcomeOf(status, settings, isRepeat && request.method === 'DELETE');
    if (outcome !== 'written') {
      const start =
        outcome === 'rejected'
          ? await readStart(response, MOST_REJECTION_BYTES, heard).catch(() => undefined)
          : undefined;
      throw new HttpError(`${what} answered ${summaryOf(response, STATUS_CODES[status])}.`, {
        outcome,
        status,
        retryAfterMs: retryAfterMs(headers, settings.maxRetryAfterMs),
        body: start && excerptOf(start.bytes, headers),
      });
    }
    if (!settings.onResponse) return { status, headers, body: '' };
    const { bytes, isWhole } = await readStart(response, MOST_RESPONSE_BYTES, heard);
    if (isWhole) return answerOf(what, response, bytes);
    throw new HttpError(`${what} answered with over 10 MB, too much for onResponse.`, {
      outcome: 'fail',
      status,
    });
  });
}

/** The body is decoded on demand, so one that is no text fails only a caller who reads it. */
function answerOf(what: string, { status, headers }: Response, bytes: Buffer): HttpResponse {
  const charset = charsetOf(headers.get('content-type'));
  let body: string | undefined;
  return {
    status,
    headers,
    get body() {
      try {
        return (body ??= decoded(bytes, charset, true));
      } catch {
        const problem = `was written, but its answer cannot be read as ${describe(charset)} text`;
        throw new HttpError(`${what} ${problem}.`, { outcome: 'rejected', status });
      }
    },
  };
}

/** It may be cut within a character, and only explains a rejection. */
function excerptOf(bytes: Buffer, headers: Headers): string | undefined {
  try {
    return decoded(bytes, charsetOf(headers.get('content-type')), false);
  } catch {
    return undefined;
  }
}

/** Reads a body until it ends or passes `maxBytes`, and cancels the rest. */
async function readStart(
  response: Response,
  maxBytes: number,
  heard: () => void,
): Promise<{ bytes: Buffer; isWhole: boolean }> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    heard();
    chunks.push(chunk);
    if ((bytes += chunk.length) > maxBytes) break;
  }
  return { bytes: Buffer.concat(chunks, Math.min(bytes, maxBytes)), isWhole: bytes <= maxBytes };
}
