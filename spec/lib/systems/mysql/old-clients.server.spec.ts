import { sql } from 'kysely';
import { pull, run } from 'rx-sluice';
import { toSql } from 'rx-sluice/sql';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startDatabase } from '../../../support/databases.js';

let database;
beforeAll(async () => {
  database = await startDatabase('mariadb');
});
afterAll(() => database.stop());

/** As older versions do it: each `?` is a value, and backslashes escape whatever the mode. */
function queryFormat(text, values = []) {
  const left = [...values];
  const quoted = (value) =>
    typeof value === 'string' ? `'${value.replace(/['\\]/g, '\\$&')}'` : String(value);
  return text.replaceAll('?', () => (left.length > 0 ? quoted(left.shift()) : '?'));
}

test.each([
  ['paid?', 'TRADITIONAL', /takes the \? in 'paid\?' for a value.*npm install mysql2/],
  ['path', 'NO_BACKSLASH_ESCAPES', /changes text in the mode NO_BACKSLASH.*npm install mysql2/],
])('an old mysql2 is refused for the column %s in the mode %s', async (column, mode, says) => {
  const db = database.connect({ connectionLimit: 1, queryFormat });
  onTestFinished(() => db.destroy());
  await sql`create or replace table notes (${sql.id(column)} text)`.execute(db);
  await sql`set sql_mode = ${mode}`.execute(db);
  const rows = pull([[{ [column]: 'a\\b' }]]);
  await expect(run(rows.pipe(toSql(db, 'notes', { onError: 'skip' })))).rejects.toThrow(says);
  expect(await db.selectFrom('notes').selectAll().execute()).toEqual([]);
});
