// What only a process of its own can show. These run against dist/.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { run } from 'rx-sluice';
import { readCsv, readJsonLines, readParquet } from 'rx-sluice/files';
import { tap } from 'rxjs';
import { expect, it, onTestFinished } from 'vitest';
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

it.each([
  ['toCsv', 'a.csv', readCsv],
  ['toJsonLines', 'a.jsonl', readJsonLines],
  ['toJsonLines', 'a.jsonl.gz', readJsonLines],
  ['toParquet', 'a.parquet', readParquet],
])(
  '%s keeps in %s all that it acknowledged, and nothing torn, through SIGKILLs',
  async (sink, name, read) => {
    const [path, length] = [join(tempDir(), name), 2 ** 21];
    // Each process goes on behind the last acknowledgement, as a broker's reader would.
    const reader = (from, to) =>
      launch(`
      function* input() {
        for (let id = ${from}; id < ${to}; id++) yield [{ id, last: 'x'.repeat(${length}) }];
      }
      const source = pull(input, { ack: ([{ id }]) => writeSync(1, id + '\\n') });
      await run(source.pipe(files.${sink}(${JSON.stringify(path)})));`);
    const isMidRow = () => {
      const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
      return size % 4096 === 0;
    };
    let next = 0;
    for (let kills = 0; kills < 2; kills++) {
      const child = reader(next, next + 60);
      let acks = '';
      child.stdout.on('data', (more) => (acks += more));
      await once(child.stdout, 'data');
      // The system writes whole pages, so such a size shows a write under way.
      for (let looks = 0; looks < 5000 && !isMidRow(); looks++);
      child.kill('SIGKILL');
      await once(child, 'close');
      next = Number(acks.trim().split('\n').at(-1)) + 1;
    }
    expect((await outcomeOf(reader(next, next + 1))).code).toBe(0);
    const ids = new Set();
    const check = (records) => {
      for (const { id, last } of records) ids.add(last.length === length ? Number(id) : 'torn');
    };
    await run(read(path).pipe(tap(check)));
    expect(ids).not.toContain('torn');
    expect([...ids].slice(0, next + 1)).toEqual([...Array(next + 1).keys()]);
  },
  120_000,
);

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
