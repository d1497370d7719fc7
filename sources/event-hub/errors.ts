import { messageOf, SluiceError } from '../../lib/base/errors.js';

/** The SDK's code for a partition that another consumer took. */
export const STOLEN = 'ReceiverDisconnectedError';

/** When the client's own `retryOptions` are spent, it throws the errors of all its attempts. */
const lastOf = (error: unknown): unknown =>
  error instanceof AggregateError ? error.errors.at(-1) : error;

export const isStolen = (error: unknown): boolean =>
  (lastOf(error) as { code?: unknown } | undefined)?.code === STOLEN;

/** Whether an error of the hub or of the checkpoint store may be gone at the next attempt. */
export function isTransient(error: unknown): boolean {
  const { retryable, code, statusCode } = (error ?? {}) as Record<string, unknown>;
  if (typeof retryable === 'boolean') return retryable && code !== 'UnauthorizedError';
  if (error instanceof AggregateError || error instanceof TypeError) return false;
  return typeof statusCode !== 'number' || statusCode >= 500 || [408, 429].includes(statusCode);
}

/** Says what could not be done. */
export function failure(name: string, action: string, cause: unknown): SluiceError {
  return new SluiceError(`${name}: could not ${action}: ${messageOf(lastOf(cause))}`, { cause });
}
