import { STATUS_CODES } from 'node:http';
import { messageOf, SluiceError, TimeoutError } from '../../../base/errors.js';
import { isTlsFault } from '../../../io/http/outcome.js';

/** The API server said no. */
class ApiError extends SluiceError {
  override name = 'ApiError';

  constructor(
    readonly status: number,
    /** Such as `'AlreadyExists'`. */
    readonly reason: string | undefined,
    message: string,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, ...statuses: readonly number[]): error is ApiError =>
  error instanceof ApiError && statuses.includes(error.status);

/** A quota refuses with the status of a missing permission, and differs only in its words. */
export const OVER_QUOTA = /exceeded quota|status unknown for quota/;

/** A quota of objects, such as `count/jobs.batch`, also counts those that have finished. */
export const OVER_COUNT = /exceeded quota.*requested: [^ ]*count\//;

export const isOverQuota = (error: unknown): boolean =>
  hasStatus(error, 403) && OVER_QUOTA.test(error.message);

/** The client itself could not make the request, or does not trust the server. No wait mends that. */
export function isSetUpFault(error: unknown): boolean {
  if (error instanceof ApiError || error instanceof TimeoutError) return false;
  const { name, code } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
  return name !== 'FetchError' || isTlsFault(code);
}

function statusIn(body: unknown): { reason?: string; message?: string } {
  try {
    return (typeof body === 'string' ? JSON.parse(body) : body) as object;
  } catch {
    return {};
  }
}

/** The client's own errors have the whole response for a message. */
export function apiErrorOf(error: unknown): Error {
  // A watch's error has the status under another name.
  const { statusCode, code = statusCode, body } = error as Record<string, unknown>;
  if (typeof code !== 'number') {
    return new SluiceError(`Kubernetes cannot be reached: ${messageOf(error)}`, { cause: error });
  }
  const { reason, message = STATUS_CODES[code] ?? `HTTP status ${code}` } = { ...statusIn(body) };
  return new ApiError(code, reason, message);
}
