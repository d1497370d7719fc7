import { OptionError } from '../../base/errors.js';
import { Stake } from '../../kernel/runs/receipt.js';
import { SourceAccount, type Books, type Enlisted, type Statement } from './account.js';
import { IdAccount } from './id-account.js';
import type { Ledger } from './ledger.js';
import { PositionAccount } from './position-account.js';
import { TrackedAccount } from './tracked-account.js';

/** The accounts of a run's sources. */
export class Accounts implements Iterable<SourceAccount> {
  /** The highest of any source so far. */
  stake: Stake = Stake.none;
  readonly #books: Books;
  readonly #all = new Set<SourceAccount>();
  /** The scopes that are taken, and whose each is. */
  readonly #scopes = new Map<string, SourceAccount>();
  #wasCutShort = false;
  #hasLoose = false;
  /** The acknowledgements of sources that began to read before the run had a store. */
  readonly #deferred: Statement['settle'][] = [];

  constructor(books: Books) {
    this.#books = books;
  }

  [Symbol.iterator](): Iterator<SourceAccount> {
    return [...this.#all].values();
  }

  get hasWork(): boolean {
    return this.#deferred.length > 0 || [...this].some(({ hasWork }) => hasWork);
  }

  /** One reads for a value that an operator such as `concatMap` holds. */
  get areNested(): boolean {
    return [...this].some(({ state, source }) => state === 'open' && source.isInner);
  }

  get mayHaveStragglers(): boolean {
    return [...this].some(({ source }) => source.hooks.hasStragglers);
  }

  /** Each has ended by itself. */
  get haveReadAll(): boolean {
    const tracked = [...this].filter(({ hasStore }) => hasStore);
    return (
      !this.#wasCutShort &&
      tracked.every(({ state, source }) => state === 'ended' && source.isAtEnd)
    );
  }

  /** A source that has completed cannot read again. */
  get haveEndedWork(): boolean {
    return [...this].some(({ hasWork, state }) => hasWork && state === 'ended');
  }

  /** How many items are under way that no commit has to cover. */
  get uncovered(): number {
    return [...this].reduce((sum, one) => sum + (one.hasStore ? 0 : one.underWay), 0);
  }

  open(source: Enlisted, ledger: Ledger | undefined): SourceAccount {
    const { ack, tracking } = source.hooks;
    if (ledger && ack && tracking === undefined) {
      throw new OptionError(
        `${source.name} acknowledges its records, and the run's store cannot tell which it has had. ` +
          'Give it an id(record), or id: null to accept that a record may count twice after a crash.',
      );
    }
    const scope = this.#freeScope(source);
    const account = accountFor(this.#books, source, scope, ledger);
    this.#all.add(account);
    if (tracking) this.#scopes.set(scope, account);
    if (account.stake > this.stake) this.stake = account.stake;
    this.#wasCutShort &&= !account.hasStore;
    return account;
  }

  /** At a cut: whether a commit can cover what is finished. A watermark would pass what a gap leaves out. */
  areWhole(keepsTime: boolean): boolean {
    return [...this].every((account) => account.isWhole() && !(keepsTime && account.hasGap));
  }

  defer(settle: Statement['settle']): void {
    this.#deferred.push(settle);
    this.noteLoose();
  }

  /** A value has come in that nobody can deliver again. */
  noteLoose(): void {
    this.#hasLoose = true;
  }

  async askForStragglers(): Promise<void> {
    await Promise.all([...this].map((account) => account.askForStragglers()));
  }

  /** Whether a source that cannot deliver again has let items in since this was last asked. */
  takeHasLoose(): boolean {
    let hasLoose = this.#hasLoose;
    for (const account of this) {
      hasLoose ||= account.hasAdmitted && !account.hasStore;
      account.hasAdmitted = false;
    }
    this.#hasLoose = false;
    return hasLoose;
  }

  takeStatements(): Statement[] {
    const [hadLoose, deferred] = [this.takeHasLoose(), this.#deferred.splice(0)];
    const settle = (isCommitted: boolean): void => {
      this.#hasLoose ||= hadLoose && !isCommitted;
      for (const one of deferred) one(isCommitted);
    };
    return [{ settle }, ...[...this].flatMap((account) => account.takeStatement() ?? [])];
  }

  /** Gives those that have to read again. */
  discard(): SourceAccount[] {
    for (const settle of this.#deferred.splice(0)) settle(false);
    return [...this].filter((account) => account.discard() && account.state === 'open');
  }

  dropClosed(): void {
    for (const account of this) {
      if (account.state === 'open' || !account.isSettled) continue;
      this.#wasCutShort ||=
        account.hasStore && (account.state === 'stopped' || !account.source.isAtEnd);
      this.#hasLoose ||= account.hasAdmitted && !account.hasStore;
      this.#all.delete(account);
    }
  }

  /**
   * Sources that call themselves the same are told apart by their order, such as two `pull`s, or a file
   * that is read twice. After an error the order begins anew, since `retry()` subscribes to them again.
   */
  #freeScope(source: Enlisted): string {
    const { tracking } = source.hooks;
    const base = tracking?.scope ?? source.name;
    const isRetry = [...this.#scopes.values()].some(({ state }) => state === 'stopped');
    for (const [scope, { state }] of this.#scopes) {
      if (isRetry && state !== 'open') this.#scopes.delete(scope);
    }
    for (let count = 1; ; count++) {
      const scope = count === 1 ? base : `${base}#${count}`;
      const holder = tracking
        ? this.#scopes.get(scope)
        : [...this].find((one) => one.scope === scope);
      if (!holder || (tracking && !isToldApart(holder, source))) return scope;
    }
  }
}

function isToldApart(
  { state, source: other }: SourceAccount,
  { hooks: { tracking } }: Enlisted,
): boolean {
  if (tracking && 'positionOf' in tracking) return state === 'open' || tracking.startsOver === true;
  // A stream's ids are its own whoever reads it. Those of `pull` are known only to be that source's.
  return tracking?.isOwnScope === true && (state === 'open' || other.hooks.tracking !== tracking);
}

function accountFor(
  books: Books,
  source: Enlisted,
  scope: string,
  ledger: Ledger | undefined,
): SourceAccount {
  const { ack, tracking } = source.hooks;
  if (!ledger || !(tracking ?? ack)) return new SourceAccount(books, source, scope);
  if (!tracking) return new TrackedAccount(books, ledger, source, scope);
  return 'positionOf' in tracking
    ? new PositionAccount(books, ledger, source, scope, ledger.marks)
    : new IdAccount(books, ledger, source, ledger.shelfName('ids', scope));
}
