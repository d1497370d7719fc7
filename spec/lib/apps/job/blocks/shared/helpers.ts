import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ExactNumber } from 'rx-sluice/files';
import { expect, onTestFinished, vi } from 'vitest';
import { spelled } from '../../../../../../lib/io/values/time.js';
import { prepareJob, runJob } from '../../../../../support/jobs.js';

export const use = (uses, options = {}, step = {}) => ({ uses, with: options, ...step });
export const jmespath = (expression) => ({ expression, language: 'jmespath' });
export const deadLetter = { dead_letter: use('files.write_jsonl', { file: 'dead.jsonl' }) };
export const showId = use('add_field', { field: 'id', ...jmespath('"__$$msg_id"') });
export const dataFolder = { 'data/.keep': '' };

export const textIn = ({ dir }, file) => readFileSync(join(dir, 'data', file), 'utf8');

export const linesIn = (ran, file) =>
  textIn(ran, file)
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Runs a job that reads `content` as the file `in`. */
export const readWith = (block, content, options = {}, job = {}) =>
  runJob(
    { input: use(block, { file: 'in', ...options }), ...job },
    { files: { 'data/in': content } },
  );

/** Starts a job whose input has no end. */
export async function startEndless(job, options = {}) {
  const prepared = await prepareJob(job, { files: dataFolder, ...options });
  const run = await prepared.job.start();
  onTestFinished(async () => {
    run.abort();
    await run.done.catch(() => undefined);
  });
  return { ...prepared, run };
}

export const until = (check) =>
  vi.waitFor(async () => expect(await check()).toBeTruthy(), { interval: 5, timeout: 10_000 });

export async function addressIn(logs) {
  const find = () => /listening on (\S+)/.exec(logs.join('\n'))?.[1];
  await until(find);
  return find();
}

const at = '2024-03-10T02:30:00.123456Z';

/** Values that plain JSON would change, and what they are once they are written and read as JSON. */
export const exactRecord = {
  id: 2n ** 53n + 1n,
  ratio: new ExactNumber('0.10000000000000001'),
  at: spelled(new Date(at), at),
  bytes: Buffer.from([0, 255]),
};
export const exactRecordAgain = { ...exactRecord, at, bytes: '\\x00ff' };
