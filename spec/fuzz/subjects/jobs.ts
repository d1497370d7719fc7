import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'safe-stable-stringify';
import { loadJob } from '../../../lib/entries/job.js';
import { compileExpression } from '../../../lib/config/expressions/compile.js';
import { compileTemplate } from '../../../lib/config/expressions/jinja/compile.js';

const dir = process.env.FUZZ_DIR;
const ignore = () => undefined;
const log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** A job is loaded and never started, so nothing connects to what its files name. */
export async function load({ bytes, file, others }) {
  for (const [name, content] of Object.entries({ ...others, [file]: bytes })) {
    writeFileSync(join(dir, name), content);
  }
  await loadJob(join(dir, 'job.dy.yaml'), { dir, log, input: { b: [1] } });
}

function refuse(_, problem) {
  throw new Error(problem);
}

export async function evaluate({ bytes, language, record }) {
  const expression = String(Buffer.from(bytes));
  if (language === 'jinja') return compileTemplate(expression)(record).length;
  const { one } = await compileExpression({ expression, language }, { refuse }, []);
  return stringify(one(record))?.length;
}
