import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { DEAD_LETTER_FOLDER, STORE_FOLDER } from '../../job/index.js';
import { ExitCode, UsageError } from '../command/exit.js';
import { packageDir } from '../command/manifest.js';
import type { Perform } from '../command/subcommand.js';

const CONNECTIONS = `# The servers and databases that jobs use, each under a name of your choice:
#
# warehouse:
#   type: postgresql
#   host: localhost
#   port: 5432
#   database: sales
#   user: loader
#   password: \${env:PGPASSWORD}
`;

const JOB = `# The job sample.hello. It reads data/gates.csv, and prints a notice for each open gate.
# A record that is rejected goes to ${DEAD_LETTER_FOLDER}/sample.hello/, and the exit code is then 3.
input:
  uses: files.read_csv
  with:
    file: gates.csv
steps:
  - uses: filter
    with:
      language: jmespath
      expression: state == 'open'
  - uses: add_field
    with:
      field: notice
      language: jmespath
      expression: concat(['Hello from ', gate, ' on the ', river])
  - uses: remove_field
    with:
      field: state
  - uses: std.write
`;

const DATA = `gate,river,state
Mill Weir,Avon,open
Long Reach,Trent,shut
Otter Lock,Wey,open
Heron Cut,Ouse,open
`;

const FILES = [
  { path: 'connections.dy.yaml', text: CONNECTIONS, schema: 'connections' },
  { path: 'jobs/sample/hello.dy.yaml', text: JOB, schema: 'job' },
  { path: 'data/gates.csv', text: DATA },
  {
    path: '.gitignore',
    text: `# Records that jobs have rejected.\n/${DEAD_LETTER_FOLDER}/\n# The stores of jobs.\n/${STORE_FOLDER}/\n`,
  },
];

/** The comment that gives an editor completion and checks. */
function schemaLine(file: string, schema: string): string {
  const path = relative(dirname(file), join(packageDir(), 'docs/jobs', `${schema}.schema.json`));
  return `# yaml-language-server: $schema=${path.replaceAll(sep, '/')}\n`;
}

const forShell = (text: string): string =>
  /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

export const init: Perform<unknown> = async ([name = ''], _, log) => {
  await mkdir(dirname(name), { recursive: true });
  await mkdir(name).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    throw new UsageError(`'${name}' already exists. Give a name that is not in use.`);
  });
  const dir = await realpath(name);
  for (const { path, text, schema } of FILES) {
    const file = join(dir, path);
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, schema ? schemaLine(file, schema) + text : text);
  }
  log.info(`Made ${name}. Try: npx sluice run sample.hello --dir ${forShell(name)}`);
  return ExitCode.done;
};
