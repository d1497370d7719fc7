// Copies what the library uses of its devDependencies into dist/vendor/, and points dist/ at the
// copies, so that users need not install those packages. Each stays a module of its own, which
// only the files that need it load. tsc emits only what has changed, so an import that is met here
// may point at its copy already.
import { existsSync, rmSync } from 'node:fs';
import { builtinModules } from 'node:module';
import { posix, relative, sep } from 'node:path';
import { build } from 'esbuild';
import {
  declarationsFrom,
  entryDeclarations,
  filesIn,
  fill,
  IMPORT,
  manifestOf,
  read,
  write,
} from './built-files.js';
import { licencesOf } from './licences.js';

const OUT = 'dist/vendor';
const BUILT = JSON.parse(read('tsconfig.json')).include.map((folder) => `dist/${folder}`);
/** Only dist/bin/ runs this code, and has its own copies. */
const COMMAND = 'dist/lib/apps/cli/';
const EVERYTHING = '*';

const { devDependencies, peerDependencies } = manifestOf('.');
const packageOf = (specifier) => /^(@[^/]+\/)?[^/]+/.exec(specifier)[0];
const isCopied = (name) => name in devDependencies && !(name in peerDependencies);
const copyOf = (specifier) => `${OUT}/${specifier}${specifier.endsWith('.js') ? '' : '/index.js'}`;

/** What an import in the file at `path` stands for, if that is to be copied. */
function originalOf(specifier, path) {
  if (!specifier.startsWith('.')) return isCopied(packageOf(specifier)) ? specifier : undefined;
  const target = posix.join(path, '..', specifier);
  if (!target.startsWith(`${OUT}/`)) return undefined;
  return posix.relative(OUT, target).replace(/\/index\.js$/, '');
}

/** The exports that a clause such as `a, { b as c }` takes. */
function namesIn(clause = EVERYTHING) {
  if (clause.includes(EVERYTHING)) return [EVERYTHING];
  const [unbraced, braced = ''] = clause.split(/[{}]/);
  const names = braced.split(',').flatMap((name) => name.match(/\S+/) ?? []);
  return unbraced.trim() ? ['default', ...names] : names;
}

/** Points the files at the copies. Gives the names that they take from each original. */
function redirect(paths) {
  const taken = new Map();
  for (const path of paths) {
    const text = read(path).replace(IMPORT, (statement, clause, specifier) => {
      const original = originalOf(specifier, path);
      if (!original) return statement;
      taken.set(original, new Set([...(taken.get(original) ?? []), ...namesIn(clause)]));
      return statement.replace(/[^'"]+(?=.$)/, posix.relative(`${path}/..`, copyOf(original)));
    });
    write(path, text);
  }
  return taken;
}

/** An ES module has no `require`, so one of Node's modules is imported for those that ask by it. */
const requiredBuiltins = {
  name: 'required-builtins',
  setup({ onResolve, onLoad }) {
    onResolve(
      { filter: new RegExp(`^(node:)?(${builtinModules.join('|')})$`) },
      ({ path, kind }) =>
        kind === 'require-call' ? { namespace: 'builtin', path } : { path, external: true },
    );
    onLoad({ namespace: 'builtin', filter: /./ }, ({ path }) => ({
      contents: `import builtin from 'node:${path.replace('node:', '')}'; module.exports = builtin;`,
    }));
  },
};

/** Bundles the modules of one package together, so that they go on sharing their state. */
function bundle(specifiers, taken) {
  const onlyTaken = {
    name: 'only-taken',
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /./ }, ({ kind, path }) =>
        kind === 'entry-point' && !taken.get(path).has(EVERYTHING)
          ? { namespace: 'taken', path }
          : undefined,
      );
      onLoad({ namespace: 'taken', filter: /./ }, ({ path }) => ({
        contents: `export { ${[...taken.get(path)].sort().join()} } from '${path}';`,
        resolveDir: '.',
      }));
    },
  };
  return build({
    entryPoints: specifiers.map((specifier) => ({
      in: specifier,
      out: posix.relative(OUT, copyOf(specifier)).replace(/\.js$/, ''),
    })),
    outdir: OUT,
    chunkNames: `${packageOf(specifiers[0])}/[hash]`,
    bundle: true,
    splitting: true,
    format: 'esm',
    // A package's build for browsers runs in Node too, and the root entry must run in both.
    platform: 'neutral',
    conditions: ['browser'],
    mainFields: ['module', 'main'],
    target: 'node20',
    minifyWhitespace: true,
    lineLimit: 200,
    banner: { js: `// The work of others: see ${OUT}/LICENSES.txt.` },
    plugins: [onlyTaken, requiredBuiltins],
    metafile: true,
    write: false,
    logLevel: 'warning',
  });
}

/** The package's declarations, by the paths of their copies. */
function typesOf(name) {
  const { types, main } = manifestOf(`node_modules/${name}`);
  // Those that are written as ES modules, as the copy is.
  const first = posix.join(
    'node_modules',
    name,
    (types ?? main).replace(/\.(d\.c?ts|js)$/, '.d.ts'),
  );
  return [...declarationsFrom([first])].map(([path, text]) => [
    `${OUT}/${name}/${path === first ? 'index.d.ts' : posix.relative(`${first}/..`, path)}`,
    // An ES module must spell the extension out.
    text.replace(IMPORT, (statement) =>
      statement.replace(/(['"]\.[^'"]*)(?<!\.js)(?=.$)/, '$1.js'),
    ),
  ]);
}

// tsc leaves behind what it built from a file that is gone.
for (const path of BUILT.flatMap(filesIn)) {
  const source = path.slice('dist/'.length).replace(/\.(d\.ts|js)$/, '.ts');
  if (!existsSync(source) && !existsSync(`${source}x`)) rmSync(path);
}

const taken = redirect(
  BUILT.flatMap(filesIn).filter((path) => path.endsWith('.js') && !path.startsWith(COMMAND)),
);
const specifiers = [...taken.keys()];
const builds = await Promise.all(
  [...new Set(specifiers.map(packageOf))].map((name) =>
    bundle(
      specifiers.filter((specifier) => packageOf(specifier) === name),
      taken,
    ),
  ),
);
const code = builds
  .flatMap(({ outputFiles }) => outputFiles)
  .map(({ path, text }) => [relative('.', path).replaceAll(sep, '/'), text]);

const typed = redirect(entryDeclarations((path) => path.startsWith(OUT)).keys());
const types = [...typed.keys()].flatMap(typesOf);

fill(OUT, new Map([...code, ...types, [`${OUT}/LICENSES.txt`, licencesOf(...builds)]]));
