import { SluiceError } from '../../../base/errors.js';
import { MOST_SHOWN } from '../../../config/documents/document.js';
import { oneLine } from '../../../config/documents/one-line.js';

/** One thing that is wrong with a job. Lines and columns count from 1. */
export interface Mistake {
  readonly file: string;
  /** Absent, with `column`, when the file as a whole is at fault. */
  readonly line?: number;
  readonly column?: number;
  readonly problem: string;
}

const format = ({ file, line, column, problem }: Mistake): string =>
  `${[file, line, column].filter((part) => part !== undefined).join(':')}: ${oneLine(problem)}`;

/** A job cannot be found or has mistakes. The message has a line for each. */
export class JobFileError extends SluiceError {
  override readonly name = 'JobFileError';

  constructor(readonly mistakes: readonly Mistake[]) {
    const lines = mistakes.slice(0, MOST_SHOWN).map(format);
    if (mistakes.length > MOST_SHOWN) lines.push(`…and ${mistakes.length - MOST_SHOWN} more.`);
    super(lines.join('\n'));
  }
}
