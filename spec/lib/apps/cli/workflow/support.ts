import { project } from '../../../../support/jobs.js';
import { single, sums } from '../../workflow/http/support.js';
import { launch } from '../sluice.js';

const ACTORS = `
export async function split(numbers, { emit }) {
  for (const number of numbers) await emit('number', number);
}
export const double = (number) => 2 * number;
export const add = ({ double }) => double.reduce((a, b) => a + b, 0);
export function hang(_, { attempt, signal }) {
  console.log('hanging');
  if (attempt === 1) return new Promise((resolve) => signal.addEventListener('abort', resolve));
}
export function flaky() {
  throw new Error('out of luck');
}`;

export const workflowProject = (files = {}) =>
  project({
    'actors.mjs': ACTORS,
    'sums.json': JSON.stringify(sums),
    'hang.json': JSON.stringify(single('hang')),
    'flaky.yaml': 'name: flaky\nvertices:\n  flaky: { actor: flaky }\n',
    ...files,
  });

/** Launches `sluice workflow serve`, and gives its `url` once it is ready. */
export async function serving(dir, line, env?) {
  const process = launch(dir, `workflow serve --port 0 ${line}`, env);
  const failed = process.ended.then(({ stderr }) => stderr);
  const log = await Promise.race([process.logged('Workflows: '), failed]);
  const [, url] = /Workflows: (\S+)/.exec(log) ?? [];
  if (!url) throw new Error(log);
  return { ...process, url };
}
