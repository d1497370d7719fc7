// MySQL cannot say what became of a transaction, so each one leaves a token in a table of ours.
import { sql } from 'kysely';
import { wallTime } from '../../base/clock.js';
import { randomText } from '../../strategies/stores/format.js';
import type { CommitProber, Target } from '../sql/dialect.js';
import { poolOf, withConnection } from '../sql/kysely-internals.js';
import { plainTarget } from '../sql/target.js';
import { transact } from '../sql/transact.js';
import { ownTableOpener } from '../sql/writing/own-table.js';
import { errors } from './errors.js';

const TABLE = 'rx_sluice_commits';
const FORMAT = 1;
const KEPT_MS = 7 * 24 * 3_600_000;

/** A row for each connection. One that has lost a reply is never used again, so its token stays. */
const writers = new WeakMap<object, string>();
/** For each pool, the schemas that are ready. */
const opened = new WeakMap<object, Set<string | null>>();

export async function commitProber(target: Target, signal: AbortSignal): Promise<CommitProber> {
  const tokens = plainTarget(target, target.table, () => TABLE);
  const { id, schema } = tokens.names;
  const schemas = opened.get(poolOf(target.db)) ?? new Set();
  if (!schemas.has(schema)) await open(tokens, signal).catch(unlessTransient);
  signal.throwIfAborted();
  opened.set(poolOf(target.db), schemas.add(schema));

  return async (trx) => {
    const connection = await withConnection(trx, (own) => Promise.resolve(own));
    const [writer, token] = [writers.get(connection) ?? randomText(), randomText()];
    writers.set(connection, writer);
    const note = sql`replace into ${id} (writer, token, written_at, sluice_format)
      values (${writer}, ${token}, ${wallTime()}, ${FORMAT})`;
    // The lock makes it wait for a commit that is still under way.
    const status = sql<{ status: 'committed' | 'aborted' }>`
      select if(token = ${token}, 'committed', 'aborted') as status
      from ${id} where writer = ${writer} for update`;
    return note.execute(trx.withoutPlugins()).then(() => ({ status }), unlessUnusable);
  };
}

/** A user who may not have the table writes without it. */
function unlessTransient(error: unknown): undefined {
  if (errors.isTransient(error)) throw error;
}

/** These leave the transaction as it was. */
function unlessUnusable(error: unknown): undefined {
  const { code } = error as { code?: string };
  if (!/^ER_(NO_SUCH_TABLE|BAD_FIELD_ERROR|\w+ACCESS_DENIED_ERROR)$/.test(code ?? '')) throw error;
}

async function open(tokens: Target, signal: AbortSignal): Promise<void> {
  const { id } = tokens.names;
  const create = sql`create table ${id} (writer varbinary(32) primary key, token varbinary(32) not null,
    written_at bigint not null, sluice_format integer not null) engine = InnoDB`;
  await ownTableOpener(tokens, ['sluice_format', FORMAT], (bare) => create.execute(bare))(signal);
  await transact(tokens, signal, async (trx) => {
    // By key, since a delete that scans would lock the rows of live writers.
    const isOld = sql`written_at < ${wallTime() - KEPT_MS}`;
    const { rows } = await sql<{ writer: unknown }>`
      select writer from ${id} where ${isOld} limit 1000`.execute(trx);
    for (const { writer } of rows) {
      await sql`delete from ${id} where writer = ${writer} and ${isOld}`.execute(trx);
    }
  });
}
