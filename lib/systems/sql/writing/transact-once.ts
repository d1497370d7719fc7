import type { IsolationLevel } from 'kysely';
import { messageOf } from '../../../base/errors.js';
import { ask, SHORT_DEADLINES } from '../connection.js';
import type { AnyKysely, CommitProbe, Target } from '../dialect.js';
import { DatabaseError, NoAnswerError } from '../errors.js';
import { transact } from '../transact.js';

const RESTARTED =
  'it has restarted or failed over. Check the table before you run this again. ' +
  'With upsertOn or a store, a run goes on by itself.';

/** For work that a repeat would double. If the answer to its commit is lost, the server is asked. */
export async function transactOnce(
  target: Target,
  signal: AbortSignal,
  work: (trx: AnyKysely) => Promise<void>,
  isolation?: IsolationLevel,
): Promise<void> {
  const { errors, commitProber } = target.dialect;
  const prober = await commitProber?.(target, signal);
  let probe: CommitProbe | undefined;
  async function probed(trx: AnyKysely): Promise<void> {
    await work(trx);
    probe = await prober?.(trx);
  }

  try {
    await transact(target, signal, probed, isolation);
  } catch (error) {
    if (!probe || !errors.isTransientOrLate(error)) throw error;
    if (!(await isCommitted(target, probe, signal))) throw error;
  }
}

async function isCommitted(
  target: Target,
  { status }: CommitProbe,
  signal: AbortSignal,
): Promise<boolean> {
  const query = status.compile(target.db.withoutPlugins());
  async function look(): Promise<boolean> {
    const [row] = await ask(target, query, { ...SHORT_DEADLINES, signal });
    if (row?.status === null && !target.mayRepeat?.()) throw new Error(RESTARTED);
    if (row?.status === 'in progress') throw new NoAnswerError('The commit is still under way.');
    return row?.status === 'committed';
  }
  return (target.retrying?.(look, signal) ?? look()).catch((error: unknown) => {
    if (signal.aborted) return false;
    // With no cause, so that no retry writes the rows on a guess.
    throw new DatabaseError(
      `The reply to a commit was lost, and the database cannot say if it went through: ${messageOf(error)}`,
    );
  });
}
