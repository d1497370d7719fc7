import { wallTime } from '../../base/clock.js';
import type { CommitStats } from '../../kernel/meters/stats.js';
import type { RunCommits } from '../../kernel/runs/commits.js';
import { isolated } from '../../kernel/runs/link.js';
import { Receipt, Stake } from '../../kernel/runs/receipt.js';
import type { Member, Run } from '../../kernel/runs/run.js';
import { ConflictError } from '../stores/backend.js';
import type { StoreSettings } from '../stores/store.js';
import type { Enlisted, Partition, SourceAccount } from './account.js';
import { Cuts } from './cuts.js';
import { Ledger } from './ledger.js';
import type { Participant, Staged } from './participant.js';
import { Rollbacks } from './rollbacks.js';

/** At each cut of a run, watermarks move, and what has changed goes to the store in one commit. */
export class Commits extends Cuts implements RunCommits<Member> {
  /** Set once the run has a store. */
  ledger: Ledger | undefined;
  /** Resolves when the latest commit or rollback that has begun is over. */
  latest: Promise<void> = Promise.resolve();
  readonly #rollbacks = new Rollbacks(this.run, this.accounts, this.participants);
  readonly #whenDone: (() => void)[] = [];
  /** Of the sources whose partitions have changed hands. */
  readonly #staleScopes: string[] = [];
  readonly #whenPutOff = new Set<() => void>();
  /** What follows the latest commit, such as naming files. An abort does not stop it. */
  #following: Promise<unknown> | undefined;
  #count = 0;
  #lastAt: number | undefined;

  /** The commits of a run, which get `store` too if that is not in memory. */
  static of(run: Run, store?: StoreSettings): Commits {
    const isNew = !run.commits;
    const commits = (run.commits = run.commits instanceof Commits ? run.commits : new Commits(run));
    if (store?.backend) commits.#use(store);
    if (isNew) for (const member of [...run.members]) member.hooks.onCommits?.();
    return commits;
  }

  get stats(): CommitStats | undefined {
    const [{ overdueMs }, rollbacks] = [this.cadence, this.#rollbacks.count];
    return this.ledger && { count: this.#count, lastAt: this.#lastAt, rollbacks, overdueMs };
  }

  get hasSlowCalls(): boolean {
    return this.cadence.hasSlowCalls;
  }

  get isSpent(): boolean {
    return this.participants.isEmpty && !this.hasWork && !this.isWriting;
  }

  /** Gives what to call when it leaves the pipeline. */
  join(participant: Participant): () => void {
    this.participants.add(participant);
    for (const account of this.accounts) participant.meet?.(account);
    return () => {
      this.participants.leave(participant, this.ledger !== undefined);
      if (this.participants.live.length === 0)
        this.ledger?.retire(this.#settle().then(() => this.#following));
    };
  }

  enlist(source: Enlisted, hasBegun: boolean): SourceAccount {
    this.beganLate ||= hasBegun;
    const account = this.accounts.open(source, hasBegun ? undefined : this.ledger);
    const { tracking } = source.hooks;
    // The next run passes over what this one finishes, so a sink has to keep it.
    if (account.hasStore && tracking && 'idsOf' in tracking) this.run.acknowledges = true;
    for (const participant of this.participants.live) participant.meet?.(account);
    return account;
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

  afterCommit(settle: (isCommitted: boolean) => void): void {
    if (!this.ledger || this.isAborted) {
      settle(!this.ledger);
      return;
    }
    this.accounts.defer(settle);
    this.wake();
  }

  spoil(): void {
    if (!this.ledger) return;
    this.#rollbacks.cause ??= 'given up';
    this.cutNow();
  }

  refresh(scope: string): Promise<void> {
    if (!this.ledger) return Promise.resolve();
    this.#staleScopes.push(scope);
    return this.#settle();
  }

  finish(then: () => void): void {
    this.isFinishing = true;
    if (this.ledger) void this.#settle().then(then);
    else then();
  }

  override waitForEnd(): void {
    super.waitForEnd();
    for (const then of this.#whenPutOff) then();
    if (!this.isFinishing && !this.#rollbacks.cause) this.callOffCut();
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

  override abort(): void {
    if (this.isAborted) return;
    super.abort();
    this.ledger?.abort();
    this.accounts.discard();
    for (const then of this.#whenDone.splice(0)) then();
  }

  /** The store has failed for good. */
  fail(error: unknown): void {
    if (this.isAborted) return;
    this.#rollbacks.cause = 'store failed';
    this.cutNow();
    const teller = this.participants.live.find((one) => one.error !== undefined);
    isolated(() => {
      if (teller) teller.error?.(error);
      else this.failRun(error);
    });
  }

  protected get hasWork(): boolean {
    return this.ledger?.hasWork === true || this.accounts.hasWork || this.participants.hasWork;
  }

  protected atCut(): void {
    if (this.ledger) this.latest = this.#commitOrRollBack(this.ledger);
    else if (!this.accounts.mayHaveStragglers) this.#moveWatermarks();
    else
      void this.accounts.askForStragglers().then(() => {
        isolated(this.#moveWatermarks.bind(this));
      });
  }

  #use(store: StoreSettings): void {
    if (this.ledger) {
      this.ledger.check(store);
      return;
    }
    this.ledger = new Ledger(store, this.run, this);
    if (![...this.run.members].some(({ hooks }) => hooks.hasBegunToAcknowledge?.())) return;
    this.accounts.noteLoose();
    this.run.log.warn(
      `The store '${store.name}' joins the run after a source has begun to read, so a record may ` +
        'count twice after a crash. To count each once, give it to start() or run() too, as their state.',
    );
  }

  /** Resolves once all that has been done so far is committed or discarded. */
  #settle(): Promise<void> {
    if (this.isAborted) return Promise.resolve();
    return new Promise((resolve) => {
      this.#whenDone.push(resolve);
      this.cutNow();
    });
  }

  /** All that a cut does with no store. It waits for no promise, so that marble tests can see it. */
  #moveWatermarks(): void {
    const { live } = this.participants;
    for (const participant of live) void participant.prepare?.(false);
    this.accounts.dropClosed();
    this.endCut();
    for (const participant of live) void participant.committed?.();
    this.wake();
  }

  async #commitOrRollBack(ledger: Ledger): Promise<void> {
    const [done, stale] = [this.#whenDone.splice(0), this.#staleScopes.splice(0)];
    try {
      if (this.#rollbacks.cause || !this.accounts.areWhole(this.participants.keepTime)) {
        const error = await this.#rollbacks.rollBack(ledger);
        if (error) this.failRun(error);
        this.endCut();
      } else {
        await this.#commit(ledger, stale.length > 0);
        if (stale.length > 0) await this.#forget(ledger, stale);
      }
    } catch (error) {
      if (error instanceof ConflictError) this.#rollbacks.cause = error;
      else this.fail(error);
      if (!this.isAborted) this.#whenDone.push(...done.splice(0));
      this.cutAgain();
    } finally {
      this.isWriting = false;
      this.accounts.dropClosed();
      this.wakeAll();
      for (const then of done) then();
      this.lookAgain();
    }
  }

  async #forget(ledger: Ledger, scopes: readonly string[]): Promise<void> {
    ledger.forget(scopes);
    await Promise.all(this.participants.live.map(async (one) => one.refresh?.()));
    this.endCut();
  }

  async #commit(ledger: Ledger, keepsCut: boolean): Promise<void> {
    const round = this.participants.round();
    if (this.participants.keepTime) await this.accounts.askForStragglers();
    // A drain leaves windows open, so the next run must not start over even if all was read.
    const isLast = this.isFinishing && !this.run.isDraining && this.accounts.haveReadAll;
    if (isLast) await ledger.marks.recall();
    const staged = await Promise.all(round.all.map(async (one) => one.prepare?.(isLast)));
    if (this.isAborted) return;
    await this.#write(ledger, staged, { isLast, keepsCut });
    this.#lastAt = wallTime();
    this.#rollbacks.noteCommit();
    if (ledger.signal.aborted) return;
    const following = Promise.all(round.all.map(async (one) => one.committed?.()));
    this.#following = following.catch(() => undefined);
    await following;
    round.end();
  }

  /** The run goes on meanwhile, unless it `keepsCut`. */
  async #write(
    ledger: Ledger,
    staged: (Staged | undefined)[],
    { isLast, keepsCut }: { readonly isLast: boolean; readonly keepsCut: boolean },
  ): Promise<void> {
    const statements = this.accounts.takeStatements();
    let isCommitted = false;
    try {
      const writing = ledger.commit(staged, statements, isLast);
      this.isWriting = true;
      if (!keepsCut) this.endCut();
      if (await writing) this.#count++;
      isCommitted = true;
    } finally {
      isolated(() => {
        for (const { settle } of statements) settle(isCommitted);
        if (this.isAborted) this.accounts.discard();
      });
    }
  }
}
