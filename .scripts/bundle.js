// Bundles the `sluice` command into dist/bin/, since loading its packages file by file would take
// several times as long as a small job. Workers run the files that tsc builds.
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { build } from 'esbuild';
import { manifestOf } from './built-files.js';
import { licencesOf } from './licences.js';

const OUT = 'dist/bin';

const peers = Object.keys(manifestOf('.').peerDependencies).filter((name) => name !== 'rxjs');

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
  // libsql finds its native code by its own place in node_modules.
  external: [...peers, 'libsql'],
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

writeFileSync(join(OUT, 'LICENSES.txt'), licencesOf({ metafile }));
