import { equal } from 'node:assert/strict';
import { toCsv } from 'rx-sluice/files';
import { filesOf, order } from '../files.js';
import { dataYogaJobFor, jobFor, keptOf, runToEnd } from '../jobs.js';
import { secondsFor } from '../measure.js';

const ROWS = 1_000_000;
const VERBS = [
  'put',
  '$name = toupper($customer)',
  'then',
  'filter',
  '$city == "Lisbon" || $city == "Lima"',
];

/** Every line must be the next order that is kept, with each value as text. */
function check(output) {
  const lines = output.split('\n');
  for (let id = 0, line = 0; id < ROWS; id++) {
    const kept = order(id);
    if (!kept.city.startsWith('L')) continue;
    for (const field in kept) kept[field] = String(kept[field]);
    kept.name = kept.customer.toUpperCase();
    equal(JSON.stringify(JSON.parse(lines[line++])), JSON.stringify(kept));
  }
}

async function speedOf(program, args, env) {
  const output = [];
  const onOutput = (bytes) => output.push(bytes);
  const seconds = await secondsFor(() => runToEnd(program, args, keptOf(ROWS), { env, onOutput }));
  check(Buffer.concat(output).toString());
  return ROWS / seconds;
}

export const title =
  'A million CSV rows through add_field, filter and std.write, as a whole process';
export const unit = 'rows/s';
export const rounds = 5;

export async function prepare() {
  const { program } = await import('../../support/servers/programs.ts');
  const { path, env } = await program('mlr');
  const { PYTHONPATH: dataYoga } = (await program('datayoga')).env;
  const { input, dispose } = await filesOf(toCsv, [ROWS])();
  const libraries = env.LD_LIBRARY_PATH;
  return { input: { file: input[ROWS], miller: path, libraries, dataYoga }, dispose };
}

export const contenders = {
  JMESPath: ({ file }) => speedOf(process.execPath, jobFor(file, 'jmespath')),
  SQL: ({ file }) => speedOf(process.execPath, jobFor(file, 'sql')),
  Miller: ({ file, miller, libraries }) =>
    speedOf(miller, ['--icsv', '--ojsonl', '--infer-none', ...VERBS, file], {
      LD_LIBRARY_PATH: libraries,
    }),
  DataYoga: ({ file, dataYoga }) =>
    speedOf('python3', dataYogaJobFor(file, 'jmespath'), { ...process.env, PYTHONPATH: dataYoga }),
};

export const ratios = [
  { of: 'JMESPath', to: 'Miller', atLeast: 1.3 },
  { of: 'JMESPath', to: 'DataYoga', atLeast: 10 },
  { of: 'SQL', to: 'JMESPath', atLeast: 0.5 },
];
