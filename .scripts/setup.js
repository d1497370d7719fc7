// Makes a fresh clone ready for `npm start` and `npm test`: installs what is missing, then builds.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
// Output goes to stderr, so that stdout carries only what the command itself prints.
const npm = (args) => execSync(`npm ${args}`, { stdio: ['ignore', 2, 2] });

try {
  if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
    npm('ci --include=dev --ignore-scripts --loglevel=error');
  }
  npm('run --silent build');
} catch {
  process.exit(1);
}
