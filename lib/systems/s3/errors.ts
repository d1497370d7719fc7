import { messageOf, SluiceError, TimeoutError } from '../../base/errors.js';

interface ClientError {
  readonly name?: string;
  readonly code?: string;
  readonly $metadata?: { readonly httpStatusCode?: number };
}

const statusOf = (error: unknown): number | undefined =>
  (error as ClientError | undefined)?.$metadata?.httpStatusCode;

/** A response has ended before its last byte. */
export class CutShort extends SluiceError {}

/** S3 gives these with the status 400 or 409, and in the body of a 200. */
const TRANSIENT_NAMES = new Set([
  ...['TimeoutError', 'RequestTimeout', 'SlowDown', 'InternalError', 'ServiceUnavailable'],
  ...['OperationAborted', 'ConditionalRequestConflict', 'IncompleteBody', 'BadDigest'],
]);

const TRANSIENT_CODES = new Set([
  ...['ECONNRESET', 'ECONNREFUSED', 'ECONNABORTED', 'EPIPE', 'ETIMEDOUT', 'EAI_AGAIN', 'ENOTFOUND'],
  ...['EHOSTUNREACH', 'ENETUNREACH', 'ENETDOWN', 'ERR_STREAM_PREMATURE_CLOSE'],
]);

export function isTransient(error: unknown): boolean {
  if (error instanceof TimeoutError || error instanceof CutShort) return true;
  const { name = '', code = '' } = (error ?? {}) as ClientError;
  const status = statusOf(error) ?? 0;
  if (TRANSIENT_NAMES.has(name) || TRANSIENT_CODES.has(code)) return true;
  return status === 408 || status === 429 || (status >= 500 && status !== 501);
}

/** There is no such object or upload. The reply to a HEAD has no body to say whether the bucket is there. */
const isMissing = (error: unknown): boolean =>
  statusOf(error) === 404 && (error as ClientError).name !== 'NoSuchBucket';

export const isForbidden = (error: unknown): boolean => statusOf(error) === 403;

/** For a `catch`. */
export function unlessMissing(error: unknown): undefined {
  if (isMissing(error)) return undefined;
  throw error;
}

export const CHANGED = 'it was replaced while it was being read';

/** Says what is wrong in words that can follow a file's name. Other errors stay as they are. */
export function explained(error: unknown, action: string): unknown {
  const { name } = (error ?? {}) as ClientError;
  const status = statusOf(error);
  let problem: string | undefined;
  if (name === 'NoSuchBucket') problem = 'there is no such bucket';
  else if (name === 'NoSuchUpload') problem = 'its upload has been aborted';
  else if (status === 404) problem = 'there is no such object';
  else if (status === 412) problem = CHANGED;
  else if (status === 301) problem = "its bucket is in another region than the client's";
  else if (status === 401 || status === 403) {
    const why = name === undefined || /^(Unknown|\d)/.test(name) ? status : name;
    problem = `${action} was refused with ${why}. Check the credentials, and what they allow`;
  } else if (status !== undefined) problem = `${action} gave ${status}: ${messageOf(error)}`;
  if (problem === undefined) return error;
  // It is not kept as the cause, since a refusal may quote the request, with a session's token.
  const { code, $metadata } = error as ClientError;
  return Object.assign(new SluiceError(problem), { name, code, $metadata });
}
