import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { run, sink, start } from 'rx-sluice';
import { checkpointTable, readSql } from 'rx-sluice/sql';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { SERVER_SYSTEMS, startDatabase } from '../../support/databases.js';
import { testBounds } from './bounds-cases.js';
import { testCommits } from './commit-cases.js';
import { testIncremental } from './incremental-cases.js';
import { testLateCommits } from './late-commit-cases.js';
import { testOneConnection, testReading } from './reading-cases.js';
import { execute, idsOf, numbered, owned, rowsOf, tableOf, upTo } from './support.js';

const times = ['1', '2', '3'].map((digit) => `'2026-03-29 01:30:00.00000${digit}'`);
const common = {
  bigint: ['-1', '9007199254740992', '9007199254740993', '9007199254740994'],
  'decimal(40, 20)': ['1.00000000000000000001', '1.00000000000000000002'],
  'double precision': ['0.3e0', '0.30000000000000004e0', '1e300'],
  'varchar(20)': ["''", "'007'", "'10'", "'9'", "'a'':?$1'", "'z🌊'"],
  date: ["'2026-01-01'", "'2026-01-02'"],
};
const uuid = ['1', '2'].map((digit) => `'0190a000-0000-7000-8000-00000000000${digit}'`);
const mysql = {
  ...common,
  'datetime(6)': times,
  'timestamp(6)': times,
  'varbinary(4)': ["x'00'", "x'31'", "x'ff'"],
};
const KINDS = {
  postgres: {
    ...common,
    uuid,
    timestamp: times,
    timestamptz: times,
    bytea: ["'\\x00'", "'\\xff'"],
  },
  mysql,
  mariadb: { ...mysql, uuid },
};
const ONE_CONNECTION = { postgres: { max: 1 }, mysql: { connectionLimit: 1 } };

describe.each(SERVER_SYSTEMS)('%s', (system) => {
  let database;
  beforeAll(async () => void (database = await startDatabase(system)));
  afterAll(() => database.stop());
  const single = () => owned(database.connect(ONE_CONNECTION[database.dialect]));

  testReading(single);
  testOneConnection(single);
  testCommits(() => database.db);
  testIncremental(() => database.db, KINDS[system], 15);

  testLateCommits(() => database, system);
  testBounds(() => database, system);

  test('following rides out a restart of the server', async () => {
    const { db, server } = database;
    const { table, query } = await numbered(db, 3);
    const seen = [];
    const incremental = { column: 'id', checkpoint: table, follow: true, pollMs: 5 };
    const source = readSql(owned(database.connect()), query, { flushMs: 5, incremental });
    const handle = start(source.pipe(sink((rows) => seen.push(...idsOf(rows)))));
    await vi.waitUntil(() => seen.length === 3, 200_000);
    await server.restart();
    await single().insertInto(table).values({ id: 4 }).execute();
    await Promise.race([handle.done, vi.waitUntil(() => seen.length === 4, 200_000)]);
    await handle.drain();
    expect(seen).toEqual(upTo(4));
    expect(await checkpointTable(db, table).load()).toContain('"value":"4"');
  });

  if (system !== 'postgres') {
    test('a checkpoint table with a column of text is read and written as it is', async () => {
      const { db } = database;
      const columns = 'name varbinary(255) primary key, checkpoint text character set utf8mb4';
      const checkpoint = '{"version":1,"column":"id","type":"number","value":"2","ties":1}';
      const table = await tableOf(db, columns, [{ name: 'é', checkpoint }]);
      const store = checkpointTable(db, 'é', { table });
      const { query } = await numbered(db, 4);
      const source = readSql(db, query, { incremental: { column: 'id', checkpoint: store } });
      expect(idsOf(await rowsOf(source))).toEqual([3, 4]);
      expect(await execute(db, `select checkpoint from ${table}`)).toEqual([
        { checkpoint: checkpoint.replace('"2"', '"4"') },
      ]);
    });

    test('text that ties only under the collation is one value', async () => {
      const rows = ['a', 'A', 'á', 'B', 'b'].map((at, id) => ({ id, at }));
      const { db } = database;
      const table = await tableOf(db, 'id int, at varchar(9) collate utf8mb4_unicode_ci', rows);
      const options = { fetchSize: 1, incremental: { column: 'at' } };
      const read = await rowsOf(readSql(db, db.selectFrom(table).selectAll(), options));
      expect(idsOf(read).sort()).toEqual(upTo(5, 0));
    });

    test.each([0.1, 0.7])('a float such as %f is refused as the rising column', async (at) => {
      const { db } = database;
      const table = await tableOf(db, 'at float', [{ at }]);
      const options = { incremental: { column: 'at' } };
      const source = readSql(db, db.selectFrom(table).selectAll(), options);
      await expect(run(source)).rejects.toThrow(/rising column 'at'.*float/);
    });
    return;
  }

  test("the manual's follower resumes after SIGKILL, and leaves no row out", async () => {
    const { db, server } = database;
    await execute(
      db,
      `create table orders (id integer primary key, changed_at timestamptz not null);
      create index on orders (changed_at);
      insert into orders select id, now() + id / 7 * interval '1 microsecond'
        from generate_series(1, 60000) id;
      create table shipped (id integer primary key, changed_at timestamptz)`,
    );
    const DATABASE_URL = `postgres://test@${server.host}:${server.port}/postgres`;
    function follow() {
      const args = ['--import', 'tsx', 'docs/examples/read-sql/follow.ts'];
      const env = { ...process.env, DATABASE_URL };
      const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'ignore', 'inherit'] });
      onTestFinished(() => void child.kill('SIGKILL'));
      return child;
    }
    const shipped = async () =>
      Number((await execute(db, 'select count(*) from shipped'))[0].count);
    const store = checkpointTable(db, 'ship-orders');
    const patience = { timeout: 200_000, interval: 10 };

    const first = follow();
    await vi.waitUntil(() => store.load(), patience);
    first.kill('SIGKILL');
    await once(first, 'exit');
    // A row behind the checkpoint shows whether the second process resumes, or starts over.
    await execute(db, 'delete from shipped where id = 1');
    const second = follow();
    await vi.waitUntil(async () => (await shipped()) === 59_999, { ...patience, interval: 100 });
    second.kill('SIGTERM');
    expect(await once(second, 'exit')).toEqual([0, null]);
    expect(await execute(db, 'select min(id), max(id), count(*) from shipped')).toEqual([
      { min: 2, max: 60_000, count: '59999' },
    ]);
  });
});
