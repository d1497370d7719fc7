// Packs what is built in dist/, installs it in an empty folder, and uses it there.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';

const root = fileURLToPath(new URL('..', import.meta.url));
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const entries = Object.keys(manifest.exports)
  .filter((entry) => !entry.endsWith('.json'))
  .map((entry) => posix.join(manifest.name, entry));

/** What the root entry may load. Anything else belongs to a connector. */
const CORE = [
  '@js-sdsl/ordered-map',
  'bottleneck',
  'devalue',
  'lru-cache',
  'rxjs',
  'rxjs-for-await',
];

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

const REPORT_IMPORTS = `
import { writeSync } from 'node:fs';
export function resolve(specifier, context, next) {
  if (context.parentURL?.includes('/node_modules/rx-sluice/')) writeSync(1, specifier + '\\n');
  return next(specifier, context);
}
`;

let folder;
let packedFiles;

async function exec(command, args, cwd = folder) {
  try {
    return (await promisify(execFile)(command, args, { cwd })).stdout;
  } catch (cause) {
    throw new Error(`${cause.message}\n${cause.stdout}`, { cause });
  }
}

const node = (...args) => exec(process.execPath, args);
const evaluate = (code) => node('--input-type=module', '--eval', code);
const write = (name, content) => writeFileSync(join(folder, name), content);

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), 'rx-sluice-'));
  const pack = ['pack', '--json', '--ignore-scripts', '--pack-destination', folder];
  const [{ filename, files }] = JSON.parse(await exec('npm', pack, root));
  packedFiles = files.map(({ path }) => path);
  write('package.json', JSON.stringify({ private: true, type: 'module' }));
  // Everything that comes with it must support this Node.
  const install = 'install --engine-strict --prefer-offline --no-audit --no-fund';
  await exec('npm', [...install.split(' '), `./${filename}`]);
}, 300_000);

afterAll(() => rmSync(folder, { recursive: true, force: true }));

test('it holds the built code and its types, and nothing else', () => {
  const expected =
    /^(dist\/bin\/LICENSES\.txt|docs\/\w+\/\w+\.schema\.json|dist\/page\/.+|dist\/.+\.(js|d\.ts)|package\.json|README\.md|LICENSE)$/;
  expect(packedFiles.filter((path) => !expected.test(path))).toEqual([]);
});

test.each(entries)('%s exports what its source does', async (entry) => {
  const names = await evaluate(`console.log(Object.keys(await import('${entry}')).join())`);
  expect(names.trim().split(',')).toEqual(Object.keys(await import(entry)).sort());
});

test('the root entry loads no driver', async () => {
  write('report-imports.js', REPORT_IMPORTS);
  const specifiers = await evaluate(`
    import { register } from 'node:module';
    register('./report-imports.js', import.meta.url);
    await import('rx-sluice');
  `);
  const packages = specifiers.split('\n').filter((name) => /^(?!node:)[@\w]/.test(name));
  expect([...new Set(packages)].sort()).toEqual(CORE);
});

const compileStrictly = (...args) =>
  node(
    join(root, 'node_modules/typescript/bin/tsc'),
    ...'--strict --module nodenext --target es2023 --skipLibCheck false'.split(' '),
    ...args,
  );

test("every entry's types compile, given the optional peers", async () => {
  for (const name of ['@types/node', ...Object.keys(manifest.peerDependenciesMeta)]) {
    const link = join(folder, 'node_modules', name);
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
  const inline = readFileSync(join(folder, 'pool.js'), 'utf8');
  expect(await evaluate(inline)).toBe('42\n42\n');
}, 180_000);

test('sluice makes a project and runs its sample, with no server', async () => {
  const sluice = (line) => exec(join(folder, 'node_modules/.bin/sluice'), line.split(' '));
  await sluice('init demo');
  const lines = (await sluice('run sample.hello --dir demo')).trim().split('\n');
  expect(lines.map((line) => JSON.parse(line).river)).toEqual(['Avon', 'Wey', 'Ouse']);
  expect(packedFiles).toContain('docs/jobs/job.schema.json');
  const notices = readFileSync(
    join(folder, 'node_modules/rx-sluice/dist/bin/LICENSES.txt'),
    'utf8',
  );
  for (const name of ['commander', 'rxjs', 'yaml', 'zod']) expect(notices).toContain(`\n${name} `);
});

test('sluice starts from two files, with no driver and no server', async () => {
  write('report-imports.js', REPORT_IMPORTS);
  write(
    'report.js',
    "import { register } from 'node:module'; register('./report-imports.js', import.meta.url);",
  );
  const output = await node('--import', './report.js', 'node_modules/.bin/sluice', '--version');
  const specifiers = [...new Set(output.trim().split('\n'))].filter(
    (line) => line !== manifest.version,
  );
  expect(specifiers.filter((name) => !name.startsWith('node:'))).toEqual([
    expect.stringMatching(/^\.\/chunk-/),
  ]);
  expect(specifiers.filter((name) => /^node:(crypto|http|net|zlib)/.test(name))).toEqual([]);
});

test('the monitor finds its page', async () => {
  const statuses = await evaluate(`
    import { serveMonitor } from 'rx-sluice/monitor';
    const { url, close } = await serveMonitor([]);
    for (const file of ['', 'main.js', 'style.css']) console.log((await fetch(url + file)).status);
    await close();
  `);
  expect(statuses).toBe('200\n200\n200\n');
});
