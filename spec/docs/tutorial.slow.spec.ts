// Follows docs/tutorial.md in an empty folder, with the files and commands that the page shows.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openSqlite } from 'rx-sluice/sql';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { read, root } from './manual.js';

const page = read('docs/tutorial.md');
const files = [...page.matchAll(/Save\sthis\sas\s`(.+)`:\n\n```ts\n([^]*?)```/g)];
const transcripts = [...page.matchAll(/```console\n\$ npx tsx (.+)\n([^]*?)(?:\^C\n)?```/g)].map(
  ([, file, output]) => ({ file, output }),
);
const [killed, resumed] = transcripts.slice(-2);
const PATIENTLY = { timeout: 200_000 };

let folder;

beforeAll(() => {
  folder = mkdtempSync(join(tmpdir(), 'rx-sluice-tutorial-'));
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  mkdirSync(join(folder, 'node_modules/@types'), { recursive: true });
  symlinkSync(root, join(folder, 'node_modules/rx-sluice'));
  for (const name of /^npm install \S+\.tgz (.+)$/m.exec(page)[1].split(' ')) {
    symlinkSync(join(root, 'node_modules', name), join(folder, 'node_modules', name));
  }
  for (const [, name, code] of files) writeFileSync(join(folder, name), code);
});

afterAll(() => rmSync(folder, { recursive: true, force: true }));

function launch({ file, output }) {
  const child = spawn(process.execPath, ['--import', 'tsx', file], { cwd: folder });
  onTestFinished(() => void child.kill('SIGKILL'));
  let printed = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (printed += text));
  const closed = once(child, 'close');
  const promised = output.replace(/[.*+?^${}()|[\]\\]/g, '\\$&').replaceAll('…', '[1-9]\\d*');
  return {
    child,
    monitorUrl: () => vi.waitUntil(() => /(http:\S+)\n/.exec(printed)?.[1], PATIENTLY),
    async expectEnd(...codeAndSignal) {
      const end = await closed;
      expect(printed).toMatch(new RegExp(`^${promised}$`));
      expect(end).toEqual(codeAndSignal);
    },
  };
}

test('the page shows each program whole', () => {
  expect(files.map(([, name]) => name)).toEqual([
    'shop.ts',
    ...new Set(transcripts.map(({ file }) => file)),
  ]);
  for (const [, name, code] of files) expect(code).toBe(read(`docs/examples/tutorial/${name}`));
});

test.each(transcripts.slice(0, -2))('$file prints what the page says', async (transcript) => {
  await launch(transcript).expectEnd(0, null);
});

test('billing is killed, goes on from its checkpoint, is tuned, and loses no order', async () => {
  const db = openSqlite(join(folder, 'shop.db'));
  onTestFinished(() => db.destroy());
  const rowsOf = (table) => db.selectFrom(table).selectAll().execute();

  const first = launch(killed);
  await first.monitorUrl();
  await vi.waitUntil(async () => (await rowsOf('payments')).length >= 400, PATIENTLY);
  first.child.kill('SIGINT');
  await first.expectEnd(null, 'SIGINT');

  const second = launch(resumed);
  const { status } = await fetch(`${await second.monitorUrl()}tune`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ run: 1, stage: 'charge', settings: { concurrency: 50 } }),
  });
  expect(status).toBe(200);
  await second.expectEnd(0, null);
  // A second letter would mean that it had started over.
  expect((await rowsOf('declined')).map(({ value }) => JSON.parse(value).id)).toEqual([7]);
}, 180_000);
