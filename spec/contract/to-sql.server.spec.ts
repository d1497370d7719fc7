import { toSql } from 'rx-sluice/sql';
import { sinkChecks } from 'rx-sluice/testing';
import { afterAll, beforeAll, describe } from 'vitest';
import { longText, startDatabase } from '../support/databases.js';
import { query } from '../support/sqlite.js';
import { describeContract, SILENCE_MS } from './suite.js';

describe.each(['postgres', 'mariadb'])('on %s', (system) => {
  let database;
  let tables = 0;
  beforeAll(async () => void (database = await startDatabase(system)));
  afterAll(() => database?.stop());

  const open = async () => {
    const [db, table] = [database.connect(), `records_${tables++}`];
    await query(
      db,
      `create table ${table} (place serial primary key, id integer, name text, text ${longText(system)})`,
    );
    const row = ({ id, key, text = null }) => ({ id, name: key, text });
    const others = [];
    return {
      sink: toSql(db, table, { row }),
      async launch(via, timeoutMs) {
        others.push(database.connect(await via(database.server)));
        return toSql(others.at(-1), table, { row, timeoutMs });
      },
      stored: () =>
        db.selectFrom(table).select(['id', 'name as key', 'text']).orderBy('place').execute(),
      close: () => Promise.all([db, ...others].map((one) => one.destroy())),
    };
  };

  describeContract(sinkChecks, {
    toSql: { open, batchSize: 3, holds: 51, faults: { silenceMs: SILENCE_MS, wholeWrites: true } },
  });
});
