// Runs the command that is built in dist/.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const BIN = fileURLToPath(new URL('../../../../dist/bin/sluice.js', import.meta.url));

export function launch(cwd, line, env = {}) {
  const options = { cwd, env: { ...process.env, ...env } };
  const child = spawn(process.execPath, [BIN, ...line.split(' ')], options);
  onTestFinished(() => void child.kill('SIGKILL'));
  const seen = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => (seen[name] += text));
  }
  return {
    child,
    ended: once(child, 'close').then(([code]) => ({ code, ...seen })),
    async logged(text) {
      while (!seen.stderr.includes(text)) await once(child.stderr, 'data');
      return seen.stderr;
    },
  };
}

export const sluice = (cwd, line, env?) => launch(cwd, line, env).ended;

/** A job that prints data/in.csv after `steps`. */
export const csvJob = (steps = [], rest = {}) => ({
  input: { uses: 'files.read_csv', with: { file: 'in.csv' } },
  steps: [...steps, { uses: 'std.write' }],
  ...rest,
});
