// Bundles the `sluice` command into dist/bin/, since loading its packages file by file would take
// several times as long as a small job. Workers run the files that tsc builds.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { build } from 'esbuild';

const OUT = 'dist/bin';
const manifestOf = (dir) => JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'));

const peers = Object.keys(manifestOf('.').peerDependencies).filter((name) => name !== 'rxjs');
/** Native, or large and loaded only by the blocks that need them. */
const heavy = ['libsql', 'hyparquet', 'hyparquet-compressors', 'hyparquet-writer', 'nunjucks'];

/**
 * esbuild makes a chunk for each set of lazy modules that share code, which cuts what every command
 * loads into dozens of files. If each lazy module imports all of that, it stays in one.
 */
const oneChunkAtStart = {
  name: 'one-chunk-at-start',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) => {
      if (kind !== 'dynamic-import') return undefined;
      return { namespace: 'lazy', path: relative('.', join(resolveDir, path)) };
    });
    onLoad({ namespace: 'lazy', filter: /./ }, ({ path }) => ({
      contents: `import './lib/apps/cli/program.js'; export * from ${JSON.stringify(`./${path}`)};`,
      resolveDir: '.',
    }));
  },
};

const { metafile } = await build({
  entryPoints: { sluice: 'lib/apps/cli/main.ts' },
  outdir: OUT,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: [...peers, ...heavy],
  // The ES modules of a package can be shaken, and its CommonJS files cannot.
  mainFields: ['module', 'main'],
  alias: { rxjs: './node_modules/rxjs/dist/esm/index.js', yaml: './node_modules/yaml/browser' },
  // Names stay, for stack traces and for the classes of errors.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  banner: {
    js: `// Holds the work of others: see LICENSES.txt.
import { createRequire as requireFrom } from 'node:module';
const require = requireFrom(import.meta.url);`,
  },
  plugins: [oneChunkAtStart],
  metafile: true,
  logLevel: 'warning',
  logOverride: { 'ignored-bare-import': 'silent' },
});

for (const file of readdirSync(OUT)) {
  if (!(`${OUT}/${file}` in metafile.outputs)) rmSync(join(OUT, file));
}

function noticeOf(dir) {
  const { name, version } = manifestOf(dir);
  const files = readdirSync(dir).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} has no licence file, so it cannot be bundled.`);
  const texts = files.map((file) => readFileSync(join(dir, file), 'utf8').trim());
  return [`${name} ${version}`, ...texts].join('\n\n');
}

const packages = Object.keys(metafile.inputs).flatMap(
  (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
);
const notices = [...new Set(packages)].sort().map(noticeOf);
writeFileSync(join(OUT, 'LICENSES.txt'), `${notices.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`);
