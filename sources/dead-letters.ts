import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { decodeJsonLines } from '../lib/io/codecs/json-lines/codec.js';
import { LEFT_OUT } from '../lib/io/files/remade.js';
import { folderSource } from '../lib/io/folders/folder-source.js';
import { letterIn, type KeptLetter } from '../lib/io/folders/letters.js';
import {
  folderOptions,
  letterOptions,
  type FilePattern,
  type ReadDeadLettersOptions,
} from '../lib/io/folders/options.js';

/**
 * Reads the files of `deadLetterFile` or of a job, as `readFiles` does, and gives each letter with its
 * `value` parsed. `decode` can mend that and give the record. With a `checkpoint`, each letter comes once.
 */
export function readDeadLetters<T = KeptLetter>(
  pattern: FilePattern,
  options: ReadDeadLettersOptions<T> = {},
): Observable<T[]> {
  const settings = settingsOf('readDeadLetters', options, { ...letterOptions, ...folderOptions });
  const { stage, decode, maxRecordBytes } = settings;
  const recordOf = (line: unknown): unknown => {
    const letter = letterIn(line);
    if (stage !== undefined && letter.stage !== stage) return LEFT_OUT;
    return decode ? decode(letter) : letter;
  };
  const lines = { decode: recordOf, maxRecordBytes, encoding: 'utf-8', splitArrays: false };
  return folderSource('readDeadLetters', pattern, settings, () => ({
    // The types of a letter's own fields say nothing of its record's.
    decode: (input) => decodeJsonLines({ ...input, declare: () => undefined }, lines),
    remake: (record) => record,
  }));
}
