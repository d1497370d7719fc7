// What only a process of its own can show. These run against dist/.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { readCsv, readJsonLines, toCsv, toJsonLines } from 'rx-sluice/files';
import { expect, it, onTestFinished } from 'vitest';
import { all, parquetFilesIn, send } from '../../support/files.js';
import { tempDir } from '../../support/temp-dir.js';

const PRELUDE = `
  import { writeSync } from 'node:fs';
  import { pull, run } from 'rx-sluice';
  import * as files from 'rx-sluice/files';
  function* endless() { for (let id = 0; ; id++) yield [{ id, pad: 'x'.repeat(99) }]; }
  const acknowledging = (ack) => pull(endless, { ack: ([{ id }]) => ack(id) });
`;

function launch(code, setUp = ':') {
  const node = [process.execPath, '--input-type=module', '--eval', PRELUDE + code];
  const cwd = new URL('../../..', import.meta.url);
  const child = spawn('sh', ['-c', `${setUp}; exec "$@"`, 'sh', ...node], { cwd });
  onTestFinished(() => child.kill());
  return child;
}

async function outcomeOf(child) {
  const [stdout, stderr, [code, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  return { stdout, stderr, code: code ?? signal };
}

it.each([
  ['{ splitArrays: true }', '[{"a":"1"},{"a":"2"}]\n{"a":"3"}'],
  ["{ format: 'csv' }", 'a\r\n1\r\n2\r\n3'],
])('copies stdin with %s to stdout', async (options, input) => {
  const child = launch(`await run(files.readStdin(${options}).pipe(files.toStdout()));`);
  child.stdin.end(input);
  expect(await outcomeOf(child)).toEqual({
    stdout: '{"a":"1"}\n{"a":"2"}\n{"a":"3"}\n',
    stderr: '',
    code: 0,
  });
});

it('exits after an early end while stdin stays open', async () => {
  const child = launch(`
    import { take } from 'rxjs';
    await run(files.readStdin({ flushMs: 1 }).pipe(files.toStdout(), take(1)));`);
  child.stdin.write('1\n');
  expect(await outcomeOf(child)).toEqual({ stdout: '1\n', stderr: '', code: 0 });
});

it('ends quietly on a closed pipe, and acknowledges nothing', async () => {
  const child = launch(`
    await new Promise((resolve) => process.stdin.resume().on('end', resolve));
    await run(acknowledging((id) => console.error(id)).pipe(files.toStdout()));`);
  await once(child.stdout.destroy(), 'close');
  child.stdin.end();
  expect(await Promise.all([text(child.stderr), once(child, 'exit')])).toEqual(['', [0, null]]);
});

const quietly = { onError: () => undefined };

it.each([
  [
    'toJsonLines',
    'a.gz',
    {},
    (path) =>
      send([], toJsonLines(path, { append: true })).then(() => all(readJsonLines(path, quietly))),
  ],
  [
    'toCsv',
    'a.csv',
    {},
    (path) => send([], toCsv(path, { append: true })).then(() => all(readCsv(path, quietly))),
  ],
  [
    'toParquet',
    'a',
    { rollRows: 7 },
    async (path) => (await parquetFilesIn(join(path, '..'))).flat(),
  ],
])('%s keeps what it acknowledged through a SIGKILL', async (sink, name, options, read) => {
  const path = join(tempDir(), name);
  const child = launch(`
    const source = acknowledging((id) => id === 30 && process.kill(process.pid, 'SIGKILL'));
    await run(source.pipe(files.${sink}(...${JSON.stringify([path, options])})));`);
  expect((await outcomeOf(child)).code).toBe('SIGKILL');
  const ids = (await read(path)).map(({ id }) => Number(id));
  expect(ids.slice(0, 31)).toEqual([...Array(31).keys()]);
});

it('takes back a write that only partly fits, and does not acknowledge it', async () => {
  const path = join(tempDir(), 'a.jsonl');
  const code = `
    const source = acknowledging((id) => writeSync(1, id + '\\n'));
    await run(source.pipe(files.toJsonLines(${JSON.stringify(path)})));`;
  const { stdout, stderr } = await outcomeOf(launch(code, 'ulimit -f 2'));
  expect(stderr).toMatch(/cannot be written \(file too large\)/);
  const lines = readFileSync(path, 'utf8').split(/(?<=\n)/);
  expect(lines.map((line) => `${JSON.parse(line).id}\n`).join('')).toBe(stdout);
});

it('loads no Parquet library until one is needed', async () => {
  const hooks = `export const resolve = (name, context, next) =>
    name.includes('vendor/hyparquet') ? Promise.reject(new Error('loaded')) : next(name, context);`;
  const child = launch(`
    import { register } from 'node:module';
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hooks)}`)});
    await run(files.readParquet('none')).catch(({ message }) => console.log(message));`);
  expect((await outcomeOf(child)).stdout).toBe('loaded\n');
});
