import { after, wallTime, type Timer } from '../../base/clock.js';
import { OptionError, SluiceError } from '../../base/errors.js';
import { Fifo } from '../../base/fifo.js';
import type { CommitStats } from '../../kernel/meters/stats.js';
import type { RunCommits } from '../../kernel/runs/commits.js';
import { isolated } from '../../kernel/runs/link.js';
import { Receipt, Stake } from '../../kernel/runs/receipt.js';
import type { Member, Run } from '../../kernel/runs/run.js';
import { ConflictError } from '../stores/backend.js';
import type { StoreSettings } from '../stores/store.js';
import type { Books, Enlisted, Partition, SourceAccount, Statement } from './account.js';
import { Accounts } from './accounts.js';
import { Cadence } from './cadence.js';
import { Ledger } from './ledger.js';
import type { Participant, Staged } from './participant.js';

/** How soon a run that has nothing under way is cut, and how often a busy one and a cut are looked at. */
const QUIET_MS = 1;
const BUSY_MS = 100;
const CUTTING_MS = 10;
/** How long work that somebody waits for may gather company. */
const AWAITED_MS = 10;
/** So many in a row that no other process caused would go on for ever. */
const MOST_ROLLBACKS = 3;

const PUSHED: readonly Partition[] = [{ id: 'pushed' }];

/**
 * Cuts a run now and then: it holds the sources back until nothing is under way. At a cut, watermarks
 * move, and what has changed goes to the store in one commit, while the run goes on.
 */
export class Commits implements RunCommits<Member>, Books {
  isCutting = false;
  /** A commit is on its way to the store. */
  isWriting = false;
  waitsForEnd = false;
  /** Set once the run has a store. */
  ledger: Ledger | undefined;
  readonly accounts = new Accounts(this);
  readonly #run: Run;
  readonly #cadence: Cadence;
  /** True while it is in the pipeline. */
  readonly #participants = new Map<Participant, boolean>();
  readonly #deferred = new Fifo<(receipt: Receipt) => void>();
  /** Receipts that are out, those of them for pushed values, and all that were given since the last look. */
  #underWay = 0;
  #pushed = 0;
  #begun = 0;
  #hasPushed = false;
  #timer: { readonly timer: Timer; readonly ms: number } | undefined;
  #looks = 0;
  #isWanted = false;
  #isHurried = false;
  #isAwaited = false;
  /** A cut is being turned into a commit or a rollback. */
  #isWorking = false;
  /** Why the work since the last commit has to be discarded. */
  #spoiled: { readonly conflict?: ConflictError; readonly isTold?: boolean } | undefined;
  #failuresInRow = 0;
  #whenDone: (() => void)[] = [];
  readonly #whenPutOff = new Set<() => void>();
  #isFinishing = false;
  #isAborted = false;
  readonly #totals = { count: 0, lastAt: undefined as number | undefined, rollbacks: 0 };

  private constructor(run: Run) {
    this.#run = run;
    this.#cadence = new Cadence(run);
  }

  /** The commits of a run, which get `store` too if that is not in memory. */
  static of(run: Run, store?: StoreSettings): Commits {
    const isNew = !run.commits;
    const commits = (run.commits ??= new Commits(run)) as Commits;
    if (store?.backend) commits.#use(store);
    if (isNew) for (const member of [...run.members]) member.hooks.onCommits?.();
    return commits;
  }

  get stats(): CommitStats | undefined {
    return this.ledger && { ...this.#totals, overdueMs: this.#cadence.overdueMs };
  }

  get participants(): Participant[] {
    return [...this.#participants].filter(([, isLive]) => isLive).map(([one]) => one);
  }

  /** Gives what to call when it leaves the pipeline. */
  join(participant: Participant): () => void {
    this.#participants.set(participant, true);
    for (const account of this.accounts) participant.meet?.(account);
    return () => {
      if (this.ledger) this.#participants.set(participant, false);
      else this.#participants.delete(participant);
      if (this.participants.length === 0) this.ledger?.retire(this.#settle());
    };
  }

  enlist(source: Enlisted, hasBegun: boolean): SourceAccount {
    const account = this.accounts.open(source, hasBegun ? undefined : this.ledger);
    for (const participant of this.participants) participant.meet?.(account);
    return account;
  }

  admit(take: (receipt: Receipt) => void): void {
    if (this.isCutting || this.#deferred.size > 0) this.#deferred.push(take);
    else take(this.#pushedReceipt());
  }

  /** For work that no record has caused, such as closing a window. Do not ask during a cut. */
  receipt(partitions: readonly Partition[], isStored = true): Receipt {
    this.began();
    const settle = (finished: boolean): void => {
      if (!finished && isStored) this.spoil();
      this.settled();
    };
    return new Receipt(settle, this.ledger ? this.accounts.stake : Stake.none, partitions);
  }

  began(): void {
    this.#begun++;
    if (this.#underWay++ === 0 && !this.#timer) this.#lookIn(BUSY_MS);
  }

  settled(): void {
    if (--this.#underWay === 0) this.#lookIn(this.isCutting ? 0 : QUIET_MS);
  }

  /** There may be something to commit. */
  wake(): void {
    this.#lookIn(this.#underWay === 0 ? QUIET_MS : this.#isAwaited ? AWAITED_MS : BUSY_MS);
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

  spoil(): void {
    if (!this.ledger) return;
    this.#spoiled ??= {};
    this.cutNow();
  }

  waitForEnd(): void {
    this.waitsForEnd = true;
    for (const then of this.#whenPutOff) then();
  }

  /** Resolves once all so far is committed or discarded, or only the end of the run can do that. */
  settleEarly(): Promise<void> {
    if (this.waitsForEnd) return Promise.resolve();
    return new Promise((resolve) => {
      const then = (): void => {
        this.#whenPutOff.delete(then);
        resolve();
      };
      this.#whenPutOff.add(then);
      void this.#settle().then(then);
    });
  }

  finish(then: () => void): void {
    this.#isFinishing = true;
    if (this.ledger) void this.#settle().then(then);
    else then();
  }

  abort(): void {
    if (this.#isAborted) return;
    this.#isAborted = this.isCutting = true;
    this.#timer?.timer.unsubscribe();
    this.ledger?.abort();
    this.accounts.discard();
    this.#done();
  }

  /** The store has failed for good. */
  fail(error: unknown): void {
    if (this.#isAborted) return;
    this.#spoiled = { isTold: true };
    this.cutNow();
    const teller = this.participants.find((one) => one.error);
    isolated(() => {
      if (teller) teller.error?.(error);
      else this.#failRun(error);
    });
  }

  #use(store: StoreSettings): void {
    if (this.ledger) {
      this.ledger.check(store);
    } else if ([...this.#run.members].some(({ hooks }) => hooks.hasBegunToAcknowledge?.())) {
      throw new OptionError(
        `The store '${store.name}' joins the run after a source that acknowledges has begun to ` +
          'read. Give it to start() or run() too, as their state.',
      );
    } else {
      this.ledger = new Ledger(store, this.#run, this);
    }
  }

  #pushedReceipt(): Receipt {
    this.#pushed++;
    this.#hasPushed = true;
    this.began();
    return new Receipt(this.#onPushedSettled, Stake.none, PUSHED);
  }

  readonly #onPushedSettled = (): void => {
    this.#pushed--;
    this.settled();
  };

  /** Resolves once all that has been done so far is committed or discarded. */
  #settle(): Promise<void> {
    return new Promise((resolve) => {
      this.#whenDone.push(resolve);
      if (this.#isAborted) this.#done();
      else this.cutNow();
    });
  }

  #done(): void {
    for (const then of this.#whenDone.splice(0)) then();
  }

  get #hasWork(): boolean {
    if (this.ledger?.hasWork || this.accounts.hasWork) return true;
    return [...this.#participants.keys()].some(({ hasWork }) => hasWork);
  }

  #lookIn(ms: number): void {
    if (this.#isAborted || (this.#timer && this.#timer.ms <= ms)) return;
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
    const isPaced = (): boolean =>
      !this.#isHurried && [...this.#run.members].some(({ hooks }) => hooks.setsPace?.());
    if (!this.#hasWork) {
      if (this.#underWay > 0) this.#lookIn(BUSY_MS);
    } else if (isPaced()) {
      this.#lookIn(BUSY_MS);
    } else if (isQuiet || this.#isAwaited || this.#cadence.isDue()) {
      this.#beginCut();
    } else {
      this.#lookIn(this.#underWay === 0 ? QUIET_MS : BUSY_MS);
    }
  }

  #beginCut(): void {
    this.isCutting = true;
    this.#looks = 0;
    this.#cadence.beginCut();
    this.#lookIn(0);
  }

  #pressCut(): void {
    if (this.#isWorking) return;
    if (this.#underWay > 0) {
      for (const account of this.accounts) account.source.flushOwn();
      const isIdle = this.#run.flush();
      this.#cadence.noteWait();
      if (this.#underWay > 0 && !(isIdle && this.#mayCutPastWhatIsLeft())) {
        if (this.isCutting) this.#lookIn(Math.min(++this.#looks / 2, CUTTING_MS));
        return;
      }
    }
    if (this.isWriting) return;
    this.#isWorking = true;
    this.#isWanted = this.#isHurried = this.#isAwaited = false;
    if (this.ledger) {
      void this.#commit(this.ledger);
    } else {
      this.#moveOnInMemory();
    }
  }

  /**
   * No stage is at work, and yet receipts are out. They may wait for records that the cut holds back:
   * in an operator such as `pairwise`, or for a source within `concatMap`.
   */
  #mayCutPastWhatIsLeft(): boolean {
    const keepers = [...this.#run.keepers];
    const stuck = keepers.find(({ waitsForMore }) => waitsForMore);
    const isNested = [...this.accounts].some(
      ({ state, source }) => state === 'open' && source.isInner,
    );
    const isWorking = keepers.some((keeper) => keeper.unfinished > 0 && !keeper.waitsForMore);
    if (!isNested && (!stuck || isWorking)) return false;
    if (this.#underWay === this.#pushed + this.accounts.uncovered) return true;
    if (!stuck || isWorking) return false;
    if (this.accounts.stake === Stake.ack) {
      const problem =
        `${stuck.name} keeps records until later ones come, so no commit can cover them. ` +
        'Use shard with state, aggregate or join in its place.';
      this.#failRun(new SluiceError(problem));
    } else if (this.#isFinishing) {
      return true;
    } else {
      this.waitForEnd();
      this.#isWanted = false;
      this.#endCut();
    }
    return false;
  }

  /** With no store, a cut only moves watermarks. It waits for no promise, so marble tests can see it. */
  #moveOnInMemory(): void {
    const participants = this.participants;
    for (const participant of participants) void participant.prepare?.(false);
    this.accounts.dropClosed();
    this.#endCut();
    for (const participant of participants) void participant.committed?.();
    this.wake();
  }

  async #commit(ledger: Ledger): Promise<void> {
    const participants = [...this.#participants];
    const done = this.#whenDone.splice(0);
    try {
      if (this.#spoiled || !this.accounts.areWhole) {
        await this.#rollBack(ledger);
        return;
      }
      if (participants.some(([one]) => one.keepsTime)) await this.accounts.askForStragglers();
      const isLast = this.#isFinishing && this.accounts.haveReadAll;
      const staged = await Promise.all(participants.map(async ([one]) => one.prepare?.(isLast)));
      if (this.#isAborted) return;
      const statements = this.accounts.takeStatements();
      await this.#write(ledger, staged, statements, isLast);
      this.#totals.lastAt = wallTime();
      this.#failuresInRow = 0;
      await Promise.all(participants.map(async ([one]) => one.committed?.()));
      for (const [one, wasLive] of participants) if (!wasLive) this.#participants.delete(one);
    } catch (error) {
      this.#isWorking = false;
      this.#whenDone.push(...done.splice(0));
      if (error instanceof ConflictError) this.#spoiled = { conflict: error };
      else this.fail(error);
      if (this.#isAborted) this.#done();
      else this.cutNow();
    } finally {
      this.isWriting = false;
      this.accounts.dropClosed();
      this.#wakeAll();
      for (const then of done) then();
      if (this.isCutting) this.#lookIn(0);
      else if (this.#hasWork || this.#underWay > 0) this.wake();
    }
  }

  /** The run goes on meanwhile. */
  async #write(
    ledger: Ledger,
    staged: readonly (Staged | undefined)[],
    statements: readonly Statement[],
    isLast: boolean,
  ): Promise<void> {
    const hadPushed = this.#hasPushed || this.accounts.takeHasLoose();
    let isCommitted = false;
    try {
      const writing = ledger.commit(staged, statements, isLast);
      this.#hasPushed = false;
      this.isWriting = true;
      this.#endCut();
      if (await writing) this.#totals.count++;
      isCommitted = true;
    } finally {
      this.#hasPushed ||= hadPushed && !isCommitted;
      isolated(() => {
        for (const { settle } of statements) settle(isCommitted);
        if (this.#isAborted) this.accounts.discard();
      });
    }
  }

  async #rollBack(ledger: Ledger): Promise<void> {
    const { conflict, isTold } = this.#spoiled ?? {};
    const isLive = this.participants.length > 0;
    const isLost = this.#hasPushed || this.accounts.takeHasLoose() || this.accounts.haveEndedWork;
    this.#totals.rollbacks++;
    this.#spoiled = undefined;
    this.#hasPushed = false;
    ledger.clear();
    const again = this.accounts.discard();
    const isLooping = !conflict && again.length > 0 && ++this.#failuresInRow > MOST_ROLLBACKS;
    if ((isLost && (conflict ?? (isLive && !isTold))) || isLooping) {
      this.#failRun(cannotRedo(conflict, isLooping));
      return;
    }
    if (conflict) await ledger.standBack(conflict);
    else if (!isTold && !isLive) this.#run.log.warn(CUT_SHORT);
    for (const [one, wasLive] of [...this.#participants]) {
      await one.rollBack?.();
      if (!wasLive) this.#participants.delete(one);
    }
    for (const account of again) account.source.readAgain();
    this.#endCut();
  }

  #endCut(): void {
    this.#isWorking = false;
    this.#cadence.endCut();
    if (this.#isAborted) return;
    this.isCutting = false;
    isolated(() => {
      while (!(this.isCutting as boolean) && this.#deferred.first) {
        this.#deferred.shift()?.(this.#pushedReceipt());
      }
    });
    this.#wakeAll();
    if (this.#isWanted && !(this.isCutting as boolean)) this.#beginCut();
  }

  #wakeAll(): void {
    isolated(() => {
      for (const participant of this.participants) participant.wake?.();
      for (const account of this.accounts) account.source.wake();
    });
  }

  #failRun(error: unknown): void {
    // After a bare subscriber has left, nobody else would hear of it.
    if (this.#run.members.size === 0) this.#run.log.error(String(error));
    this.#run.fail(error);
  }
}

const CUT_SHORT =
  'The pipeline was cut short with records half done, as by take() or an error. So the work since ' +
  'its last commit is discarded, and comes again. To stop and keep it, drain the run.';

function cannotRedo(conflict: ConflictError | undefined, isLooping: boolean): Error {
  const cause = conflict?.message ?? 'A record was given up after it had changed state.';
  const end = isLooping
    ? 'It happens each time that the work is done again. Handle the error with onError.'
    : 'The work since the last commit is discarded, and its source cannot deliver it again.';
  return new (conflict ? ConflictError : SluiceError)(`${cause} ${end}`);
}
