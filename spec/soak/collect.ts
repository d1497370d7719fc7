import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { TABLES, withDatabase } from './database.js';

const ROWS_IN = {
  jsonl: (lines: string[]) => lines.map((line) => JSON.parse(line)),
  csv(lines: string[]) {
    const [header, ...rows] = lines.map((line) => line.split(','));
    return rows.map((cells) => Object.fromEntries(cells.map((cell, at) => [header[at], cell])));
  },
};

/** A letter holds a record, or the entry that could not be decoded. */
function letterOf({ value, stage }) {
  const { id, fields } = JSON.parse(value);
  return { id: fields ? fields.data.split(' ')[1] : id, stage };
}

/** Takes the new rows out of the tables and the files with plain clients, and shows them to `see` in their order. */
export async function collect(sink, dir: string, see: (output: string, row: object) => void) {
  await withDatabase(sink, async (client) => {
    const rowsOf = async (text: string) => (await client.query(text)).rows;
    for (const table of TABLES) {
      const taking = `with taken as (delete from ${table} returning *) table taken order by place`;
      for (const row of await rowsOf(taking)) see(table, row);
    }
    const [{ letters }] = await rowsOf("select to_regclass('dead_letters') as letters");
    if (!letters) return;
    for (const row of await rowsOf('delete from dead_letters returning value, stage')) {
      see('letters', letterOf(row));
    }
  });

  // A listing may miss a file that gets its name meanwhile. The second has all that came before the first's.
  const listed = () => readdirSync(dir).filter((name) => !name.startsWith('.'));
  const seriesOf = (name: string) => name.split('-', 2).join();
  const first = listed();
  for (const name of listed().sort()) {
    if (!first.some((other) => seriesOf(other) === seriesOf(name) && other >= name)) continue;
    const lines = readFileSync(join(dir, name), 'utf8').split(/\r?\n/).filter(Boolean);
    for (const row of ROWS_IN[name.split('.').at(-1)](lines)) see(name.split('-')[0], row);
    rmSync(join(dir, name));
  }
}
