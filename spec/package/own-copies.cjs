// A CommonJS program that uses the package with the RxJS and Kysely that it requires itself.
/* eslint-disable @typescript-eslint/no-require-imports */
const { CamelCasePlugin, Kysely, SqliteDialect, sql } = require('kysely');
const Database = require('libsql');
const { batch, parallel, pull, run, sink } = require('rx-sluice');
const { readSql, toSql } = require('rx-sluice/sql');
const { filter, map, Observable } = require('rxjs');

async function throughStockOperators() {
  const ids = Array.from({ length: 5000 }, (_, id) => id);
  const written = new Set();
  let [held, mostHeld, acked, ackedEarly] = [0, 0, 0, 0];
  const ack = (id) => {
    [held, acked] = [held - 1, acked + 1];
    if (id % 10 !== 0 && !written.has(id)) ackedEarly++;
  };
  const pipeline = pull(ids, { ack }).pipe(
    map((id) => {
      mostHeld = Math.max(mostHeld, ++held);
      return id;
    }),
    filter((id) => id % 10 !== 0),
    parallel(async (id) => id, { concurrency: 4 }),
    map((id) => ({ id })),
    batch({ size: 20 }),
    sink(async (records) => {
      await new Promise(setImmediate);
      for (const { id } of records) written.add(id);
    }),
  );
  await run(pipeline);
  return { isOwnObservable: pipeline instanceof Observable, mostHeld, acked, ackedEarly };
}

async function throughKysely() {
  const dialect = new SqliteDialect({ database: new Database(':memory:') });
  const db = new Kysely({ dialect, plugins: [new CamelCasePlugin()] });
  await sql`create table gates (gate_id integer primary key, river_name text)`.execute(db);
  const gates = [1, 2, 1].map((gateId, at) => ({ gateId, riverName: `river ${at}` }));
  // With `operation`, a plugin is refused unless it is known to be one of Kysely's own.
  const write = toSql(db, 'gates', { upsertOn: ['gateId'], operation: () => 'update' });
  await run(pull([gates]).pipe(write));

  const rows = [];
  const keep = sink((some) => void rows.push(...some));
  await run(readSql(db, db.selectFrom('gates').selectAll().orderBy('gateId')).pipe(keep));
  await run(readSql(db, sql`select count(*) as gate_count from gates`).pipe(keep));
  await db.destroy();
  return rows;
}

({ throughStockOperators, throughKysely })[process.argv[2]]().then((result) => {
  console.log(JSON.stringify(result));
});
