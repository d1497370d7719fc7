import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf, SluiceError } from '../../base/errors.js';

/** A certificate or a key, by its path from `dir`. */
export const readPem = (path: string | undefined, dir: string): Buffer | undefined =>
  path ? readFileSync(resolve(dir, path)) : undefined;

/** `what` is a system or a connection's name in quotes, and `place` its host and port. */
export function cannotConnect(what: string, place: string, cause: unknown): SluiceError {
  const reason = messageOf(cause).replace(/\s+/g, ' ').trim();
  return new SluiceError(`Cannot connect to ${what} at ${place}: ${reason}`, { cause });
}
