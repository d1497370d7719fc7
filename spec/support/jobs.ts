import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pull, sink } from 'rx-sluice';
import { defineBlock, loadJob, z } from 'rx-sluice/job';
import { stringify } from 'yaml';
import { tempDir } from './temp-dir.js';

const asText = (content) =>
  typeof content === 'string' || content instanceof Uint8Array
    ? content
    : stringify(content, { version: '1.1' });

/** A project in a new folder. `files` has text, bytes or data to save as YAML, by relative path. */
export function project(files) {
  const dir = tempDir();
  for (const [path, content] of Object.entries({ 'connections.dy.yaml': '', ...files })) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), asText(content));
  }
  return dir;
}

/**
 * Loads `job`, which is YAML or data, as `jobs/test.dy.yaml`. It may use two blocks of the tests:
 * `test.read` gives `input` in batches and notes them in `acked`, and `test.write` fills `written`.
 * A job given as data reads `test.read` unless it has an input, and always ends in `test.write`.
 */
export async function prepareJob(
  job,
  { input = [], connections = '', files = {}, blocks = [] } = {},
) {
  const seen = { written: [], acked: [], logs: [] };
  const read = defineBlock({
    name: 'test.read',
    kind: 'source',
    summary: 'Gives the records of a test.',
    options: z.strictObject({ batch_size: z.int().default(1000) }),
    plan: ({ batch_size: size }) => ({
      read: ({ name }) =>
        pull(
          function* () {
            for (let at = 0; at < input.length; at += size) yield input.slice(at, at + size);
          },
          { name, ack: (batch) => seen.acked.push(...batch) },
        ),
    }),
  });
  const write = defineBlock({
    name: 'test.write',
    kind: 'writer',
    summary: 'Keeps records for a test.',
    options: z.strictObject({}),
    plan: () => ({ write: (options) => sink((batch) => seen.written.push(...batch), options) }),
  });
  const whole =
    typeof job === 'string'
      ? job
      : {
          input: { uses: 'test.read' },
          ...job,
          steps: [...(job.steps ?? []), { uses: 'test.write' }],
        };
  const dir = project({ 'jobs/test.dy.yaml': whole, 'connections.dy.yaml': connections, ...files });
  const note = (message) => seen.logs.push(message);
  const log = { debug: () => undefined, info: note, warn: note, error: note };
  return {
    ...seen,
    dir,
    job: await loadJob('test', { dir, log, blocks: [read, write, ...blocks] }),
  };
}

/** Runs a job as `prepareJob` loads it, to its end. `counts` are those of the input and each step. */
export async function runJob(job, options?) {
  const prepared = await prepareJob(job, options);
  const run = await prepared.job.start();
  const stats = await run.done;
  return { ...prepared, stats, counts: run.progress().steps };
}

export const lettersIn = (file) =>
  readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
