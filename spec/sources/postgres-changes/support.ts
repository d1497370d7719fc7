import pg from 'pg';
import { run, sink } from 'rx-sluice';
import { readPostgresChanges } from 'rx-sluice/postgres';
import { toSql } from 'rx-sluice/sql';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { silentLog } from '../../../lib/base/log.js';
import { connectPostgres } from '../../support/databases.js';
import { started } from '../../support/exact.js';
import { startPostgres } from '../../support/servers/index.js';

/** Text that is stored out of line, since it does not compress. */
export const LARGE = `(select string_agg(md5(random()::text), '') from generate_series(1, 200))`;

export const copyTo = (db, table, upsertOn = ['id']) =>
  toSql(db, table, { upsertOn, operation: (c) => c.op, row: (c) => c.row });

export const brief = (changes) => changes.map(({ op, row }) => `${op} ${row.id}`);

export function following(source, options = {}) {
  const seen = [];
  return { seen, run: started(source.pipe(sink((batch) => void seen.push(...batch))), options) };
}

/** One server for a file's tests, each of which has tables and a slot of its own. */
export function usePostgres(settings = {}) {
  let count = 0;
  let pool;
  const rig = {
    server: undefined,
    config: undefined,
    db: undefined,
    /** Gives the rows of the last statement. */
    query: async (text) => [await pool.query(text)].flat().at(-1).rows,

    async connected() {
      const client = new pg.Client(rig.config);
      await client.connect();
      onTestFinished(() => client.end());
      return client;
    },

    /** Makes a table, and one like it for a copy. In `sql`, `$t` stands for its name. */
    async table(columns = 'id int primary key, n int', first = '') {
      const name = `t${++count}`;
      const sql = (text) => rig.query(text.replaceAll('$t', name));
      await sql(
        `create table $t (${columns}); create table $t_copy (like $t including all); ${first}`,
      );
      const options = { slot: name, tables: [name] };
      const source = (more = {}, config = rig.config) =>
        readPostgresChanges(config, { ...options, flushMs: 5, ...more });
      return {
        ...{ name, sql, source, options, copy: `${name}_copy` },
        /** What has not been read yet. */
        async read(more = {}, config = rig.config) {
          const changes = [];
          const keep = sink((batch) => void changes.push(...batch));
          await run(source({ follow: false, ...more }, config).pipe(keep), { log: silentLog });
          return changes;
        },
        sync: (more = {}, runOptions = {}) =>
          run(source({ follow: false, ...more }).pipe(copyTo(rig.db, `${name}_copy`)), {
            log: silentLog,
            ...runOptions,
          }),
        /** The start of each row that only one of the two has. */
        differences: () =>
          sql(`select left(a::text, 40) as source, left(b::text, 40) as copy
            from $t a full join $t_copy b on a::text = b::text
            where a::text is null or b::text is null limit 10`),
        slot: async () =>
          (await sql(`select * from pg_replication_slots where slot_name = '$t'`))[0],
        made: () =>
          sql(`select slot_name as name from pg_replication_slots where slot_name = '$t'
            union all select pubname from pg_publication where pubname = '$t'`),
      };
    },
  };
  beforeAll(async () => {
    const logical = { wal_level: 'logical', max_replication_slots: 200, max_wal_senders: 20 };
    rig.server = await startPostgres({ settings: { ...logical, ...settings } });
    rig.config = rig.server.config;
    rig.db = connectPostgres(rig.config);
    pool = new pg.Pool(rig.config).on('error', () => undefined);
  });
  afterAll(async () => {
    await Promise.all([pool.end(), rig.db.destroy()]);
    await rig.server.stop();
  });
  return rig;
}
