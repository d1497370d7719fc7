// Fills the tables of docs/values.md.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { format } from 'prettier';
import { table } from '../docs/api/print.js';
import { root } from '../docs/manual.js';

const TABLE = /^(<!-- Values: (\w+) -->\n\n)(?:\|.*\n)*/gm;
const NAMES = { postgres: 'PostgreSQL', mysql: 'MySQL', mariadb: 'MariaDB', sqlite: 'SQLite' };
const LONGEST_VALUE = 32;

const code = (text) => `\`${text.replaceAll('|', '\\|')}\``;

function kindOf(value) {
  if (Array.isArray(value)) return 'array';
  if (typeof value !== 'object') return typeof value;
  return value.constructor === Object || !value.constructor ? 'object' : value.constructor.name;
}

function kindsIn(records, { name, type }) {
  const values = records.map((record) => record[name]).filter((value) => value !== null);
  const kinds = new Set(values.map(kindOf));
  return /^jsonb?$/.test(type) && kinds.size > 1
    ? 'the parsed value'
    : [...kinds].sort().join(', ');
}

/** The sample as its user would write it. */
function plain(value) {
  const [, hex] = /^(?:convert|cast)\(x'(\w*)'/.exec(value) ?? [];
  const text =
    hex === undefined
      ? value.replace(/^'(.*)'$/s, '$1')
      : JSON.stringify(Buffer.from(hex, 'hex').toString());
  return code(text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text);
}

function refusalsOf(refusals, column) {
  const sinksByValues = new Map();
  for (const [sink, cells] of Object.entries(refusals)) {
    const values = cells
      .filter((cell) => cell.column === column)
      .map(({ value }) => plain(value))
      .join(', ');
    if (values)
      sinksByValues.set(values, [...(sinksByValues.get(values) ?? []), NAMES[sink] ?? sink]);
  }
  return [...sinksByValues].map(([values, sinks]) => `${sinks.join(', ')}: ${values}`).join('; ');
}

function tableOf({ system, refusals, library, jobs }) {
  const typesByRow = new Map();
  for (const column of system.columns) {
    const row = JSON.stringify([
      kindsIn(library, column),
      kindsIn(jobs, column),
      refusalsOf(refusals, column),
    ]);
    typesByRow.set(row, [...(typesByRow.get(row) ?? []), code(column.type)]);
  }
  const rows = [...typesByRow].map(([row, types]) => [types.join(', '), ...JSON.parse(row)]);
  return table(['Type', '`readSql` gives', 'A job has', 'Rejected by'], rows);
}

export async function pageWith(findings) {
  const path = join(root, 'docs/values.md');
  const filled = readFileSync(path, 'utf8').replace(
    TABLE,
    (_, mark, name) => `${mark}${tableOf(findings[name])}\n`,
  );
  return { path, text: await format(filled, { parser: 'markdown' }) };
}
