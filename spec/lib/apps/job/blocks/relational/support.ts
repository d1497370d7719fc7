import { join } from 'node:path';
import { sql } from 'kysely';
import { openSqlite } from 'rx-sluice/sql';
import { afterAll, afterEach, beforeAll, beforeEach } from 'vitest';
import { startDatabase } from '../../../../../support/databases.js';
import { prepareJob, runJob } from '../../../../../support/jobs.js';
import { tempDir } from '../../../../../support/temp-dir.js';

/** A database that jobs know as `db`. Each test has a table name of its own, which `$t` stands for. */
export function useDatabase(system) {
  let tests = 0;
  let started;
  const rig = {
    system,
    db: undefined,
    server: undefined,
    connection: undefined,
    table: '',
    sql: async (text) => (await sql.raw(text.replaceAll('$t', rig.table)).execute(rig.db)).rows,
    rows: async (columns, order = '1') =>
      (await rig.sql(`select ${columns} from $t order by ${order}`)).map(Object.values),
    tables: async () => (await rig.db.introspection.getTables()).map(({ name }) => name),
    use: (block, options = {}, step = {}) => ({
      uses: `relational.${block}`,
      with: { connection: 'db', table: rig.table, ...options },
      ...step,
    }),
    prepare: (job, more = {}) => prepareJob(job, { connections: { db: rig.connection }, ...more }),
    run: (job, more = {}) => runJob(job, { connections: { db: rig.connection }, ...more }),
    write: (options, input, batch_size = 1000) =>
      rig.run(
        { input: { uses: 'test.read', with: { batch_size } }, steps: [rig.use('write', options)] },
        { input },
      ),
    read: async (options) => (await rig.run({ input: rig.use('read', options) })).written,
  };
  beforeEach(() => void (rig.table = `t${++tests}`));
  if (system === 'sqlite') {
    beforeEach(() => {
      rig.connection = { type: system, database: join(tempDir(), 'test.db') };
      rig.db = openSqlite(rig.connection.database);
    });
    afterEach(() => rig.db.destroy());
    return rig;
  }
  beforeAll(async () => {
    started = await startDatabase(system);
    const type = system === 'postgres' ? 'postgresql' : 'mysql';
    const { db, server } = started;
    Object.assign(rig, { db, server, connection: { type, ...server.config } });
  });
  afterAll(() => started.stop());
  return rig;
}
