// Makes a fresh clone ready for `npm start` and `npm test`: installs what is missing, and builds
// if anything has changed. npm's `prepare` comes after an install, and passes --no-install.
import { execSync } from 'node:child_process';
import { readdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';

const INSTALLED = 'node_modules/.package-lock.json';
const BUILT = 'dist/.built';
/** All that the build reads. A folder's own time tells of a file that was deleted. */
const inputs = [
  ...[INSTALLED, 'package.json', 'tsconfig.json'],
  ...['lib', 'operators', 'sources', 'sinks', '.scripts'].flatMap((folder) => [
    folder,
    ...readdirSync(folder, { recursive: true }).map((path) => `${folder}/${path}`),
  ]),
];

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
// Output goes to stderr, so that stdout carries only what the command itself prints.
const npm = (args) => execSync(`npm ${args}`, { stdio: ['ignore', 2, 2] });

try {
  const isStale = changedAt(INSTALLED) < changedAt('package-lock.json');
  if (isStale && !process.argv.includes('--no-install')) {
    npm('ci --include=dev --ignore-scripts --loglevel=error');
  }
  const builtAt = changedAt(BUILT);
  if (inputs.some((path) => changedAt(path) >= builtAt)) {
    // What is saved during the build is built the next time.
    const began = new Date();
    npm('run --silent build');
    writeFileSync(BUILT, '');
    utimesSync(BUILT, began, began);
  }
} catch {
  process.exit(1);
}
