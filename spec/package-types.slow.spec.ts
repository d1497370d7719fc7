// Compiles and runs ES modules against the installed package, with this repository's TypeScript.
import { mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { root } from './docs/manual.js';
import { entries, manifest, useProject } from './package/project.js';

const CONSUMER = `
import { batch, iterate, parallel, pull, run, shard, unbatch } from 'rx-sluice';
import { openSqlite, toSql } from 'rx-sluice/sql';
import { filter, type Observable } from 'rxjs';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
type Word = { text: string; size: number };

const db = openSqlite<{ words: Word }>('words.db');
await db.schema
  .createTable('words')
  .addColumn('text', 'text', (column) => column.primaryKey())
  .addColumn('size', 'integer')
  .execute();

const stored = pull(['weir', '', 'sluice', 'weir']).pipe(
  filter((text) => text !== ''),
  parallel(async (text) => text.toUpperCase()),
  shard((text) => text, (text) => ({ text, size: text.length })),
  batch({ size: 2 }),
  toSql(db, 'words', { upsertOn: ['text'], key: (word) => word.text }),
  unbatch(),
);
true satisfies Same<typeof stored, Observable<Word>>;

await run(stored);
console.log(JSON.stringify(await db.selectFrom('words').selectAll().orderBy('text').execute()));
await db.destroy();

export async function onlyCompiled() {
  for await (const word of iterate(stored)) true satisfies Same<typeof word, Word>;
  pull([[{ any: 1 }]]).pipe(toSql(openSqlite(':memory:'), 'untyped', { upsertOn: ['any'] }));
  // @ts-expect-error: no such table
  toSql(db, 'word');
  // @ts-expect-error: no such column
  toSql(db, 'words', { upsertOn: ['id'] });
  // @ts-expect-error: size is a number
  pull([[{ text: 'weir', size: '4' }]]).pipe(toSql(db, 'words'));
}
`;

const POOL = `
import { iterate, pull, workers } from 'rx-sluice';

const url = new URL('double.js', import.meta.url);
const inThreads = workers<typeof import('./double.js')>(url, { key: (n) => n.toFixed() });
const inProcesses = workers<number, string>(url, { kind: 'process', count: 1 });
for (const double of [inThreads, inProcesses]) {
  for await (const text of iterate(pull([21]).pipe(double))) console.log(text.trim());
}
// @ts-expect-error: the step takes numbers
pull(['21']).pipe(inThreads);
`;

const { node, path, write } = useProject({ type: 'module' });
const evaluate = (code) => node('--input-type=module', '--eval', code);

const compileStrictly = (...args) =>
  node(
    join(root, 'node_modules/typescript/bin/tsc'),
    ...'--strict --module nodenext --target es2023 --skipLibCheck false'.split(' '),
    ...args,
  );

test("every entry's types compile, given the optional peers", async () => {
  for (const name of ['@types/node', '@types/pg', ...Object.keys(manifest.peerDependenciesMeta)]) {
    const link = path('node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(root, 'node_modules', name), link);
    onTestFinished(() => rmSync(link));
  }
  const everyEntry = entries.map((entry, index) => `export * as entry${index} from '${entry}';`);
  write('entries.ts', everyEntry.join('\n'));
  expect(await compileStrictly('--noEmit', '--types', 'node', 'entries.ts')).toBe('');
}, 180_000);

test('a strict program compiles with no optional peer, and loads SQLite', async () => {
  write('consumer.ts', CONSUMER);
  await compileStrictly('consumer.ts');
  expect(JSON.parse(await node('consumer.js'))).toEqual([
    { text: 'SLUICE', size: 6 },
    { text: 'WEIR', size: 4 },
  ]);
}, 180_000);

test('workers runs a module in threads and in processes, with its types', async () => {
  write('double.ts', 'export default async (n: number) => String(2 * n);');
  write('pool.ts', POOL);
  await node(
    join(root, 'node_modules/typescript/bin/tsc'),
    ...'--strict --module nodenext --target es2023 --skipLibCheck pool.ts'.split(' '),
  );
  expect(await node('pool.js')).toBe('42\n42\n');
  const inline = readFileSync(path('pool.js'), 'utf8');
  expect(await evaluate(inline)).toBe('42\n42\n');
}, 180_000);
