// What an answer, or the lack of one, means for every request that this package sends.
import { messageOf, TimeoutError } from '../../base/errors.js';
import { HttpError, type HttpOutcome } from './http-error.js';
import { locationOf, placeOf } from './url.js';

/** These speak of the sender or its set-up, so every record would get the same answer. */
const NO_RECORDS_FAULT = new Set([401, 402, 403, 405, 406, 407, 411, 415, 421, 426]);

/** The codes of a certificate that is not trusted, and of a peer that speaks no TLS of ours. */
const TLS_FAULT =
  /CERT|^UNABLE_TO_VERIFY_|^ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|UNSUPPORTED_PROTOCOL)$/;

const NOT_CONNECTED = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

/** What `fetch` means by the errors that it gives no code. */
const FETCH_REFUSALS = new Map([
  ['bad port', 'fetch never connects to this port, which belongs to another protocol'],
  ['', 'a proxy asks for credentials (407)'],
]);

export const isTlsFault = (code: unknown): boolean => TLS_FAULT.test(String(code));

/** Whether the same request may work later. */
export const isTransient = (error: unknown): boolean =>
  error instanceof TimeoutError || (error instanceof HttpError && error.outcome === 'retry');

/** No connection was made, so the request had no effect. */
export const wasNotSent = (error: unknown): boolean =>
  error instanceof HttpError && NOT_CONNECTED.includes(error.code ?? '');

export function defaultOutcome(status: number, isUrlFixed = true): HttpOutcome {
  if (status < 300) return 'written';
  if (status >= 500 || status === 408 || status === 425 || status === 429) return 'retry';
  if (status < 400 || NO_RECORDS_FAULT.has(status)) return 'fail';
  return isUrlFixed && (status === 404 || status === 410) ? 'fail' : 'rejected';
}

/** A status as errors show it. `phrase` is its name, since the server's own may be any text. */
export function summaryOf(response: Response, phrase = ''): string {
  const summary = `${response.status} ${phrase}`.trim();
  const location = response.status < 400 ? locationOf(response) : undefined;
  return location ? `${summary}, to ${placeOf(location)}, which is not followed` : summary;
}

/** The error for a `fetch` that was rejected, or an answer that broke off. */
export function noAnswer(what: string, error: unknown): HttpError {
  // `fetch` keeps the reason in `cause`. Its own message says nothing, or quotes a header.
  const cause = (error as Error | undefined)?.cause ?? 'no answer came';
  const { code } = cause as { code?: string };
  // OpenSSL's message is a line of its source code.
  const reason = code?.startsWith('ERR_SSL_') ? `TLS broke off with ${code}` : messageOf(cause);
  const refusal = FETCH_REFUSALS.get(reason);
  const outcome = refusal !== undefined || isTlsFault(code) ? 'fail' : 'retry';
  return new HttpError(`${what} failed: ${refusal ?? reason}.`, { outcome, code });
}
