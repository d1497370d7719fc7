import { join } from 'node:path';
import { sql } from 'kysely';
import { iterate, run, sink } from 'rx-sluice';
import { openSqlite } from 'rx-sluice/sql';
import { onTestFinished } from 'vitest';
import { connectorSink } from '../../../lib/io/connector/sink.js';
import { tempDir } from '../../support/temp-dir.js';

export const upTo = (count, first = 1) => Array.from({ length: count }, (_, at) => first + at);

export const idsOf = (rows) => rows.map(({ id }) => id);

/** Destroys `db` when the test ends, which hangs if a connection was never given back. */
export function owned(db) {
  onTestFinished(() => db.destroy());
  return db;
}

export const sqliteFile = () => owned(openSqlite(join(tempDir(), 'test.db')));

export const execute = async (db, text) => (await sql.raw(text).execute(db)).rows;

let tables = 0;

/** Makes a table of a new name, and gives that name. */
export async function tableOf(db, columns, rows = []) {
  const table = `t${++tables}`;
  await execute(db, `create table ${table} (${columns})`);
  if (rows.length > 0) await db.insertInto(table).values(rows).execute();
  return table;
}

/** A select of a new table with the ids 1 to `count`. */
export async function numbered(db, count) {
  const rows = upTo(count).map((id) => ({ id }));
  const table = await tableOf(db, 'id integer primary key', rows);
  return { table, query: db.selectFrom(table).select('id').orderBy('id') };
}

export async function batchesOf(source) {
  const batches = [];
  await run(source.pipe(sink((rows) => batches.push(rows))));
  return batches;
}

export const rowsOf = async (source) => (await batchesOf(source)).flat();

/** Reads `source` to its end, and awaits `action` after the first batch. Gives the number of rows. */
export async function countAround(source, action) {
  let count = 0;
  for await (const rows of iterate(source)) {
    if (count === 0) await action();
    count += rows.length;
  }
  return count;
}

export function memoryStore(saved) {
  const store = { saved, load: () => store.saved, save: (text) => (store.saved = text) };
  return store;
}

/** The types that a sink is told for these fields. */
export async function declaredBy(source, fields) {
  let types;
  const open = ({ declared }) => ({ write: () => void (types = fields.map(declared)) });
  await run(source.pipe(connectorSink('types', {}, open)));
  return types;
}
