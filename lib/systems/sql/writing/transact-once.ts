import type { IsolationLevel } from 'kysely';
import { outageRetry, retrying } from '../../../base/retry.js';
import { ask, SHORT_DEADLINES } from '../connection.js';
import type { AnyKysely, CommitProbe, Database } from '../dialect.js';
import { NoAnswerError } from '../errors.js';
import { transact } from '../transact.js';

/** For work that a repeat would double. If the answer to its commit is lost, the server is asked. */
export async function transactOnce(
  database: Database,
  signal: AbortSignal,
  work: (trx: AnyKysely) => Promise<void>,
  isolation?: IsolationLevel,
): Promise<void> {
  const { errors, commitProbe } = database.dialect;
  let probe: CommitProbe | undefined;
  async function probed(trx: AnyKysely): Promise<void> {
    await work(trx);
    probe = await commitProbe?.(trx);
  }
  async function isCommitted({ status }: CommitProbe): Promise<boolean> {
    const query = status.compile(database.db.withoutPlugins());
    const [row] = await ask(database, query, { ...SHORT_DEADLINES, signal });
    if (row?.status === 'in progress') throw new NoAnswerError('The commit is still under way.');
    return row?.status === 'committed';
  }

  try {
    await transact(database, signal, probed, isolation);
  } catch (error) {
    const [sent, retry] = [probe, outageRetry(undefined, errors.isTransientOrLate)];
    if (!sent || !errors.isTransientOrLate(error)) throw error;
    if (!(await retrying(() => isCommitted(sent), retry, signal).catch(() => false))) throw error;
  }
}
