import { once } from 'node:events';
import { copyFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { batch, OptionError, pull, run, sequential } from 'rx-sluice';
import { openSqlite, toSql } from 'rx-sluice/sql';
import { map, take } from 'rxjs';
import { describe, expect, test } from 'vitest';
import { idsIn, ITEMS, items, load, open, query, tempDatabase } from '../../../support/sqlite.js';
import { tempDir, tempFile } from '../../../support/temp-dir.js';

const streamOf = (db, table = 'items') => db.selectFrom(table).select('id').stream();

async function filled(path, options = {}) {
  const db = await open(path, [ITEMS], options);
  await load(db, [items(1000)]);
  return db;
}

test('what cannot be opened is refused at once, with the cause', () => {
  const dir = tempDir();
  expect(() => openSqlite(join(dir, 'no', 'a.db'))).toThrow(`no folder ${join(dir, 'no')}`);
  expect(() => openSqlite(dir)).toThrow('it is a folder');
  expect(() => openSqlite(tempFile('a.csv', 'id,name\n'.repeat(99)))).toThrow('not a database');
  expect(() => openSqlite('')).toThrow(OptionError);
  expect(() => openSqlite(':memory:', { busyTimeoutMs: -1 })).toThrow(OptionError);
});

describe.each([
  ['a file', tempDatabase],
  ['memory', () => ':memory:'],
])('in %s', (_, place) => {
  test('a pipeline reads, looks up and writes one table, and sees no row of its own', async () => {
    const db = await filled(place());
    const lookUp = async ({ id }) => (await query(db, 'select id from items where id = ?', id))[0];
    await run(
      pull(streamOf(db)).pipe(
        sequential(lookUp),
        map(({ id }) => ({ id: id + 1000 })),
        batch({ size: 50 }),
        toSql(db, 'items'),
      ),
    );
    expect(await idsIn(db)).toEqual(items(2000).map(({ id }) => id));
  });

  test('a temporary table is streamed while another is written', async () => {
    const db = await filled(place());
    await query(db, 'create temp table staged as select id + 1000 as id from items');
    await run(pull(streamOf(db, 'staged')).pipe(batch({ size: 50 }), toSql(db, 'items')));
    expect(await idsIn(db)).toHaveLength(2000);
  });

  test('a query waits for a transaction, and is not rolled back with it', async () => {
    const db = await open(place());
    const trx = await db.startTransaction().execute();
    await query(trx, 'insert into items (id) values (1)');
    const outside = query(db, 'insert into items (id) values (2)');
    await trx.rollback().execute();
    await outside;
    expect(await idsIn(db)).toEqual([2]);
  });

  test('a transaction that waits for a query outside it fails, and does not hang', async () => {
    const db = await open(place(), [ITEMS], { busyTimeoutMs: 10 });
    const stuck = db.transaction().execute(() => load(db, [items(1)]));
    await expect(stuck).rejects.toThrow('query through the transaction');
    expect(await idsIn(db)).toEqual([]);
  });

  test('a savepoint undoes only what follows it', async () => {
    const db = await open(place());
    const trx = await db.startTransaction().execute();
    await query(trx, 'insert into items (id) values (1)');
    const saved = await trx.savepoint('a "b"').execute();
    await query(saved, 'insert into items (id) values (2)');
    await saved.rollbackToSavepoint('a "b"').execute();
    await saved.releaseSavepoint('a "b"').execute();
    await trx.commit().execute();
    expect(await idsIn(db)).toEqual([1]);
  });

  test('select * follows a change of the schema', async () => {
    const db = await open(place(), ['create table items as select 1 as a']);
    expect(await query(db, 'select * from items')).toEqual([{ a: 1 }]);
    await query(db, 'alter table items add column b default 2');
    expect(await query(db, 'select * from items')).toEqual([{ a: 1, b: 2 }]);
  });
});

test('a stream of a file is read on demand', async () => {
  const db = await open(tempDatabase());
  const endless = db.withRecursive('up(id)', (cte) =>
    cte
      .selectNoFrom((eb) => eb.lit(1).as('id'))
      .unionAll(cte.selectFrom('up').select((eb) => eb('id', '+', 1).as('id'))),
  );
  const { stages } = await run(pull(streamOf(endless, 'up')).pipe(take(300)));
  expect(stages[0].emitted).toBe(300);
});

test('an early exit closes the cursor', async () => {
  const db = await filled(tempDatabase());
  const isBlocked = async () => (await query(db, 'pragma wal_checkpoint(truncate)'))[0].busy === 1;
  const stream = streamOf(db);
  await stream.next();
  expect(await isBlocked()).toBe(true);
  await run(pull(stream).pipe(take(1)));
  expect(await isBlocked()).toBe(false);
});

test('streams in turn share file handles, and each sees the latest rows', async () => {
  const db = await open(tempDatabase());
  const handlesBefore = readdirSync('/dev/fd').length;
  for (const row of items(100)) {
    await load(db, [[row]]);
    const { stages } = await run(pull(streamOf(db)));
    expect(stages[0].emitted).toBe(row.id + 1);
  }
  expect(readdirSync('/dev/fd').length - handlesBefore).toBeLessThan(10);
});

test('two instances on one file take turns', async () => {
  const path = tempDatabase();
  const [one, other] = [await open(path), await open(path, [])];
  const batches = (offset) => items(20).map(({ id }) => [{ id: id + offset }]);
  await Promise.all([load(one, batches(0)), load(other, batches(20))]);
  expect(await idsIn(one)).toHaveLength(40);
});

test('opening waits for a writer of a file that has no write-ahead log yet', async () => {
  const path = tempDatabase();
  // Opening blocks this thread, so the other can only go by the clock.
  const write = `
    const { parentPort, workerData } = require('node:worker_threads');
    const database = new (require('libsql'))(workerData, { timeout: 30000 });
    database.exec('begin immediate; create table items (id)');
    parentPort.postMessage('writing');
    setTimeout(() => database.exec('commit'), 300);`;
  await once(new Worker(write, { eval: true, workerData: path }), 'message');
  expect(await idsIn(await open(path, [], { busyTimeoutMs: 30_000 }))).toEqual([]);
});

describe('destroy()', () => {
  test('leaves every row in the file itself', async () => {
    const [path, copy] = [tempDatabase(), tempDatabase()];
    await (await filled(path)).destroy();
    copyFileSync(path, copy);
    expect(await idsIn(await open(copy, []))).toHaveLength(1000);
  });

  test('fails an open stream, which would otherwise look complete', async () => {
    const db = await filled(tempDatabase());
    const stream = streamOf(db);
    await stream.next();
    await db.destroy();
    await expect(run(pull(stream))).rejects.toThrow('The database is closed.');
  });

  test('rolls back a transaction that hangs, and frees the file', async () => {
    const path = tempDatabase();
    const db = await open(path, [ITEMS], { busyTimeoutMs: 10 });
    const trx = await db.startTransaction().execute();
    await query(trx, 'insert into items (id) values (1)');
    await db.destroy();
    await expect(trx.commit().execute()).rejects.toThrow('The transaction is over');
    const reopened = await open(path, ['insert into items (id) values (2)']);
    expect(await idsIn(reopened)).toEqual([2]);
  });
});
