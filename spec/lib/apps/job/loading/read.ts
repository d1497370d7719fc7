import { basename } from 'node:path';
import { defineBlock, JobFileError, z } from 'rx-sluice/job';
import { readJob } from '../../../../../lib/apps/job/loading/read-job.js';
import { project } from '../../../../support/jobs.js';

const anything = defineBlock({
  name: 'any',
  kind: 'transform',
  summary: 'Takes any options.',
  options: z.record(z.string(), z.unknown()),
  plan: () => ({ transform: (records) => records }),
});

export const START = 'input: { uses: std.read }\nsteps:\n';

/** A job whose one step has `lines`, from line 5 and column 7, as its options. */
export const withOptions = (lines, uses = 'any') =>
  `${START}  - uses: ${uses}\n    with:\n${lines.replace(/^/gm, '      ')}\n`;

export function read(job, connections = '', files = {}, input?) {
  const dir = project({ 'jobs/job.dy.yaml': job, 'connections.dy.yaml': connections, ...files });
  return readJob('job', { dir, blocks: [anything], input });
}

export const optionsOf = (lines, files?) => read(withOptions(lines), '', files).steps[0].options;

export const linesOf = ({ mistakes }) =>
  mistakes.map(
    ({ file, line, column, problem }) =>
      `${[basename(file, '.dy.yaml'), line, column].filter(Boolean).join(':')} ${problem}`,
  );

export function mistakesOf(job, connections?, files?) {
  try {
    read(job, connections, files);
    return [];
  } catch (error) {
    if (error instanceof JobFileError) return linesOf(error);
    throw error;
  }
}
