import { SluiceError } from '../../base/errors.js';
import { isUnavailable, repliesWith } from '../../strategies/rate/redis-replies.js';

export { isReply, isTransientOnClient } from '../../strategies/rate/redis-replies.js';

/** Redis cannot be reached, dropped the connection or did not answer in time. */
export class RedisConnectionError extends SluiceError {
  override name = 'RedisConnectionError';
}

/** An entry of a stream cannot become a record. */
export class EntryError extends SluiceError {
  override name = 'EntryError';

  readonly code: 'TRIMMED' | 'NOT_UTF8' | 'REPEATED_FIELD';

  constructor(code: EntryError['code'], message: string) {
    super(message);
    this.code = code;
  }
}

export const isMissingGroup = repliesWith('NOGROUP');

export const isExistingGroup = repliesWith('BUSYGROUP');

/** Redis refused a PING, but only after it had let the client in. */
export const showsLogin = repliesWith('LOADING', 'NOPERM .*ping');

const isSetUpWrongly = repliesWith(
  ...['NOAUTH', 'WRONGPASS', 'NOPERM', 'DENIED', 'NOSCRIPT', 'MOVED', 'ASK', 'CROSSSLOT'],
  ...['ERR unknown (sub)?command', 'ERR Function not found', 'ERR Error compiling script'],
  // What a script says of a command that is unknown or forbidden. Each version has its own words.
  'ERR .*?(command called from( Lua)? script|ACL failure in script|user executing the script)',
);

/** Whether waiting may cure an error. */
export const isTransient = (error: unknown): boolean =>
  error instanceof RedisConnectionError || isUnavailable(error) || isMissingGroup(error);

/** Whether the server or the program is at fault, so that any other record would fail too. */
export const isOutage = (error: unknown): boolean =>
  error instanceof RedisConnectionError || isUnavailable(error) || isSetUpWrongly(error);
