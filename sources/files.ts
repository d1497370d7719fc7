import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkQuote } from '../lib/io/codecs/csv/options.js';
import { folderSource, locationOf } from '../lib/io/folders/folder-source.js';
import { formatsOf } from '../lib/io/folders/formats.js';
import {
  formatOptions,
  readFilesOptions,
  type FilePattern,
  type FileRecord,
  type ReadFilesOptions,
} from '../lib/io/folders/options.js';

// eslint-disable-next-line @typescript-eslint/no-unused-vars
const { onResume, ...allOptions } = { ...formatOptions, ...readFilesOptions };

/**
 * Reads the files that a glob matches, in the order of their names, each in the format of its suffix.
 * With a `checkpoint` it goes on after the last finished record, and with `follow` it waits for more.
 *
 * It holds what the reader of one file holds, and a few hundred bytes for each file.
 */
export function readFiles<T = FileRecord>(
  pattern: FilePattern,
  options: ReadFilesOptions<T> = {},
): Observable<T[]> {
  const location = locationOf('readFiles', pattern);
  const settings = settingsOf('readFiles', options as ReadFilesOptions<unknown>, allOptions);
  checkQuote('readFiles', settings);
  return folderSource('readFiles', location, settings, formatsOf(location.name, settings));
}
