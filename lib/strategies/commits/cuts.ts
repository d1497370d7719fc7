import { after, type Timer } from '../../base/clock.js';
import { SluiceError } from '../../base/errors.js';
import { Fifo } from '../../base/fifo.js';
import { isolated } from '../../kernel/runs/link.js';
import { Receipt, Stake } from '../../kernel/runs/receipt.js';
import type { Run } from '../../kernel/runs/run.js';
import type { Books, Partition } from './account.js';
import { Accounts } from './accounts.js';
import { Cadence } from './cadence.js';
import { Participants } from './participant.js';

/** How soon a run that has nothing under way is cut, and how often a busy one and a cut are looked at. */
const QUIET_MS = 1;
const BUSY_MS = 100;
const CUTTING_MS = 10;
/** How long work that somebody waits for may gather company. */
const AWAITED_MS = 10;

const PUSHED: readonly Partition[] = [{ id: 'pushed' }];

/** Decides when to cut a run, and then holds its sources back until nothing is under way. */
export abstract class Cuts implements Books {
  isCutting = false;
  /** A commit is on its way to the store. The next cut waits for it. */
  isWriting = false;
  waitsForEnd = false;
  readonly accounts = new Accounts(this);
  readonly participants = new Participants();
  protected readonly cadence: Cadence;
  /** The pipeline has completed. */
  protected isFinishing = false;
  protected isAborted = false;
  /** A source had begun to read, so some values have no receipt. */
  protected beganLate = false;
  readonly #deferred = new Fifo<() => void>();
  /** Receipts that are out, those of them for pushed values, and all that were given since the last look. */
  #underWay = 0;
  #pushed = 0;
  #begun = 0;
  #timer: { readonly timer: Timer; readonly ms: number } | undefined;
  #looks = 0;
  #isWanted = false;
  #isHurried = false;
  #isAwaited = false;
  /** Between `atCut` and `endCut`. */
  #isAtCut = false;

  protected constructor(protected readonly run: Run) {
    this.cadence = new Cadence(run);
  }

  protected abstract get hasWork(): boolean;

  /** Nothing is under way. Sources wait until `endCut` or `cutAgain`. */
  protected abstract atCut(): void;

  abstract spoil(): void;

  abstract refresh(scope: string): Promise<void>;

  admit(take: (receipt: Receipt) => void, isEmpty: boolean): void {
    const letIn = (): void => {
      this.#pushed++;
      if (!isEmpty) this.accounts.noteLoose();
      this.began();
      take(new Receipt(this.#onPushedSettled, Stake.none, PUSHED));
    };
    if (this.isCutting || this.#deferred.size > 0) this.#deferred.push(letIn);
    else letIn();
  }

  began(): void {
    this.#begun++;
    if (this.#underWay++ === 0 && !this.#timer) this.#lookIn(BUSY_MS);
  }

  settled(): void {
    if (--this.#underWay === 0) this.wake();
  }

  /** There may be something to commit. */
  wake(): void {
    const isIdle = this.#underWay === 0;
    if (this.isCutting) this.#lookIn(isIdle ? 0 : CUTTING_MS);
    else this.#lookIn(isIdle ? QUIET_MS : this.#isAwaited ? AWAITED_MS : BUSY_MS);
  }

  cutSoon(): void {
    this.#isAwaited = true;
    this.wake();
  }

  cutNow(): void {
    // Within a commit's own work, this asks for the next.
    this.#isWanted = true;
    if (!this.isCutting) this.#beginCut();
  }

  hurry(): void {
    this.#isHurried = true;
    this.wake();
  }

  waitForEnd(): void {
    this.waitsForEnd = true;
  }

  abort(): void {
    this.isAborted = this.isCutting = true;
    this.#timer?.timer.unsubscribe();
  }

  protected endCut(): void {
    this.#isAtCut = false;
    this.cadence.endCut();
    if (this.isAborted) return;
    this.isCutting = false;
    isolated(() => {
      while (!this.isCutting && this.#deferred.first) this.#deferred.shift()?.();
    });
    this.wakeAll();
    if (this.#isWanted) this.cutNow();
  }

  protected callOffCut(): void {
    if (!this.isCutting || this.#isAtCut) return;
    this.#isWanted = false;
    this.endCut();
  }

  /** A commit has failed, within its cut or after it. */
  protected cutAgain(): void {
    this.#isAtCut = false;
    this.cutNow();
  }

  protected wakeAll(): void {
    isolated(() => {
      for (const participant of this.participants.live) participant.wake?.();
      for (const account of this.accounts) account.source.wake();
    });
  }

  /** Sets no timer in a run that has nothing left to do. */
  protected lookAgain(): void {
    if (this.isCutting || this.#underWay > 0 || this.hasWork) this.wake();
  }

  protected failRun(error: unknown): void {
    // After a bare subscriber has left, nobody else would hear of it.
    if (this.run.members.size === 0) this.run.log.error(String(error));
    this.run.fail(error);
  }

  readonly #onPushedSettled = (): void => {
    this.#pushed--;
    this.settled();
  };

  #lookIn(ms: number): void {
    if (this.isAborted || (this.#timer && this.#timer.ms <= ms)) return;
    this.#timer?.timer.unsubscribe();
    const look = (): void => {
      this.#timer = undefined;
      isolated(() => {
        if (this.isCutting) this.#pressCut();
        else this.#considerCut();
      });
    };
    this.#timer = { timer: after(ms, look), ms };
  }

  #considerCut(): void {
    const isQuiet = this.#underWay === 0 && this.#begun === 0;
    this.#begun = 0;
    if (this.isWriting || this.waitsForEnd) return;
    if (!this.hasWork) {
      if (this.#underWay > 0) this.wake();
    } else if (!this.#isHurried && [...this.run.members].some(({ hooks }) => hooks.setsPace?.())) {
      this.#lookIn(BUSY_MS);
    } else if (isQuiet || this.#isAwaited || this.cadence.isDue()) {
      this.#beginCut();
    } else {
      this.wake();
    }
  }

  #beginCut(): void {
    this.isCutting = true;
    this.#looks = 0;
    this.cadence.beginCut();
    this.#lookIn(0);
  }

  #pressCut(): void {
    if (this.#isAtCut) return;
    if (this.#underWay > 0 && !this.#flush()) {
      if (this.isCutting) this.#lookIn(Math.min(++this.#looks / 2, CUTTING_MS));
    } else if (!this.isWriting) {
      this.#isAtCut = true;
      this.#isWanted = this.#isHurried = this.#isAwaited = false;
      this.atCut();
    }
  }

  /** Lets go of what waits for more records. Says whether the run can be cut now. */
  #flush(): boolean {
    for (const account of this.accounts) account.source.flushOwn();
    const isIdle = this.run.flush();
    this.cadence.noteWait();
    return this.#underWay === 0 || (isIdle && this.#mayCutPastWhatIsLeft());
  }

  /**
   * No stage is at work, and yet receipts are out. They may wait for records that the cut holds back:
   * in an operator such as `pairwise`, or for a source or a value within `concatMap`.
   */
  #mayCutPastWhatIsLeft(): boolean {
    const keepers = [...this.run.keepers];
    const isWorking = keepers.some((keeper) => keeper.unfinished > 0 && !keeper.waitsForMore);
    const stuck = isWorking ? undefined : keepers.find(({ waitsForMore }) => waitsForMore);
    const mayBeNested = this.beganLate && this.#deferred.size + [...this.accounts].length > 1;
    if (!stuck && !mayBeNested && !this.accounts.areNested) return false;
    if (this.#underWay === this.#pushed + this.accounts.uncovered) return true;
    if (!stuck) return false;
    if (this.accounts.stake === Stake.ack) {
      const problem =
        `${stuck.name} keeps records until later ones come, so no commit can cover them. ` +
        'Use shard with state, aggregate or join in its place.';
      this.failRun(new SluiceError(problem));
    } else if (this.isFinishing) {
      return true;
    } else {
      this.waitForEnd();
      this.callOffCut();
    }
    return false;
  }
}
