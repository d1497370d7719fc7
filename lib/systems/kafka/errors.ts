import { messageOf, SluiceError, TimeoutError } from '../../base/errors.js';

interface ClientError {
  readonly code?: unknown;
  readonly cause?: unknown;
  readonly errors?: readonly unknown[];
  readonly apiId?: string;
  readonly canRetry?: boolean;
  readonly serverErrorMessage?: string | null;
  readonly response?: unknown;
}

/** The client wraps what has happened, often twice. */
function rootOf(error: unknown): ClientError {
  const { cause, errors } = (error ?? {}) as ClientError;
  const inner = errors?.[0] ?? cause;
  return inner ? rootOf(inner) : (error ?? {});
}

/** The name of a broker's answer, such as `NOT_COORDINATOR`. */
export const answerIn = (error: unknown): string => rootOf(error).apiId ?? '';

/** The whole reply, of which the client throws for any part that has failed. */
export const replyIn = (error: unknown): unknown => (error as ClientError | undefined)?.response;

/** Whether the same call may work later. A refused login or certificate will not. */
export function isTransient(error: unknown): boolean {
  const root = rootOf(error);
  if (root instanceof TimeoutError || root.code === 'PLT_KFK_NETWORK') return true;
  if (root.apiId) return root.canRetry === true;
  return typeof root.code === 'string' && /^E(?!RR_|PROTO$)[A-Z_]+$/.test(root.code);
}

export function reasonOf(error: unknown): string {
  const root = rootOf(error);
  const words = (root.serverErrorMessage ?? messageOf(root)).replace(/\s+/g, ' ').trim();
  return root.apiId ? `${words} (${root.apiId})` : words;
}

/** Says what was being done, unless that is said already. `isTransient` and `answerIn` see through it. */
export const explained = (action: string, cause: unknown): Error =>
  cause instanceof SluiceError && !(cause instanceof TimeoutError)
    ? cause
    : new SluiceError(`cannot ${action}: ${reasonOf(cause)}`, { cause: rootOf(cause) });

/** As a run reports it. */
export const failure = (name: string, cause: unknown): SluiceError =>
  new SluiceError(`${name}: ${messageOf(cause)}`, { cause });
