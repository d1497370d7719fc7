// Reading and changing what tsc has put in dist/.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { posix, sep } from 'node:path';

export const read = (path) => readFileSync(path, 'utf8');
export const manifestOf = (folder) => JSON.parse(read(`${folder}/package.json`));

/** Each entry's name, such as `sql`. */
export const ENTRIES = readdirSync('lib/entries').map((file) => posix.parse(file).name);

/** An import or export: what it takes, if that is on its line, and from where. Not in a comment. */
export const IMPORT =
  /(?:^(?:import|export) (.*) from |^} from |\bimport\((?<!^ *(?:\*|\/[*/]).*))['"]([^'"]+)['"]/gm;

export function filesIn(folder) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, path, name }) => `${parentPath ?? path}/${name}`.replaceAll(sep, '/'));
}

/** Leaves a file alone that is as it should be, since a program may be loading it. */
export function write(path, text) {
  if (existsSync(path) && read(path) === text) return;
  mkdirSync(posix.dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** Makes `folder` hold just `files`, a map from path to text. */
export function fill(folder, files) {
  for (const path of filesIn(folder)) if (!files.has(path)) rmSync(path);
  for (const [path, text] of files) write(path, text);
}

/** The declaration files at `paths` and all that they lead to, as a map from path to text. */
export function declarationsFrom(paths, skips = () => false) {
  const found = new Map();
  const visit = (path) => {
    if (found.has(path) || skips(path)) return;
    found.set(path, read(path));
    for (const [, , specifier] of found.get(path).matchAll(IMPORT)) {
      if (!specifier.startsWith('.')) continue;
      visit(posix.join(path, '..', specifier.replace(/(\.js)?$/, '.d.ts')));
    }
  };
  paths.forEach(visit);
  return found;
}

export const entryDeclarations = (skips) =>
  declarationsFrom(
    ENTRIES.map((name) => `dist/lib/entries/${name}.d.ts`),
    skips,
  );
