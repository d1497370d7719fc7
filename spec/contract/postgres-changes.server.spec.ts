import { readPostgresChanges } from 'rx-sluice/postgres';
import { sourceChecks } from 'rx-sluice/testing';
import pg from 'pg';
import { usePostgres } from '../sources/postgres-changes/support.js';
import { describeContract, SILENCE_MS } from './suite.js';

const rig = usePostgres();

// A slot is confirmed up to a commit, so each record has a transaction of its own.
const WRITE = `create procedure $t_write() language plpgsql as $$
  declare one $t;
  begin
    for one in select * from $t_copy order by id loop
      insert into $t values (one.*);
      insert into $t_places values (one.id, pg_current_wal_insert_lsn());
      commit;
    end loop;
  end $$; create unlogged table $t_places (id int, lsn pg_lsn)`;

async function open(records) {
  const t = await rig.table('id int primary key, key text, text text', WRITE);
  await t.read();
  // The checks would take a pool's connections for leaks.
  const client = new pg.Client(rig.config);
  await client.connect();
  const columns = ['id', 'key', 'text'].map((name) => records.map((record) => record[name]));
  await client.query(
    `insert into ${t.copy} select * from unnest($1::int[], $2::text[], $3::text[])`,
    columns,
  );
  await client.query(`call ${t.name}_write()`);
  const decode = ({ row }) => row;
  return {
    source: t.source({ decode, batchSize: 5 }),
    launch: async (via, timeoutMs) =>
      readPostgresChanges(
        { ...rig.config, ...(await via(rig.server)) },
        { ...t.options, decode, timeoutMs, flushMs: 50 },
      ),
    async acknowledged() {
      const { rows } = await client.query(`select id from ${t.name}_places, pg_replication_slots
        where slot_name = '${t.name}' and lsn < confirmed_flush_lsn`);
      return rows.map(({ id }) => id);
    },
    close: () => client.end(),
  };
}

describeContract(sourceChecks, {
  readPostgresChanges: {
    open,
    batchSize: 5,
    holds: 10,
    endless: true,
    acknowledges: true,
    commits: true,
    quietMs: 50,
    faults: { silenceMs: SILENCE_MS },
    badOptions: {
      slot: () => readPostgresChanges({}, { slot: 'No', tables: ['t'] }),
      tables: () => readPostgresChanges({}, { slot: 's', tables: [] }),
      config: () => readPostgresChanges(new pg.Pool(), { slot: 's', tables: ['t'] }),
    },
  },
});
