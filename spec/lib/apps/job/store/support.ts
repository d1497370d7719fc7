import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { prepareJob } from '../../../../support/jobs.js';
import { stringify } from 'yaml';

export const READ = { uses: 'files.read_csv', with: { file: 'in.csv' } };
export const WRITE = { uses: 'files.write_jsonl', with: { file: 'out.jsonl' } };
export const COUNT = { field: 'n', function: 'count' };

/** A job that reads `csv`, and has just the steps that it is given. */
export async function jobOn(csv, steps, rest = {}, more = {}) {
  const yaml = stringify({ input: READ, steps, ...rest }, { aliasDuplicateObjects: false });
  const prepared = await prepareJob(yaml, { files: { 'data/in.csv': csv }, ...more });
  const text = (file = 'out.jsonl') => readFileSync(join(prepared.dir, 'data', file), 'utf8');
  return {
    ...prepared,
    text,
    rows: () => JSON.parse(`[${text().trim().replaceAll('\n', ',')}]`),
    run: async (options?) => (await prepared.job.start(options)).done,
  };
}
