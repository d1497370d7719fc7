// Runs the programs in docs/examples/ against dist/. Each ends in a comment with what it prints.
// start.ts and the programs in subfolders have specs of their own.
import { execFile } from 'node:child_process';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { filesIn, promisedBy, read, root } from './manual.js';

const node = (...args) => promisify(execFile)(process.execPath, args, { cwd: root });
const examples = filesIn('docs/examples', /\.ts$/).filter((path) => basename(path) !== 'start.ts');

// Plain Node starts twice as fast as it does with tsx, so the types are stripped here.
function asJavaScript(path) {
  const url = JSON.stringify(pathToFileURL(join(root, path)));
  const code = ts.transpile(read(path), { target: 'es2023', module: 'esnext' });
  return `import.meta.url = ${url};\n${code}`;
}

test.each(examples)('%s prints what it says, and exits', async (path) => {
  const { stdout, stderr } = await node('--input-type=module', '--eval', asJavaScript(path));
  expect({ stdout, stderr }).toEqual({ stdout: promisedBy(path), stderr: '' });
});

test('the examples compile against the published types', async () => {
  const tsc = node(
    'node_modules/typescript/bin/tsc',
    '--project',
    'spec/docs/tsconfig.examples.json',
  );
  const { stdout, code } = await tsc.catch((failure) => failure);
  expect({ stdout, code }).toEqual({ stdout: '', code: undefined });
}, 180_000);
