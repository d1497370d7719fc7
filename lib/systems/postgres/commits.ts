import { sql } from 'kysely';
import type { AnyKysely, CommitProbe, CommitProber, Dialect, Sql } from '../sql/dialect.js';

/** What tells a transaction from all others. */
interface Identity {
  readonly id: string;
  readonly server: string;
  readonly began: string;
}

const SERVER = sql`extract(epoch from pg_postmaster_start_time())::text`;
const IDENTITY = sql`txid_current()::text as id, ${SERVER} as server,
  extract(epoch from now())::text as began`;

const identities = new WeakMap<AnyKysely, Identity>();

/** Selects one row, and learns on the way what `commitProbe` would need a round trip for. */
export async function selectWithIdentity<Row>(
  trx: AnyKysely,
  select: (identity: Sql) => Sql,
): Promise<Row | undefined> {
  const { rows } = await select(IDENTITY).execute(trx.withoutPlugins());
  identities.set(trx, rows[0] as Identity);
  return rows[0] as Row | undefined;
}

export const commitProbe: CommitProber = async (trx) => {
  if (!identities.has(trx)) await selectWithIdentity(trx, (identity) => sql`select ${identity}`);
  return { status: statusOf(identities.get(trx) as Identity) };
};

/**
 * After a crash or a failover, an id that never reached the disk is given out again, so a commit
 * under it may be another's. When only one of its processes crashes, the server keeps its start
 * time, but resets its statistics. An id with no age has not been given out yet.
 */
const statusOf = ({ id, server, began }: Identity): CommitProbe['status'] => sql`
  select case
    when ${SERVER} = ${server}
      and extract(epoch from pg_stat_get_bgwriter_stat_reset_time()) < ${began}::numeric
      then txid_status(${id}::bigint)
    when pg_is_in_recovery() then 'in progress'
    when age((${id}::bigint % 4294967296)::text::xid) <= 0 then 'aborted'
    else nullif(txid_status(${id}::bigint), 'committed')
  end as status`;

export const deferredCheck: Dialect['deferredCheck'] = (trx) =>
  Promise.resolve(async () => {
    await sql`set constraints all immediate`.execute(trx.withoutPlugins());
    await sql`set constraints all deferred`.execute(trx.withoutPlugins());
  });
