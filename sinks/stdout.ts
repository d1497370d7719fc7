import { catchError, EMPTY, pipe, type MonoTypeOperatorFunction } from 'rxjs';
import { checkOptions } from '../lib/base/options.js';
import type { FileSinkOptions, RollingOptions } from '../lib/io/codecs/sink-options.js';
import { codeBehind, type FileError } from '../lib/io/locations/file-error.js';
import { handlerRules } from '../lib/strategies/handlers/options.js';
import { toJsonLines } from './json-lines.js';

export type ToStdoutOptions<Batch> = Omit<
  FileSinkOptions<Batch>,
  'append' | keyof RollingOptions<never>
>;

/**
 * Prints each record as a line of JSON. When the reader closes the pipe, as `head` does, it stops
 * its source and completes. What it could not write is neither passed on nor acknowledged.
 */
export function toStdout<Batch>(
  options: ToStdoutOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  checkOptions('toStdout', options, handlerRules);
  const { name = 'toStdout' } = options;
  return pipe(
    toJsonLines<Batch>(process.stdout, { ...options, name }),
    catchError((error: unknown) => {
      // Some parents give a child a socket for a pipe, and a socket is reset.
      const isClosed = ['EPIPE', 'ECONNRESET'].includes(codeBehind(error) ?? '');
      if (isClosed && (error as FileError).file === name) return EMPTY;
      throw error;
    }),
  );
}
