import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf, SluiceError } from '../../../../base/errors.js';
import type { BlockContext } from '../../model/context.js';

/** A certificate or a key, by its path from the project's folder. */
export const readPem = (path: string | undefined, { job }: BlockContext): Buffer | undefined =>
  path ? readFileSync(resolve(job.dir, path)) : undefined;

export function cannotConnect(
  name: string,
  { host, port }: { readonly host: string; readonly port: number },
  cause: unknown,
): SluiceError {
  const reason = messageOf(cause).replace(/\s+/g, ' ').trim();
  return new SluiceError(`Cannot connect to '${name}' at ${host}:${port}: ${reason}`, { cause });
}
