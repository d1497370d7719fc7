// What the code of a Redis error says. A shared rate limit runs on the caller's client and needs no
// connector, so this much is known here, and lib/systems/redis builds on it.

/** Whether Redis itself answered with this error. The client may be another copy than ours. */
export const isReply = (error: unknown): error is Error =>
  error instanceof Error && error.name === 'ReplyError';

/** A code leads its reply, except where a transaction or a script of Redis 6 passes it on. */
export function repliesWith(...codes: readonly string[]): (error: unknown) => boolean {
  const lead = '(EXECABORT .*? because of: |ERR Error running script .*? -)?';
  const pattern = new RegExp(`^${lead}(${codes.join('|')})\\b`);
  return (error) => isReply(error) && pattern.test(error.message);
}

export const isUnavailable = repliesWith(
  ...['LOADING', 'READONLY', 'OOM', 'BUSY', 'MISCONF', 'MASTERDOWN', 'NOREPLICAS', 'UNBLOCKED'],
  ...['TRYAGAIN', 'CLUSTERDOWN', 'ERR max number of clients'],
);

/** On the caller's own client, every error but a reply is a lost connection. */
export const isTransientOnClient = (error: unknown): boolean =>
  !isReply(error) || isUnavailable(error);
