// What the release f364b75 left in its database and its broker. record.js says how.
import { readFileSync } from 'node:fs';

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');

export const storedIn = (system) => JSON.parse(read(`${system}.json`));

const literal = (value) => (value === null ? 'null' : `'${String(value).replaceAll("'", "''")}'`);

/** The statements that make that database again. */
export function dumpOfRelease(system) {
  const inserts = Object.entries(storedIn(system).tables).flatMap(([table, rows]) =>
    rows.map(
      (row) =>
        `insert into ${table} (${Object.keys(row)}) values (${Object.values(row).map(literal)});`,
    ),
  );
  return read(`../format-1/${system}.sql`) + inserts.join('\n');
}
