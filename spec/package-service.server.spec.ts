// Adds the package to a CommonJS service that has TypeScript 5.6 and the oldest of each client.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { read, root } from './docs/manual.js';
import { entries, manifest, useProject } from './package/project.js';
import { startMariaDb, startNats, startPostgres, startRedis } from './support/servers/index.js';

/** No public type or argument comes from these, and they are slow to install. */
const LEFT_OUT = /blob|kubernetes|tsx/;
const oldestPeers = Object.entries(manifest.peerDependencies)
  .filter(([name]) => !LEFT_OUT.test(name))
  .map(([name, range]) => `${name}@${/\d+\.\d+\.\d+/.exec(range)[0]}`);

const { node, path, write } = useProject({
  type: 'commonjs',
  before: [...oldestPeers, 'typescript@5.6', '@types/node@20', '@types/pg@8.11'],
});

/** As `nest new` writes them for NestJS 10, but strict, and checking the packages' types too. */
const NEST = {
  module: 'commonjs',
  target: 'es2021',
  declaration: true,
  allowSyntheticDefaultImports: true,
  emitDecoratorMetadata: true,
  experimentalDecorators: true,
  strict: true,
  skipLibCheck: false,
};

const COMMONJS = ['service.ts', 'entries.ts'];
const ES_MODULES = ['as-module.mts', 'entries-as-module.mts'];

beforeAll(() => {
  const everyEntry = entries.map((entry, index) => `export * as entry${index} from '${entry}';`);
  for (const file of ['entries.ts', 'entries-as-module.mts']) write(file, everyEntry.join('\n'));
  const service = read('spec/package/service.ts');
  write('service.ts', service);
  // To an ES module, that is where ioredis 5.0 has its class.
  write('as-module.mts', service.replace('new Redis(', 'new Redis.default('));
});

/** The mistakes of other packages. NATS's types do not resolve under `module: commonjs` at all. */
const NOT_OURS = /^node_modules\/(?!rx-sluice\/)|^node_modules\/.*Module '"@nats-io\//;

/** Gives the compiler's errors. */
function compile(files, options, home = path()) {
  write('tsconfig.json', JSON.stringify({ files, compilerOptions: { ...NEST, ...options } }));
  const tsc = join(home, 'node_modules/typescript/bin/tsc');
  const { stdout, stderr } = spawnSync(process.execPath, [tsc], { cwd: path(), encoding: 'utf8' });
  return (stdout + stderr).split(/\n(?! )/).filter((error) => error && !NOT_OURS.test(error));
}

test('it compiles with module: commonjs, and moves records with its own clients', async () => {
  expect(compile(COMMONJS, { outDir: 'built' })).toEqual([]);

  const starts = [startRedis, startPostgres, startMariaDb, startNats];
  const started = starts.map(async (start) => {
    const server = await start();
    onTestFinished(() => server.stop());
    return server.config ?? { host: server.host, port: server.port };
  });
  const [redis, postgres, mysql, nats] = await Promise.all(started);
  const printed = await node('built/service.js', JSON.stringify({ redis, postgres, mysql, nats }));
  expect(JSON.parse(printed)).toEqual({ items: ['BOLT', 'NUT'], pending: 0, status: 'succeeded' });
}, 300_000);

// The test above has checked the packages' types, which are the same here.
const CHECK = { noEmit: true, skipLibCheck: true };

test.each([
  ['node16', [...COMMONJS, ...ES_MODULES], { module: 'node16' }],
  ['bundler', COMMONJS, { module: 'esnext', moduleResolution: 'bundler' }],
])(
  'it compiles with %s',
  (_, files, options) => expect(compile(files, { ...CHECK, ...options })).toEqual([]),
  300_000,
);

// In 5.6 nodenext is node16. Later it lets CommonJS import an ES module, as NestJS 11 has it.
test("it compiles with nodenext, on this repository's TypeScript", () => {
  expect(compile(COMMONJS, { ...CHECK, module: 'nodenext', types: ['node'] }, root)).toEqual([]);
}, 300_000);
