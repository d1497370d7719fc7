import { getSystemErrorMap } from 'node:util';
import { messageOf, SluiceError } from '../../base/errors.js';

/** Beside its cause: `unit` is what `line` counts, in a format that has no lines. */
export interface FileErrorOptions extends ErrorOptions {
  /** What the number counts, if not lines. */
  readonly unit?: 'line' | 'row';
}

/** A file or stream cannot be read or written. The message names the place, the cause and the cure. */
export class FileError extends SluiceError {
  override name = 'FileError';

  /** The path, a location's name, or for a stream the name of its source or sink. */
  readonly file: string;
  /** Counted from 1, as an editor does. In Parquet it is the row. Undefined if the file as a whole is at fault. */
  readonly line: number | undefined;

  constructor(file: string, line: number | undefined, problem: string, options?: FileErrorOptions) {
    const place = line === undefined ? '' : `, ${options?.unit ?? 'line'} ${line}`;
    super(`${file}${place}: ${problem}`, options);
    this.file = file;
    this.line = line;
  }
}

/** The code of the system's error behind a `FileError`, such as `'EPIPE'`. */
export const codeBehind = (error: unknown): string | undefined =>
  error instanceof FileError ? (error.cause as NodeJS.ErrnoException | undefined)?.code : undefined;

const explaining =
  (verb: string, missing: string) =>
  (file: string, cause: unknown): FileError => {
    if (cause instanceof FileError) return cause;
    const { code, errno = 0 } = (cause ?? {}) as NodeJS.ErrnoException;
    const message = messageOf(cause);
    let problem = `it cannot be ${verb} (${getSystemErrorMap().get(errno)?.[1] ?? message}).`;
    if (code === 'ENOENT') problem = missing;
    if (code === 'EISDIR') problem = 'this is a folder, not a file.';
    if (String(code).startsWith('Z_')) problem = `this is not a whole gzip file (${message}).`;
    // A browser may unzip a download and keep its name.
    if (message === 'incorrect header check')
      problem += ' If it is not zipped, take .gz off its name.';
    return new FileError(file, undefined, problem, { cause });
  };

export const cannotRead = explaining('read', 'there is no such file.');
export const cannotWrite = explaining('written', 'its folder does not exist.');
