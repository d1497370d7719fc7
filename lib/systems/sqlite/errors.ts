import { steadyTime } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import type { RetryOptions } from '../../base/retry.js';
import { codeOf, errorKinds } from '../sql/errors.js';

const ROW_CODES = /^SQLITE_(CONSTRAINT|MISMATCH|TOOBIG)/;
// Some drivers give no code, and malformed JSON has none of its own. A missing column is not here:
// a forgotten migration must not drop every row.
const ROW_MESSAGES =
  /^(SQLITE_\w+: )?(\w+( \w+)? constraint failed|datatype mismatch|cannot store \w+ value|string or blob too big|malformed JSON)/;

export const errors = errorKinds({
  isContention: (error) =>
    /^SQLITE_(BUSY|LOCKED|PROTOCOL)/.test(codeOf(error)) ||
    /^database (table )?is locked/.test(messageOf(error)),
  blamesRow: (error) => ROW_CODES.test(codeOf(error)) || ROW_MESSAGES.test(messageOf(error)),
  isDuplicate: (error) => messageOf(error).includes('UNIQUE constraint failed'),
  failsCheck: (error) => messageOf(error).includes('CHECK constraint failed'),
});

/** Waits for another connection's lock, from now until `timeoutMs` have passed. */
export function whileBusy(timeoutMs: number): RetryOptions {
  const deadline = steadyTime() + timeoutMs;
  const when = (error: unknown): boolean =>
    /^SQLITE_BUSY(_RECOVERY)?$/.test(codeOf(error)) && steadyTime() < deadline;
  return { attempts: Infinity, delayMs: 1, maxDelayMs: 25, when };
}
