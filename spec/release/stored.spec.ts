// What the release f364b75 stored, as record.js had it write.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { pull, run, sequential, shard, sink } from 'rx-sluice';
import { deadLetterFile, readDeadLetters } from 'rx-sluice/files';
import {
  checkpointTable,
  deadLetterTable,
  openSqlite,
  readSql,
  sqlState,
  toSql,
} from 'rx-sluice/sql';
import { expect, it, onTestFinished } from 'vitest';
import { all, send } from '../support/files.js';
import { tempDir } from '../support/temp-dir.js';

const stored = JSON.parse(readFileSync(new URL('stored.json', import.meta.url), 'utf8'));

async function database() {
  const db = openSqlite(':memory:');
  onTestFinished(() => db.destroy());
  for (const statement of stored.schema) await sql.raw(statement).execute(db);
  for (const [table, rows] of Object.entries(stored.rows))
    await db.insertInto(table).values(rows).execute();
  return db;
}

const refuse = () => Promise.reject(new Error('No.'));
const addLetter = (onError) => run(pull([1]).pipe(sequential(refuse, { name: 'new', onError })));

it('its dead letters are read, and added to', async () => {
  const path = join(tempDir(), 'a.jsonl');
  writeFileSync(path, stored.letters);
  await addLetter(deadLetterFile(path));
  expect(await all(readDeadLetters(path, { settleMs: 0 }))).toMatchObject([
    { stage: 'old', errorName: 'RangeError', value: { id: 2n ** 60n, word: 'é' } },
    { stage: 'new', value: 1 },
  ]);
  const db = await database();
  await addLetter(deadLetterTable(db, 'letters'));
  const letters = await db.selectFrom('letters').selectAll().execute();
  expect(letters).toMatchObject([...stored.rows.letters, { stage: 'new', value: '1' }]);
});

it('its checkpoint holds', async () => {
  const db = await database();
  await db.insertInto('items').values({ id: 3, v: 1 }).execute();
  const incremental = { column: 'id', checkpoint: checkpointTable(db, 'items') };
  const rows = [];
  const keep = sink((batch) => void rows.push(...batch));
  await run(readSql(db, db.selectFrom('items').select('id'), { incremental }).pipe(keep));
  expect(rows).toEqual([{ id: 3 }]);
});

it('its tombstone keeps out an older change, and not a newer one', async () => {
  const db = await database();
  const versionsAfter = async (v) => {
    const options = { upsertOn: ['id'], versionColumn: 'v', operation: () => 'create' };
    await send([[{ id: 1, v }]], toSql(db, 'items', options));
    return db.selectFrom('items').select('v').where('id', '=', 1).execute();
  };
  expect([await versionsAfter(1), await versionsAfter(3)]).toEqual([[], [{ v: 3 }]]);
});

it("its keys' state is found", async () => {
  const found = new Map();
  const look = (key, { state }) => void found.set(key, state.value);
  const state = sqlState(await database(), 'kept');
  await run(pull(['é', 1]).pipe(shard((key) => key, look, { state })));
  expect(found).toEqual(new Map(['é', 1].map((key) => [key, { key, at: new Date(0), sum: 2n }])));
});
