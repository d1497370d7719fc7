// Refuses a cycle between folders, at any depth. A folder's own files count as one more of its
// subfolders, a case that dependency-cruiser's rule for folders does not see.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import ts from 'typescript';

const roots = process.argv.slice(2);
const files = roots
  .flatMap((root) => readdirSync(root, { recursive: true }).map((file) => join(root, file)))
  .filter((file) => /\.tsx?$/.test(file));

/** The parts of `lib` stand beside `operators`, `sources` and `sinks`. */
const foldersOf = (file) => dirname(file).replace(`lib${sep}`, 'lib:').split(sep);

/** From a folder to those that it imports, each with one import as an example. */
const imports = new Map();

for (const file of files) {
  for (const { fileName } of ts.preProcessFile(readFileSync(file, 'utf8')).importedFiles) {
    if (!fileName.startsWith('.')) continue;
    const target = join(dirname(file), fileName);
    const paths = [file, target].map(foldersOf);
    const fork = [...paths[0], undefined].findIndex((name, at) => name !== paths[1][at]);
    if (fork < 0) continue;
    const [from, to] = paths.map((path) =>
      [...path.slice(0, fork), path[fork] ?? '*'].join('/').replace(':', '/'),
    );
    imports.set(from, (imports.get(from) ?? new Map()).set(to, `${file} imports ${target}`));
  }
}

/** The imports of a shortest way from `start` back to itself, if there is one. */
function cycleThrough(start) {
  const ways = new Map([[start, []]]);
  for (const [folder, way] of ways) {
    for (const [next, example] of imports.get(folder) ?? []) {
      if (next === start) return [...way, example];
      if (!ways.has(next)) ways.set(next, [...way, example]);
    }
  }
  return undefined;
}

for (const folder of imports.keys()) {
  const cycle = cycleThrough(folder);
  if (!cycle) continue;
  console.error(`${folder} is in a cycle:\n  ${cycle.join('\n  ')}`);
  process.exitCode = 1;
}
