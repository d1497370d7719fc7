// npm run test:with -- [--node 22|24] [--peers oldest|newest] [vitest's arguments]
// Runs tests against the package as it is built, on another Node or with other versions of its peers.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, relative } from 'node:path';
import { root } from '../docs/manual.js';
import { HOME, program } from './servers/programs.js';

/** The part of a version that changes when it breaks something: 6, or 0.28. */
const seriesOf = (version) => /0\.\d+|\d+/.exec(version)[0];

/** What to ask npm for, to get each end of a range. Nothing, if the lock file has that end. */
const ENDS = {
  oldest: (range) => /\d+\.\d+\.\d+/.exec(range)[0],
  newest(range, locked) {
    const last = range.split('||').at(-1).trim();
    return seriesOf(last) === seriesOf(locked) ? undefined : last;
  },
};

/** Among them is what tests or the lint may be writing meanwhile. */
const NOT_COPIED = /^(\.git|\.programs|node_modules\/\.vite.*|[^/]+\.tgz)$/;

const args = process.argv.slice(2);

/** Takes an option out of `args`, which leaves those of vitest. */
function takeOption(name, choices) {
  if (!args.includes(name)) return undefined;
  const [, value] = args.splice(args.indexOf(name), 2);
  if (!choices.includes(value)) throw new Error(`${name} takes ${choices.join(' or ')}.`);
  return value;
}

const major = takeOption('--node', ['22', '24']);
const end = takeOption('--peers', Object.keys(ENDS));

// Scripts that start with `#!/usr/bin/env node` must find the same Node as their parent.
const node = major ? (await program(`node-${major}`)).path : process.execPath;
const env = { ...process.env, PATH: [dirname(node), process.env.PATH].join(delimiter) };
const exec = (cwd, command, ...rest) => execFileSync(command, rest, { cwd, env, stdio: 'inherit' });
const manifestOf = (...path) => JSON.parse(readFileSync(join(...path, 'package.json'), 'utf8'));

function copyProject(copy) {
  chmodSync(copy, 0o755); // Under root, PostgreSQL runs as another user, perhaps from `.programs`.
  const filter = (path) => !NOT_COPIED.test(relative(root, path));
  cpSync(root, copy, { recursive: true, verbatimSymlinks: true, filter });
  mkdirSync(HOME, { recursive: true });
  symlinkSync(HOME, join(copy, '.programs'));
}

function installPeers(copy) {
  const { peerDependencies, devDependencies } = manifestOf(copy);
  // The tests have stand-ins for the others.
  const names = Object.keys(peerDependencies).filter((name) => name in devDependencies);
  // With --force, a development tool's own wishes do not count.
  const install =
    'install --no-save --force --ignore-scripts --no-audit --no-fund --loglevel=error';
  const wanted = names.flatMap((name) => {
    const version = ENDS[end](peerDependencies[name], devDependencies[name]);
    return version ? `${name}@${version}` : [];
  });
  exec(copy, 'npm', ...install.split(' '), ...wanted);
  for (const name of names) console.log(name, manifestOf(copy, 'node_modules', name).version);
}

const test = (cwd) =>
  exec(
    cwd,
    node,
    'node_modules/vitest/vitest.mjs',
    'run',
    '--config=spec/vitest.config.ts',
    ...args,
  );

/** Works in a copy, so that this folder keeps the versions in the lock file. */
function testWithOtherPeers() {
  const copy = mkdtempSync(join(tmpdir(), 'rx-sluice-'));
  try {
    copyProject(copy);
    installPeers(copy);
    if (end === 'newest') {
      exec(copy, node, 'node_modules/typescript/bin/tsc', '--noEmit', '--incremental', 'false');
    }
    test(copy);
  } finally {
    rmSync(copy, { recursive: true });
  }
}

exec(root, node, '--version');
try {
  if (end) testWithOtherPeers();
  else test(root);
} catch (error) {
  if (!error.status) throw error;
  process.exitCode = error.status; // The command has said why.
}
