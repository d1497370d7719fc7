import { sql } from 'kysely';
import type { CommitProber, Dialect } from '../sql/dialect.js';

/** After a restart or a failover, another transaction may have the same id. */
const SERVER = sql`extract(epoch from pg_postmaster_start_time())::text`;

export const commitProbe: CommitProber = async (trx) => {
  const { rows } = await sql<{ id: string | null; server: string }>`
    select txid_current_if_assigned()::text as id, ${SERVER} as server`.execute(
    trx.withoutPlugins(),
  );
  const { id, server } = rows[0] ?? { id: null, server: '' };
  return {
    status: sql`select case when ${SERVER} = ${server} then txid_status(${id}::bigint) end as status`,
  };
};

export const deferredCheck: Dialect['deferredCheck'] = (trx) =>
  Promise.resolve(async () => {
    await sql`set constraints all immediate`.execute(trx.withoutPlugins());
    await sql`set constraints all deferred`.execute(trx.withoutPlugins());
  });
