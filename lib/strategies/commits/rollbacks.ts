import { sleep, wallTime } from '../../base/clock.js';
import { SluiceError } from '../../base/errors.js';
import { isolated } from '../../kernel/runs/link.js';
import type { Run } from '../../kernel/runs/run.js';
import { ConflictError } from '../stores/backend.js';
import type { Accounts } from './accounts.js';
import type { Ledger } from './ledger.js';
import type { Participants } from './participant.js';

/** So many in a row that no other process caused would go on for ever. */
const MOST_IN_ROW = 3;
const LONGEST_STAND_BACK_MS = 1000;

const CUT_SHORT =
  'The pipeline was cut short with records half done, as by take() or an error. So the work since ' +
  'its last commit is discarded, and comes again. To stop and keep it, drain the run.';
const GIVEN_UP = 'A record was given up after it had changed state.';
const LOST = 'The work since the last commit is discarded, and its source cannot deliver it again.';
const LOOPING = 'It happens each time that the work is done again. Handle the error with onError.';

/** Why work has to be discarded. The pipeline has been told of a failure of the store. */
type Cause = ConflictError | 'given up' | 'store failed';

/** Discards the work since the last commit, and has the sources deliver it again. */
export class Rollbacks {
  count = 0;
  /** Set while one is due. */
  cause: Cause | undefined;
  #inRow = 0;
  #conflictsInRow = 0;
  #toldAt = -Infinity;

  constructor(
    private readonly run: Run,
    private readonly accounts: Accounts,
    private readonly participants: Participants,
  ) {}

  noteCommit(): void {
    this.#inRow = this.#conflictsInRow = 0;
  }

  /** At a cut. Gives an error if the work cannot be done again. */
  async rollBack(ledger: Ledger): Promise<Error | undefined> {
    const { cause = 'given up', accounts, participants } = this;
    const conflict = cause instanceof ConflictError ? cause : undefined;
    const isLive = participants.live.length > 0;
    const isLost = accounts.takeHasLoose() || accounts.haveEndedWork;
    this.count++;
    this.cause = undefined;
    ledger.clear();
    const again = accounts.discard();
    if (conflict) {
      if (isLost) return new ConflictError(`${conflict.message} ${LOST}`);
    } else if (again.length > 0 && ++this.#inRow > MOST_IN_ROW) {
      return new SluiceError(`${GIVEN_UP} ${LOOPING}`);
    } else if (cause === 'given up') {
      if (isLost && isLive) return new SluiceError(`${GIVEN_UP} ${LOST}`);
      if (!isLive) this.run.log.warn(CUT_SHORT);
    }
    // All before the first wait, or a read under way would bring what follows the discarded records.
    isolated(() => {
      for (const account of again) account.source.readAgain();
    });
    const round = participants.round();
    await Promise.all([
      ...round.all.map(async (one) => one.rollBack?.()),
      conflict && this.#standBack(conflict, ledger.signal),
    ]);
    round.end();
    return undefined;
  }

  /** Waits a random while, so that two processes do not meet again. */
  async #standBack(conflict: ConflictError, signal: AbortSignal): Promise<void> {
    if (wallTime() - this.#toldAt > 60_000) {
      this.#toldAt = wallTime();
      this.run.log.warn(`${conflict.message} The work since the last commit is done again.`);
    }
    const most = Math.min(20 * 2 ** this.#conflictsInRow++, LONGEST_STAND_BACK_MS);
    await sleep(most * Math.random(), signal);
  }
}
