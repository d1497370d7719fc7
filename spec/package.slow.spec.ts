// Installs the package in an empty folder, and uses it there. This runs on each version of Node.
import { cpSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { root } from './docs/manual.js';
import { anchorsIn, relativeLinksIn } from './docs/markdown.js';
import { entries, manifest, useProject } from './package/project.js';

/** What the root entry may load. Anything else belongs to a connector. */
const CORE = [
  '@js-sdsl/ordered-map',
  'bottleneck',
  'devalue',
  'lru-cache',
  'rxjs',
  'rxjs-for-await',
];

/** The package that an import names, be it installed or copied into dist/vendor/. */
const PACKAGE = /(?:^(?!node:)|\/vendor\/)((?:@[\w-]+\/)?\w[\w-]*)/;

const REPORT_IMPORTS = `
import { writeSync } from 'node:fs';
export function resolve(specifier, context, next) {
  if (context.parentURL?.includes('/node_modules/rx-sluice/')) writeSync(1, specifier + '\\n');
  return next(specifier, context);
}
`;

const project = useProject({ type: 'module' });
const { exec, node, path, write } = project;
const evaluate = (code) => node('--input-type=module', '--eval', code);
const installed = (file) => path('node_modules/rx-sluice', file);
const readInstalled = (file) => readFileSync(installed(file), 'utf8');

test('it holds the built code and its types, and nothing else', () => {
  const expected = [
    /^dist\/.+\.(js|d\.ts)$/,
    /^dist\/(page\/.+|cjs\/package\.json|(bin|vendor)\/LICENSES\.txt)$/,
    /^(docs\/.+(?<!\.db)|package\.json|README\.md|LICENSE)$/,
  ];
  expect(project.packed.filter((file) => !expected.some((one) => one.test(file)))).toEqual([]);
});

test('it has an entry for each file in lib/entries', () => {
  const names = readdirSync(join(root, 'lib/entries')).map((file) => file.replace(/\.ts$/, ''));
  for (const name of names) {
    expect(manifest.exports[name === 'index' ? '.' : `./${name}`]).toEqual({
      require: `./dist/cjs/${name}.js`,
      default: `./dist/lib/entries/${name}.js`,
    });
  }
  expect(entries).toHaveLength(names.length);
});

test('it brings few packages, and few megabytes', () => {
  const { packages } = JSON.parse(readFileSync(path('node_modules/.package-lock.json'), 'utf8'));
  const names = Object.keys(packages).map((folder) => folder.replace(/.*node_modules\//, ''));
  // libsql's native code differs from one platform to the next.
  expect(names.filter((name) => !name.startsWith('@libsql/')).sort()).toEqual([
    ...['@neon-rs/load', 'bottleneck', 'detect-libc', 'kysely', 'libsql'],
    ...['rx-sluice', 'rxjs', 'rxjs-for-await', 'tslib'],
  ]);
  const bytes = project.packed.reduce((sum, file) => sum + statSync(installed(file)).size, 0);
  expect(bytes).toBeLessThan(13e6);
});

test('each package that is copied into it has its licence there', () => {
  const copied = project.packed.flatMap(
    (file) => /^dist\/vendor\/(@.+?\/)?[^/]+(?=\/)/.exec(file)?.[0] ?? [],
  );
  expect(copied).toContain('dist/vendor/zod');
  const notices = `\n${readInstalled('dist/vendor/LICENSES.txt')}`;
  const names = [...new Set(copied)].map((folder) => folder.replace('dist/vendor/', ''));
  expect(names.filter((name) => !notices.includes(`\n${name} `))).toEqual([]);
});

test('every link and picture of the README and the manual leads somewhere', () => {
  const pages = project.packed.filter((file) => file.endsWith('.md'));
  expect(pages).toContain('docs/tutorial.md');
  const leadsSomewhere = (link, page) => {
    const [file, anchor] = decodeURI(link).split('#');
    const target = file ? join(dirname(page), file) : page;
    if (!existsSync(installed(target))) return false;
    return !anchor || !target.endsWith('.md') || anchorsIn(readInstalled(target)).includes(anchor);
  };
  const broken = pages.flatMap((page) =>
    relativeLinksIn(readInstalled(page))
      .filter((link) => !leadsSomewhere(link, page))
      .map((link) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('the manual gives the range of each peer', () => {
  const rows = readInstalled('docs/installing.md').matchAll(/^\| `(.+?)` +\| `(.+?)`/gm);
  const ranges = [...rows].map(([, name, range]) => [name, range.replaceAll('\\|', '|')]);
  expect(Object.fromEntries(ranges)).toEqual(manifest.peerDependencies);
});

test('npm takes it beside ioredis 5 and pg 8.11', async () => {
  await project.install('--dry-run', 'ioredis@5.4.1', 'pg@8.11.0');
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
  const packages = specifiers.split('\n').flatMap((name) => PACKAGE.exec(name)?.[1] ?? []);
  expect([...new Set(packages)].sort()).toEqual(CORE);
});

test('a bundler keeps only what a program uses of the root entry', async () => {
  const { metafile } = await build({
    stdin: { contents: "export { pull, run, sink } from 'rx-sluice';", resolveDir: project.folder },
    outfile: 'app.js',
    bundle: true,
    format: 'esm',
    platform: 'browser',
    metafile: true,
    write: false,
  });
  const [{ inputs }] = Object.values(metafile.outputs);
  const kept = Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0);
  expect(kept).toContainEqual(expect.stringMatching(/pull\.js$/));
  expect(kept.filter((file) => /\/vendor\/|\/operators\/shard/.test(file))).toEqual([]);
});

describe('a CommonJS program', () => {
  async function resultOf(name) {
    cpSync(join(root, 'spec/package/own-copies.cjs'), path('own-copies.cjs'));
    return JSON.parse(await node('own-copies.cjs', name));
  }

  test('requires each entry, and gets the very things that an import gets', async () => {
    const different = await node(
      '--eval',
      `for (const entry of ${JSON.stringify(entries)}) {
        const required = require(entry);
        import(entry).then((imported) => {
          for (const name in imported) if (imported[name] !== required[name]) console.log(name);
        });
      }`,
    );
    expect(different).toBe('');
  });

  test('has backpressure and acknowledgements through the operators of its own RxJS', async () => {
    const { mostHeld, ...rest } = await resultOf('throughStockOperators');
    expect(rest).toEqual({ isOwnObservable: true, acked: 5000, ackedEarly: 0 });
    expect(mostHeld).toBeLessThan(500);
  });

  test('writes and reads through its own Kysely, with a plugin', async () => {
    expect(await resultOf('throughKysely')).toEqual([
      { gateId: 1, riverName: 'river 2' },
      { gateId: 2, riverName: 'river 1' },
      { gateCount: 2 },
    ]);
  });

  test('runs a CommonJS module in threads and in processes', async () => {
    write('double.cjs', 'module.exports = (n) => 2 * n;');
    write(
      'pool.cjs',
      `const { pull, run, workers } = require('rx-sluice');
      const { tap } = require('rxjs');
      for (const kind of ['thread', 'process']) {
        const double = workers(require.resolve('./double.cjs'), { kind, count: 1 });
        run(pull([21]).pipe(double, tap(console.log)));
      }`,
    );
    expect(await node('pool.cjs')).toMatch(/^(.*42.*\n){2}$/);
  });
});

test('what loads a copied package only when it is needed finds it', async () => {
  write(
    'job.yaml',
    `input: { uses: parquet.read, with: { file: gates.parquet } }
steps:
  - { uses: jinja_template, with: { field: sign, template: '{{ gate }}!' } }
  - { uses: add_field, with: { field: size, language: jmespath, expression: length(gate) } }
  - uses: std.write
`,
  );
  write('gates.csv', 'gate\nweir\n');
  const printed = await evaluate(`
    import { run } from 'rx-sluice';
    import { readCsv, toParquet } from 'rx-sluice/files';
    import { loadJob } from 'rx-sluice/job';
    await run(readCsv('gates.csv').pipe(toParquet('gates.parquet')));
    await (await (await loadJob('job.yaml')).start()).done;
  `);
  expect(JSON.parse(printed)).toEqual({ gate: 'weir', sign: 'weir!', size: 4 });
});

test('sluice makes a project and runs its sample, with no server', async () => {
  const sluice = (line) => exec(path('node_modules/.bin/sluice'), line.split(' '));
  await sluice('init demo');
  const lines = (await sluice('run sample.hello --dir demo')).trim().split('\n');
  expect(lines.map((line) => JSON.parse(line).river)).toEqual(['Avon', 'Wey', 'Ouse']);
  expect(project.packed).toContain('docs/jobs/job.schema.json');
  const notices = readInstalled('dist/bin/LICENSES.txt');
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
