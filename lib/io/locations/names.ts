// The parts of a file's name, be it a path or a bucket's key.
import { sep } from 'node:path';

/** A format's suffix, with that of gzip after it. */
export const SUFFIX = /(\.(?!gz$)\w+)?(\.gz)?$/i;

export const beforeSuffix = (name: string, text: string): string =>
  name.replace(SUFFIX, (suffix) => text + suffix);

/** The folder with its last slash, and the rest. */
export function splitName(name: string): [folder: string, base: string] {
  const at = Math.max(name.lastIndexOf('/'), name.lastIndexOf(sep)) + 1;
  return [name.slice(0, at), name.slice(at)];
}

/** The value in the name of a partition's folder that stands for null, as Hive spells it. */
export const NULL_PARTITION = '__HIVE_DEFAULT_PARTITION__';

/** Begins the name of a file that is not to be read yet. */
export const hiddenPrefix = (label: string): string => `.partial-${label}`;
