// The client is the caller's and is never loaded here, so its errors are told by their names.

/** Errors of a connection that is away for now, or of a server that is starting. */
const PASSING = new Set(['TimeoutError', 'RequestError', 'ConnectionError', 'JetStreamNotEnabled']);

export function isNamed(error: unknown, ...names: readonly string[]): boolean {
  return error instanceof Error && names.includes(error.name);
}

/** The account's storage is used up, or a cluster is still storing a message with the same id. */
const PASSING_CODES = new Set([10002, 10158]);

/**
 * A message or its headers are too large, or a header asks for what cannot be: another stream, last
 * id or last sequence, or a time to live. The status 400 is not enough, since a sealed stream and a
 * full account give it to every message.
 */
const MESSAGE_FAULTS = new Set([10054, 10097, 10060, 10070, 10071, 10164, 10165]);

/** JetStream's answer to a request: a status as in HTTP, and a code of its own. */
function answerIn(error: unknown): { status: number; code: number } | undefined {
  return isNamed(error, 'JetStreamApiError') ? (error as ReturnType<typeof answerIn>) : undefined;
}

/** Whether a publish failed for the message itself, so that others would be taken. */
export const isMessageAtFault = (error: unknown): boolean =>
  isNamed(error, 'InvalidArgumentError', 'InvalidSubjectError') ||
  MESSAGE_FAULTS.has(answerIn(error)?.code ?? 0);

/** Whether the same call may work later. */
export function isTransient(error: unknown): boolean {
  if (!(error instanceof Error) || isNamed(error.cause, 'PermissionViolationError')) return false;
  const answer = answerIn(error);
  if (answer)
    return answer.status >= 500 || answer.status === 429 || PASSING_CODES.has(answer.code);
  // A pull ends with these when a server leaves, or refuses it for its own settings.
  if (isNamed(error, 'JetStreamError', 'JetStreamStatusError')) {
    return !/exceeded maxrequest|bad request|push based/.test(error.message);
  }
  return PASSING.has(error.name);
}
