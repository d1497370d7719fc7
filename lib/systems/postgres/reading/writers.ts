// Every transaction holds a lock from its `begin` on, before it has written or has an id, and
// `pg_locks` shows them to every user.
import type { CompiledQuery } from 'kysely';
import { noop } from 'rxjs';
import { describe } from '../../../base/options.js';
import { DatabaseError } from '../../sql/errors.js';
import { within, type OpenWriters, type Session } from '../../sql/portal.js';
import { isCounted } from '../../sql/position.js';
import { wireOf, type Field, type Listener } from '../client/pg-internals.js';

const READER = [0x72_78_73_6c, 1];

/** Marks the transaction of a cursor, which no incremental read need wait for. */
export const MARK_AS_READER = `select pg_try_advisory_xact_lock_shared(${READER.join()})`;

// A counter's value is taken by a write to one of the tables, or from a sequence that may be theirs.
const TAKES_A_COUNT = `l.mode = 'RowExclusiveLock' and (l.relation = any ($1::oid[]) or (
  exists (select from pg_class c where c.oid = l.relation and c.relkind = 'S')
  and not exists (select from pg_depend d where d.classid = 'pg_class'::regclass
    and d.objid = l.relation and d.deptype in ('a', 'i') and d.refobjid <> all ($1::oid[]))))`;

// A session with no user is the server's own, such as a vacuum. A prepared transaction has no session.
const openTransactions = (test: string): string => `with locks as (select * from pg_locks),
    here as (select oid from pg_database where datname = current_database())
  select distinct coalesce(l.pid::text, 'prepared') || ' ' || l.virtualtransaction as writer
  from locks l left join pg_stat_activity a on a.pid = l.pid
  where l.pid is distinct from pg_backend_pid() and ${test}
    and case when a.pid is null then l.database = (table here) or l.pid is not null
      else a.datid = (table here) and a.usesysid is not null end
    and l.virtualtransaction not in (select virtualtransaction from locks
      where locktype = 'advisory' and (classid, objid, objsubid) = (${READER.join()}, 2))`;

const isPrepared = (writer: string): boolean => writer.startsWith('prepared');

export async function writersFor(
  session: Session,
  probe: CompiledQuery,
  isTransaction: boolean,
): Promise<OpenWriters | string> {
  const behind = () => tablesOf(session, probe);
  const tables = isTransaction ? undefined : await within(session, 'begin', behind);
  await refuseCachedSequence(session, probe, async () => tables ?? behind());
  const [about] = await session.send<{ kind: string }>(`select case
    when pg_is_in_recovery() then 'replica' else current_setting('transaction_isolation') end as kind`);
  if (about?.kind === 'replica') return 'a replica does not show the open transactions';
  if (isTransaction && !about?.kind.includes('committed')) {
    return 'a transaction with a snapshot of its own never sees them';
  }
  return {
    unseenMs: 100,
    async atWork({ send }, { ceiling, before }) {
      const rows = await (tables && isCounted(ceiling)
        ? send<{ writer: string }>(openTransactions(TAKES_A_COUNT), [tables])
        : send<{ writer: string }>(openTransactions('true')));
      // One that is being prepared takes a new name.
      const mayPrepare = before?.some((writer) => !isPrepared(writer));
      return rows
        .map(({ writer }) => writer)
        .filter(
          (writer) => !before || before.includes(writer) || (mayPrepare && isPrepared(writer)),
        );
    },
    describe: ([first = '']) =>
      isPrepared(first)
        ? 'a prepared transaction'
        : `the open transaction of the server process ${parseInt(first)}`,
  };
}

/** Without a column's number, it looks at every column of the tables. */
const CACHED_SEQUENCE = `select seqrelid::regclass::text as name from pg_sequence
  where seqcache > 1 and seqrelid in (
    select objid from pg_depend where classid = 'pg_class'::regclass and refclassid = classid
      and refobjid = any ($1::oid[]) and refobjsubid = coalesce($2, refobjsubid)
    union all
    select refobjid from pg_attrdef join pg_depend on objid = pg_attrdef.oid
    where classid = 'pg_attrdef'::regclass and refclassid = 'pg_class'::regclass
      and adrelid = any ($1::oid[]) and adnum = coalesce($2, adnum))`;

/** bigint, smallint, integer and numeric. */
const NUMBERS = [20, 21, 23, 1700];

/** A session keeps the values that it has cached for any time, and nothing shows them. */
async function refuseCachedSequence(
  { connection, send }: Session,
  probe: CompiledQuery,
  tablesBehind: () => Promise<string | undefined>,
) {
  let origin: Field | undefined;
  const listener: Listener = { onFields: ({ fields }) => void ([origin] = fields), onRow: noop };
  const wire = await wireOf(connection);
  await wire?.listening(listener, () => send(`${probe.sql} limit 0`, probe.parameters));
  if (!origin) return;
  const { tableID = 0, columnID, dataTypeID } = origin;
  const table = await send("select from pg_class where oid = $1 and relkind in ('r', 'p')", [
    tableID,
  ]);
  // A view or an expression hides where a number comes from.
  const isHidden = table.length === 0;
  if (isHidden && !NUMBERS.includes(dataTypeID)) return;
  const place = isHidden ? [await tablesBehind(), null] : [`{${tableID}}`, columnID];
  const [cached] = await send<{ name: string }>(CACHED_SEQUENCE, place);
  if (!cached) return;
  throw new DatabaseError(
    `The rising column ${describe(origin.name)} ${isHidden ? 'may take' : 'takes'} its values from a sequence with a cache, so ` +
      `later rows can have lower ones, and would be skipped. Run: alter sequence ${cached.name} cache 1`,
  );
}

/** The tables behind a query, through its views, are those that planning it locks in a transaction. */
async function tablesOf({ send }: Session, probe: CompiledQuery): Promise<string | undefined> {
  await send(`explain ${probe.sql}`, probe.parameters);
  const [row] = await send<{ tables: string }>(`select array_agg(relation)::text as tables
    from pg_locks where pid = pg_backend_pid() and locktype = 'relation'`);
  return row?.tables;
}
