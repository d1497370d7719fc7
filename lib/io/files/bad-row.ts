import type { OnError } from '../../kernel/flow/on-error.js';
import type { SourceContext } from '../connector/source.js';
import type { FileError } from '../locations/file-error.js';

/** A row that could not be made into a record, as `onError` gets it. */
export interface BadRow {
  /** The line on which it begins, counted from 1. */
  readonly line: number;
  /** The row as the file has it, without its line end. */
  readonly text: string;
}

/** Does with a bad row what `onError` says. Reading may go on once this resolves. */
export type Divert = (row: BadRow, error: FileError, onError?: OnError<BadRow>) => Promise<void>;

export function divert(
  context: SourceContext,
  ...[row, error, onError]: Parameters<Divert>
): Promise<void> {
  if (onError === 'skip') context.log.warn(`Skipped ${error.message}`);
  return context.reject(row, error, onError);
}
