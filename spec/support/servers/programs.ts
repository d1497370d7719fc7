import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { machine } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { makeOnce } from './make-once.js';

export const HOME = fileURLToPath(new URL('../../../.programs', import.meta.url));

/**
 * The package that has each program, in conda-forge and in Debian. Some share a `folder`. One with a
 * `file` is a version of that program, which is never taken from the PATH.
 */
const PACKAGES = {
  'redis-server': { conda: 'redis-server', debian: 'redis-server' },
  postgres: { conda: 'postgresql', debian: 'postgresql' },
  mariadbd: { debian: 'mariadb-server-core' },
  // The `mysqld` on the PATH is often MariaDB's.
  mysql: { conda: 'mysql-server', file: 'mysqld' },
  pgbouncer: { debian: 'pgbouncer' },
  'nats-server': { debian: 'nats-server' },
  mosquitto: { conda: 'mosquitto', debian: 'mosquitto' },
  'rabbitmq-server': { conda: 'rabbitmq-server' },
  weed: { conda: 'seaweedfs' },
  etcd: { conda: 'etcd' },
  'kube-apiserver': { conda: 'kubernetes-server' },
  'kube-controller-manager': { conda: 'kubernetes-server', folder: 'kube-apiserver' },
  'kube-scheduler': { conda: 'kubernetes-server', folder: 'kube-apiserver' },
  openssl: { conda: 'openssl', debian: 'openssl' },
  mlr: { debian: 'miller' },
  promtool: { debian: 'prometheus' },
  chromium: { debian: 'chromium' },
  'node-22': { conda: 'nodejs=22', file: 'node' },
  'node-24': { conda: 'nodejs=24', file: 'node' },
};

/** Java programs, by the artifacts of Maven Central that each needs. */
const KAFKA = '4.1.0';
const JARS = {
  kafka: [
    `org.apache.kafka:kafka_2.13:${KAFKA}`,
    `org.apache.kafka:kafka-tools:${KAFKA}`,
    'org.slf4j:slf4j-simple:1.7.36',
  ],
  'kafka-streams': [`org.apache.kafka:kafka-streams:${KAFKA}`, 'org.slf4j:slf4j-simple:1.7.36'],
};

/** Python programs, by their version on PyPI. */
const PYPI = { datayoga: '1.137.0' };

const folderOf = (name) => join(HOME, PACKAGES[name].folder ?? name);
const entriesOf = (dir) => (existsSync(dir) ? readdirSync(dir).map((name) => join(dir, name)) : []);
const PATH = process.env.PATH.split(delimiter);
const isOnPath = (name) => PATH.some((dir) => existsSync(join(dir, name)));
const exec = promisify(execFile);

// Debian keeps servers off an ordinary user's PATH. Its script in usr/bin finds no unpacked Chromium.
const programDirsUnder = (root) => [
  ...['usr/lib/chromium', 'bin', 'sbin', 'usr/bin', 'usr/sbin'].map((dir) => join(root, dir)),
  ...entriesOf(join(root, 'usr/lib/postgresql')).map((version) => join(version, 'bin')),
];

/** Where a program is, and the environment that it needs. Undefined if it is not installed. */
function findProgram(name) {
  const own = folderOf(name);
  const { file } = PACKAGES[name];
  const dirs = [...(file ? [] : [...PATH, ...programDirsUnder('/')]), ...programDirsUnder(own)];
  const path = dirs.map((dir) => join(dir, file ?? name)).find(existsSync);
  if (!path?.startsWith(own)) return path && { path, env: process.env };
  const libraries = ['usr/lib', 'lib'].map((dir) => join(own, dir, `${machine()}-linux-gnu`));
  libraries.push(join(libraries[0], 'pulseaudio')); // Chromium links to it.
  return { path, env: { ...process.env, LD_LIBRARY_PATH: libraries.join(delimiter) } };
}

/** Finds a program, or installs it under `.programs`, or says what to install. */
export async function program(name) {
  if (JARS[name]) return javaProgram(name);
  if (PYPI[name]) return pythonProgram(name);
  const { conda, debian, file } = PACKAGES[name];
  const installers = [
    conda && isOnPath('micromamba') && ((draft) => fromCondaForge(conda, draft, folderOf(name))),
    debian && isOnPath('apt-get') && ((draft) => fromDebian(debian, draft)),
  ];
  const failures = [];
  for (const install of installers.filter(Boolean)) {
    if (findProgram(name)) break;
    // One lock for all programs, since each installer has one cache.
    await makeOnce(folderOf(name), install, join(HOME, 'installing.lock')).catch((error) =>
      failures.push(error.message),
    );
  }
  const found = findProgram(name);
  if (found) return found;
  const source = debian ? `Debian's package is ${debian}` : `conda-forge's package is ${conda}`;
  const need = file ? 'micromamba on the PATH, to install it' : `it on the PATH (${source})`;
  throw new Error(
    [`This test runs ${name}, and needs ${need}. \`npm test\` needs only Node.`, ...failures].join(
      '\n',
    ),
  );
}

/** Gives `java`, with the program's jars as its CLASSPATH. */
async function javaProgram(name) {
  const folder = join(HOME, `${name}-${KAFKA}`);
  const missing = ['java', ...(existsSync(folder) ? [] : ['mvn'])].filter((one) => !isOnPath(one));
  if (missing.length > 0) {
    throw new Error(
      `This test runs ${name}, and needs ${missing.join(' and ')} on the PATH: Java 17 or later, and Maven ` +
        "to install it (Debian's packages are default-jdk-headless and maven). `npm test` needs only Node.",
    );
  }
  await makeOnce(folder, (draft) => fromMaven(JARS[name], draft), join(HOME, 'maven.lock'));
  return { path: 'java', env: { ...process.env, CLASSPATH: join(folder, 'jars', '*') } };
}

/** Gives `python3`, which runs the program with `-m`. */
async function pythonProgram(name) {
  if (!isOnPath('python3')) throw new Error(`${name} needs python3, with pip, on the PATH.`);
  const folder = join(HOME, `${name}-${PYPI[name]}`);
  await makeOnce(folder, (draft) => {
    console.error(`Installing ${name} from PyPI`);
    return exec('python3', ['-m', 'pip', 'install', '--target', draft, `${name}==${PYPI[name]}`]);
  });
  return { path: 'python3', env: { ...process.env, PYTHONPATH: folder } };
}

async function fromMaven(artifacts, draft) {
  console.error(`Installing ${artifacts[0]} from Maven Central`);
  const named = (artifact) => {
    const [group, id, version] = artifact.split(':');
    return `<groupId>${group}</groupId><artifactId>${id}</artifactId><version>${version}</version>`;
  };
  const needs = artifacts.map((one) => `<dependency>${named(one)}</dependency>`).join('');
  const project = `<modelVersion>4.0.0</modelVersion>${named('tests:tests:1')}<dependencies>${needs}</dependencies>`;
  mkdirSync(draft);
  writeFileSync(join(draft, 'pom.xml'), `<project>${project}</project>`);
  const args = [
    '--batch-mode',
    '--quiet',
    'dependency:copy-dependencies',
    '-DoutputDirectory=jars',
  ];
  await exec('mvn', args, { cwd: draft }).catch((error) => {
    throw new Error(`Maven could not install ${artifacts[0]}:\n${error.stdout}`, { cause: error });
  });
}

async function fromCondaForge(spec, draft, target) {
  console.error(`Installing ${spec} from conda-forge`);
  const prefixes = ['--prefix', draft, '--relocate-prefix', target];
  await exec('micromamba', ['create', '--yes', ...prefixes, '--channel', 'conda-forge', spec]);
}

/** Unpacks the packages and installs none, so it needs no root and starts no service. */
async function fromDebian(name, draft) {
  console.error(`Unpacking ${name} from Debian`);
  const [lists, cache] = [join(HOME, 'apt-lists'), join(draft, 'apt-cache')];
  const archives = join(cache, 'archives');
  for (const dir of [lists, archives]) mkdirSync(join(dir, 'partial'), { recursive: true });
  const settings = [`Dir::State::Lists=${lists}`, `Dir::Cache=${cache}`, 'Debug::NoLocking=1'];
  const apt = (...args) => exec('apt-get', [...settings.flatMap((one) => ['-o', one]), ...args]);
  await apt('update');
  await apt('install', '--yes', '--download-only', '--no-install-recommends', name);
  for (const archive of entriesOf(archives).filter((path) => path.endsWith('.deb'))) {
    await exec('dpkg-deb', ['--extract', archive, draft]);
  }
  rmSync(cache, { recursive: true });
}
