import { sql } from 'kysely';
import { run } from 'rx-sluice';
import { toSql } from 'rx-sluice/sql';
import { fieldAsJson } from '../../../lib/io/json/to-json.js';
import { readSqlAs } from '../../../sources/sql.js';
import { execute, rowsOf } from './support.js';

export const read = (db, text, options = {}, form = 'client') =>
  rowsOf(readSqlAs(form, db, sql.raw(text), options));

/** The value of `select`, as JSON Lines has it: from the library, and from a job. */
export async function printed(db, select) {
  const [[{ v: client }], [{ v: plain }]] = [
    await read(db, select),
    await read(db, select, {}, 'plain'),
  ];
  return [fieldAsJson(client, 'v'), fieldAsJson(plain, 'v')];
}

/** Copies a table to an empty twin, and gives the twin's name. */
export async function copied(db, table, form) {
  const twin = `${table}_${form}`;
  await execute(db, `create table ${twin} (like ${table})`);
  await run(readSqlAs(form, db, db.selectFrom(table).selectAll(), {}).pipe(toSql(db, twin)));
  return twin;
}

export const text = JSON.stringify;
