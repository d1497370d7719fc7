// What an error of Redis says.
import { SluiceError } from '../../base/errors.js';

/** Redis cannot be reached, dropped the connection or did not answer in time. */
export class RedisConnectionError extends SluiceError {
  override name = 'RedisConnectionError';
}

/** Whether Redis itself answered with this error. The client may be another copy than ours. */
export const isReply = (error: unknown): error is Error =>
  error instanceof Error && error.name === 'ReplyError';

/** A code leads its reply, except where a transaction or a script of Redis 6 passes it on. */
export function repliesWith(...codes: readonly string[]): (error: unknown) => boolean {
  const lead = '(EXECABORT .*? because of: |ERR Error running script .*? -)?';
  const pattern = new RegExp(`^${lead}(${codes.join('|')})\\b`);
  return (error) => isReply(error) && pattern.test(error.message);
}

const isUnavailable = repliesWith(
  ...['LOADING', 'READONLY', 'OOM', 'BUSY', 'MISCONF', 'MASTERDOWN', 'NOREPLICAS', 'UNBLOCKED'],
  ...['TRYAGAIN', 'CLUSTERDOWN', 'ERR max number of clients'],
);

export const isMissingGroup = repliesWith('NOGROUP');

const isSetUpWrongly = repliesWith(
  ...['NOAUTH', 'WRONGPASS', 'NOPERM', 'DENIED', 'NOSCRIPT', 'MOVED', 'ASK', 'CROSSSLOT'],
  ...['ERR unknown (sub)?command', 'ERR Function not found', 'ERR Error compiling script'],
  // What a script says of a command that is unknown or forbidden. Each version has its own words.
  'ERR .*?(command called from( Lua)? script|ACL failure in script|user executing the script)',
);

const isBadCertificate = ({ cause }: Error): boolean =>
  /CERT|UNABLE_TO_VERIFY/.test(String((cause as { code?: unknown } | undefined)?.code));

/** Whether waiting may cure an error. */
export const isTransient = (error: unknown): boolean =>
  error instanceof RedisConnectionError
    ? !isBadCertificate(error)
    : isUnavailable(error) || isMissingGroup(error);

/** Whether the server or the program is at fault, so that any other record would fail too. */
export const isOutage = (error: unknown): boolean =>
  error instanceof RedisConnectionError || isUnavailable(error) || isSetUpWrongly(error);
