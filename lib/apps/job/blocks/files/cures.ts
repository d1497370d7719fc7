import { FileError } from '../../../../io/locations/file-error.js';

/** How the connectors name their options in errors, and how a job does. */
const WORDING = [
  [' with skipLines or onError', ' with skip'],
  ['skipLines', 'skip_lines'],
  ['maxRecordBytes', 'max_record_bytes'],
  ['maxRowGroupBytes', 'max_row_group_bytes'],
  ['set quote:', 'set quotechar:'],
  ['set columns and', 'set fields and'],
  ['but columns names', 'but fields names'],
  ['decode refused this record: ', ''],
] as const;

/** A reader's error, with a cure that can be typed into a job file. */
export function inJobTerms(error: unknown): unknown {
  if (!(error instanceof FileError)) return error;
  const { file, line, cause } = error;
  let problem = error.message.slice(error.message.indexOf(': ', file.length) + 2);
  for (const [theirs, ours] of WORDING) problem = problem.replace(theirs, ours);
  return new FileError(file, line, problem, { cause });
}
