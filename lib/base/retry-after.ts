// How long a service has asked its caller to wait.
import { wallTime } from './clock.js';
import { LONGEST_DELAY_MS } from './options.js';

export const MAX_RETRY_AFTER_MS = 60_000;

/** As `fetch` has them, or as Node does. */
type AnyHeaders = Partial<Pick<Headers, 'get'>> & { readonly 'retry-after'?: unknown };

/** What the errors of HTTP clients and SDKs say of the answer that caused them. */
interface Answered {
  readonly status?: unknown;
  readonly statusCode?: unknown;
  readonly headers?: AnyHeaders | null;
  readonly response?: Answered | null;
  readonly retryAfterMs?: unknown;
}

/** The wait that a Retry-After header asks for, in seconds or as a date. */
export function retryAfterMs(headers: AnyHeaders, mostMs = MAX_RETRY_AFTER_MS): number | undefined {
  const value =
    typeof headers.get === 'function' ? headers.get('retry-after') : headers['retry-after'];
  if (typeof value !== 'string') return undefined;
  // One of HTTP's date formats names no zone, and would be read as local time.
  const ms = /^\d+(\.\d+)?$/.test(value)
    ? Number(value) * 1000
    : Date.parse(value.endsWith('GMT') ? value : `${value} GMT`) - wallTime();
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(ms, 0), mostMs);
}

/** By an error's `retryAfterMs`, or else by the headers that it or its `response` has. */
export function delayAskedBy(error: unknown): number {
  const { retryAfterMs: asked, headers, response } = Object(error) as Answered;
  if (typeof asked === 'number') return asked > 0 ? Math.min(asked, LONGEST_DELAY_MS) : 0;
  return retryAfterMs(headers ?? response?.headers ?? {}) ?? 0;
}

/** The HTTP status that an error or its `response` has. */
export function statusOf(error: unknown): number | undefined {
  const { status, statusCode, response } = Object(error) as Answered;
  return [status, statusCode, response?.status, response?.statusCode].find(
    (one): one is number => typeof one === 'number' && one >= 300 && one < 600,
  );
}
