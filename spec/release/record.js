// Wrote stored.json, with the release f364b75: node record.js CHECKOUT_OF_THAT_RELEASE
// The data of workflows is recorded in spec/lib/apps/workflow/engine/release.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const release = process.argv[2];
const entry = (name) => import(join(release, 'dist/lib/entries', `${name}.js`));
const { sql } = await import(join(release, 'node_modules/kysely/dist/esm/index.js'));
const { discard, pull, run, sequential, shard } = await entry('index');
const { deadLetterFile } = await entry('files');
const { checkpointTable, deadLetterTable, openSqlite, readSql, sqlState, toSql } =
  await entry('sql');

const db = openSqlite(':memory:');
const query = async (text) => (await sql.raw(text).execute(db)).rows;
await query('create table items (id integer primary key, v integer)');

const changes = [1, 2].map((id) => ({ op: 'create', row: { id, v: 1 } }));
const versioned = { upsertOn: ['id'], versionColumn: 'v' };
await run(
  pull([changes, [{ op: 'delete', row: { id: 1, v: 2 } }]]).pipe(
    toSql(db, 'items', { ...versioned, operation: ({ op }) => op, row: ({ row }) => row }),
  ),
);

const incremental = { column: 'id', checkpoint: checkpointTable(db, 'items') };
await run(readSql(db, db.selectFrom('items').selectAll(), { incremental }).pipe(discard()));

const keep = (key, { state }) => void (state.value = { key, at: new Date(0), sum: 2n });
await run(pull(['é', 1]).pipe(shard((key) => key, keep, { state: sqlState(db, 'kept') })));

const folder = mkdtempSync(join(tmpdir(), 'rx-sluice-'));
const refuse = () => Promise.reject(new RangeError('No.'));
for (const onError of [deadLetterFile(join(folder, 'a.jsonl')), deadLetterTable(db, 'letters')])
  await run(
    pull([{ id: 2n ** 60n, word: 'é' }]).pipe(sequential(refuse, { name: 'old', onError })),
  );
const letters = readFileSync(join(folder, 'a.jsonl'), 'utf8');
rmSync(folder, { recursive: true });

const schema = await query('select type, name, sql from sqlite_master where sql is not null');
const rows = {};
for (const { type, name } of schema) {
  if (type === 'table') rows[name] = await query(`select * from ${name}`);
}
console.log(JSON.stringify({ schema: schema.map((one) => one.sql), rows, letters }, null, 2));
await db.destroy();
