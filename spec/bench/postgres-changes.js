import pg from 'pg';
import { run } from 'rx-sluice';
import { readPostgresChanges } from 'rx-sluice/postgres';

export async function query(config, text) {
  const client = new pg.Client(config);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

export async function startLogical() {
  const { startPostgres } = await import('../support/servers/index.js');
  return startPostgres({ settings: { wal_level: 'logical' } });
}

export const changesOf = (config, name) =>
  readPostgresChanges(config, { slot: name, tables: [name], follow: false });

/** Makes a table with a slot of its name, and then inserts rows of five columns. */
export async function logInserts(config, name, { rows, each = rows }) {
  const columns = 'id int primary key, customer text, total numeric, is_paid boolean, note text';
  await query(config, `create table ${name} (${columns})`);
  await run(changesOf(config, name));
  await query(config, `select pg_copy_logical_replication_slot('${name}', '${name}_start')`);
  await query(
    config,
    `create table ${name}_start as select obj_description(oid, 'pg_publication') as note
      from pg_publication where pubname = '${name}'`,
  );
  await query(
    config,
    `do $$ begin for low in 1..${rows} by ${each} loop
      insert into ${name} select id, 'customer ' || id % 1000, id % 10000 / 100.0::numeric(5, 2),
        id % 2 = 0, 'a line of text' from generate_series(low, low + ${each} - 1) as id;
      commit;
    end loop; end $$`,
  );
  return (await query(config, 'select pg_current_wal_flush_lsn() as end'))[0].end;
}

/** Puts the slot back before the inserts, and the publication's comment, which says what is finished. */
export const rewind = (config, name) =>
  query(
    config,
    `select pg_drop_replication_slot('${name}');
    select pg_copy_logical_replication_slot('${name}_start', '${name}');
    do $$ begin
      execute format('comment on publication ${name} is %L', (select note from ${name}_start));
    end $$`,
  );
