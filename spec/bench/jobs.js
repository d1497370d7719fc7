import { equal } from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const BIN = fileURLToPath(new URL('../../dist/bin/sluice.js', import.meta.url));

/** Each upper-cases a field, and keeps the two cities in five that begin with L. */
const EXPRESSIONS = {
  jmespath: ['upper(customer)', "city == 'Lisbon' || city == 'Lima'"],
  sql: ['upper(customer)', "city = 'Lisbon' or city = 'Lima'"],
};
export const keptOf = (rows) => 0.4 * rows;

function jobText(file, language) {
  const [name, test] = EXPRESSIONS[language];
  const steps = [
    { uses: 'add_field', with: { field: 'name', language, expression: name } },
    { uses: 'filter', with: { language, expression: test } },
    { uses: 'std.write' },
  ];
  return JSON.stringify({ input: { uses: 'files.read_csv', with: { file } }, steps });
}

/** Writes a job beside a file of orders, and gives Node's arguments to run it. */
export function jobFor(file, language) {
  const path = `${file}-${language}.yaml`;
  writeFileSync(path, jobText(file, language));
  return [BIN, 'run', path];
}

/** Writes the same job into a DataYoga project, and gives Python's arguments to run it. */
export function dataYogaJobFor(file, language) {
  const project = `${file}-datayoga`;
  mkdirSync(`${project}/jobs`, { recursive: true });
  writeFileSync(`${project}/connections.dy.yaml`, '{}');
  writeFileSync(`${project}/jobs/orders.dy.yaml`, jobText(file, language));
  return ['-m', 'datayoga', 'run', 'orders', '--dir', project, '--loglevel', 'ERROR'];
}

/** Runs a program to its end, checks how many lines it printed, and gives its stderr. */
export async function runToEnd(program, args, lines, { env, onOutput } = {}) {
  const child = spawn(program, args, { env });
  let [printed, stderr] = [0, ''];
  child.stdout.on('data', (bytes) => {
    onOutput?.(bytes);
    for (let at = bytes.indexOf(10); at >= 0; at = bytes.indexOf(10, at + 1)) printed++;
  });
  child.stderr.on('data', (text) => (stderr += text));
  const [code] = await once(child, 'close');
  equal(code, 0, stderr);
  equal(printed, lines);
  return stderr;
}
