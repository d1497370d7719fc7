import { SluiceError } from '../../base/errors.js';
import { repliesWith } from '../../strategies/redis/replies.js';

export {
  isMissingGroup,
  isOutage,
  isReply,
  isTransient,
  RedisConnectionError,
} from '../../strategies/redis/replies.js';

/** An entry of a stream cannot become a record. */
export class EntryError extends SluiceError {
  override name = 'EntryError';

  readonly code: 'TRIMMED' | 'NOT_UTF8' | 'REPEATED_FIELD';

  constructor(code: EntryError['code'], message: string) {
    super(message);
    this.code = code;
  }
}

export const isFull = repliesWith('OOM');

/** Redis 6 puts more words before the code when a script passes it on. */
export const isWrongType = repliesWith('WRONGTYPE', 'ERR Error running script .*? WRONGTYPE');

export const isExistingGroup = repliesWith('BUSYGROUP');

/** Redis refused a PING, but only after it had let the client in. */
export const showsLogin = repliesWith('LOADING', 'NOPERM .*ping');
