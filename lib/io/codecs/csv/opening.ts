import { FileError } from '../../locations/file-error.js';
import { markupProblem } from '../other-formats.js';
import type { CsvSettings } from './options.js';

/** As much of a first line as is waited for. */
const LONGEST = 65_536;

/** Excel's way to name the delimiter. */
const SEP = /^"?sep=(?: (?=[,;|]))?(\\t|[^"\w])"?[,;\t ]*$/i;
const JSON_START = /^\s*(?:\[\s*)?\{\s*(?:"|$)|^(?:\[\s*)+"|^\[[-\d.,\s[]*(?:\]+\s*)?$/;

/** Whether `text` holds the first line of the file that is not blank. */
export const hasOpening = (text: string): boolean =>
  text.length > LONGEST || /[\r\n]/.test(text.trimStart());

/** The settings with what the file's first line says. Refuses a file that is plainly no CSV. */
export function settingsFor(text: string, file: string, settings: CsvSettings): CsvSettings {
  const [first = ''] = text
    .slice(0, LONGEST)
    .trimStart()
    .split(/[\r\n]/, 1);
  const hasHeader = !settings.columns;
  const problem =
    markupProblem(first, !hasHeader) ??
    (hasHeader && settings.skipLines === 0 && JSON_START.test(first)
      ? 'this is JSON, not CSV. Read it as JSON Lines.'
      : undefined);
  if (problem) throw new FileError(file, undefined, problem);
  const named = text.startsWith(first) ? SEP.exec(first)?.[1]?.replace('\\t', '\t') : undefined;
  if (named === undefined) return settings;
  const { delimiter = named, skipLines } = settings;
  return { ...settings, delimiter, skipLines: Math.max(1, skipLines) };
}
