import { join } from 'node:path';
import { checkpointTable, openSqlite, readSql } from 'rx-sluice/sql';
import { sourceChecks } from 'rx-sluice/testing';
import { afterAll, beforeAll, describe } from 'vitest';
import { idsOf, tableOf } from '../sources/sql/support.js';
import { longText, startDatabase } from '../support/databases.js';
import { tempDir } from '../support/temp-dir.js';
import { describeContract, SILENCE_MS } from './suite.js';

const sizes = { fetchSize: 12, batchSize: 5 };

describe.each(['sqlite', 'postgres', 'mariadb'])('readSql on %s', (system) => {
  let database;
  beforeAll(async () => void (database = await startDatabase(system)));
  afterAll(() => database.stop());

  async function open(records, incremental) {
    const db = database.connect?.() ?? openSqlite(join(tempDir(), 'test.db'));
    const rows = records.map(({ id, key, text = null }) => ({ id, k: key, text }));
    const table = await tableOf(db, `id integer primary key, k text, text ${longText(system)}`);
    // MariaDB takes 16 MB in a statement.
    for (const step = records[0].text ? 10 : 1000; rows.length > 0;) {
      await db.insertInto(table).values(rows.splice(0, step)).execute();
    }
    const others = [];
    let fetched = 0;
    const counted = db.withPlugin({
      transformQuery: ({ node }) => node,
      transformResult: async ({ result }) => ((fetched += result.rows.length), result),
    });
    const query = db.selectFrom(table).select(['id', 'k as key', 'text']).orderBy('id');
    const checkpoint = checkpointTable(db, table);
    const options = incremental && { flushMs: 10, incremental: { ...incremental, checkpoint } };
    return {
      source: readSql(counted, query, { ...sizes, ...options }),
      async launch(via, timeoutMs) {
        if (database.connect) others.push(database.connect(await via(database.server)));
        return readSql(others.at(-1) ?? counted, query, {
          timeoutMs,
          ...(incremental && { flushMs: 50, incremental: { ...incremental, checkpoint: table } }),
        });
      },
      fetched: () => fetched,
      async acknowledged() {
        const { value = -1 } = JSON.parse((await checkpoint.load()) ?? '{}');
        return idsOf(records).filter((id) => id <= Number(value));
      },
      close: () => Promise.all([db, ...others].map((one) => one.destroy())),
    };
  }

  const faults = system === 'sqlite' ? {} : { silenceMs: SILENCE_MS };
  const subject = {
    faults,
    batchSize: 5,
    holds: 2 * sizes.fetchSize + sizes.batchSize,
    quietMs: 30,
  };
  describeContract(sourceChecks, {
    once: { ...subject, open },
    following: {
      ...subject,
      open: (records) => open(records, { column: 'id', follow: true }),
      endless: true,
      acknowledges: true,
    },
  });
});
