// What a pattern says of the names that it finds, wherever they are.
import picomatch from 'picomatch';
import { NULL_PARTITION } from '../locations/names.js';

export const hasWildcard = (text: string): boolean => /[*?[{]/.test(text);

/** A name that looks like a wildcard, such as `[old]`, also matches itself. */
export function matcherOf(glob: string, { dot = false } = {}): (name: string) => boolean {
  // picomatch never returns from a glob that ends in four backslashes.
  const safe = glob.replace(/[()|]/g, '\\$&').replace(/\\\\$/, '[$&]');
  const isMatch = picomatch(safe, {
    dot,
    // A name may have a line end.
    flags: 's',
    noextglob: true,
    nonegate: true,
  });
  return (name) => name === glob || isMatch(name);
}

/** Those of this library's sinks. */
const SIDE_FILE = /^\.(partial|writing|replaced)-/;
/** What other programs leave beside data. */
const NO_DATA =
  /^(_(SUCCESS|temporary|delta_log|(common_|spark_)?metadata|(started|committed)_\d+)|__MACOSX|lost\+found|Thumbs\.db|desktop\.ini|~\$.*|.*~)$/;
/** What they call a file until it is whole. */
const UNFINISHED = /\.(tmp|part|partial|filepart|crdownload|_COPYING_)$/i;

/** Whether a file or folder of this name is left out, since `pattern` does not spell it. */
export function isPassedOver(name: string, pattern: string, isFolder: boolean): boolean {
  if (SIDE_FILE.test(name)) return true;
  if (pattern.split('/').includes(name)) return false;
  if (name.startsWith('.')) return !/(^|\/)\.[^./]/.test(pattern);
  // A partition's value may end as it likes.
  if (isFolder && name.includes('=')) return false;
  const [suffix] = UNFINISHED.exec(name) ?? [];
  return suffix === undefined ? NO_DATA.test(name) : !pattern.endsWith(suffix);
}

/** A pattern's folder, up to its first wildcard and with the last slash, and what follows that. */
export function partsOf(pattern: string): { readonly base: string; readonly rest: string } {
  const wildcard = pattern.search(/[*?[{]|$/);
  const end = pattern.lastIndexOf('/', wildcard) + 1;
  return { base: pattern.slice(0, end), rest: pattern.slice(end) };
}

/** Sorts by name, with `part-2` before `part-10`. The file with the key `first` is older than its series. */
export function inOrder<T extends { readonly key: string }>(
  files: readonly T[],
  first: string,
): T[] {
  const ranked = files.map((file) => ({
    file,
    rank:
      file.key === first
        ? ''
        : `${file.key.replace(/\d+/g, (digits) => digits.padStart(20, '0'))}\0${file.key}`,
  }));
  return ranked.sort((a, b) => (a.rank < b.rank ? -1 : 1)).map(({ file }) => file);
}

const FIELD = /^([^=]+)=(.*)$/s;

function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    // Its writer did not escape it, as in `share=100%`.
    return text;
  }
}

/** The fields that a file's folders name. Above the pattern's wildcards, only the nearest such folders count. */
export function folderFieldsOf(file: string, pattern: string): Map<string, string | null> {
  const folders = file.split('/').slice(0, -1);
  const { base } = partsOf(pattern);
  let first = file.startsWith(base) ? base.split('/').length - 1 : folders.length;
  while (FIELD.test(folders[first - 1] ?? '')) first--;
  const fields = new Map<string, string | null>();
  for (const folder of folders.slice(first)) {
    const [, name, value = ''] = FIELD.exec(folder) ?? [];
    if (name) fields.set(unescaped(name), value === NULL_PARTITION ? null : unescaped(value));
  }
  fields.delete('__proto__');
  return fields;
}
