import { toCsv } from 'rx-sluice/files';
import { filesOf } from '../files.js';
import { jobFor, keptOf, runToEnd } from '../jobs.js';
import { secondsFor } from '../measure.js';

const ROWS = 1_000_000;
const VERBS = [
  'put',
  '$name = toupper($customer)',
  'then',
  'filter',
  '$city == "Lisbon" || $city == "Lima"',
];

const speedOf = async (program, args, env) =>
  ROWS / (await secondsFor(() => runToEnd(program, args, keptOf(ROWS), env)));

export const title =
  'A million CSV rows through add_field, filter and std.write, as a whole process';
export const unit = 'rows/s';
export const rounds = 5;

export async function prepare() {
  const { program } = await import('../../support/servers/programs.ts');
  const { path, env } = await program('mlr');
  const { input, dispose } = await filesOf(toCsv, [ROWS])();
  return { input: { file: input[ROWS], miller: path, libraries: env.LD_LIBRARY_PATH }, dispose };
}

export const contenders = {
  JMESPath: ({ file }) => speedOf(process.execPath, jobFor(file, 'jmespath')),
  SQL: ({ file }) => speedOf(process.execPath, jobFor(file, 'sql')),
  Miller: ({ file, miller, libraries }) =>
    speedOf(miller, ['--icsv', '--ojsonl', '--infer-none', ...VERBS, file], {
      LD_LIBRARY_PATH: libraries,
    }),
};

export const ratios = [
  { of: 'JMESPath', to: 'Miller', atLeast: 0.8 },
  { of: 'SQL', to: 'JMESPath', atLeast: 0.5 },
];
