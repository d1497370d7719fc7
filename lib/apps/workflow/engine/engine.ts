import { setImmediate as nextTurn } from 'node:timers/promises';
import { Subject } from 'rxjs';
import { messageOf, SluiceError } from '../../../base/errors.js';
import { outageRetry, retrying, type RetryOptions } from '../../../base/retry.js';
import { Contact } from '../model/contact.js';
import type { Report } from '../model/messages.js';
import type { WorkflowOutage } from '../model/views.js';
import type { StoreSession } from '../store/session.js';
import { isOutage, type WorkflowStore } from '../store/store.js';
import type { MetaRow } from '../store/tables.js';
import { assignJobs } from './assign.js';
import { deadlinesOf, endDelays, raiseStuck } from './deadlines.js';
import { endInstances } from './instances.js';
import { releaseJoins } from './joins.js';
import type { Outbox } from './outbox.js';
import { PlanCache } from './plan-cache.js';
import { refuseReport, takeReports } from './reports.js';
import type { ServiceSettings } from './settings.js';
import { UnitOfWork } from './unit-of-work.js';

type Mutation<Result> = (unit: UnitOfWork) => Promise<Result>;

/** A caller gets an error after about half a minute. The service's own work waits for good. */
export const FOR_A_CALLER = outageRetry(undefined, isOutage);
const FOR_GOOD = { ...FOR_A_CALLER, attempts: Infinity, maxDelayMs: 2000 };

/**
 * Turns of the event loop in which the quick jobs of one transaction can report for the next. Without
 * them, such jobs fall into two groups that take a commit each.
 */
const GATHERING_TURNS = 4;

export const closedError = (): SluiceError => new SluiceError('The workflow service is closed.');

/** What a commit has brought about. */
interface Commit {
  readonly unit: UnitOfWork;
  /** Another service has written since this one last did. */
  readonly followsOthers: boolean;
  /** When time alone will next call for a transaction. */
  readonly wakeAt: number;
}

/** Runs transactions, one at a time: a change, and then all that follows from it. */
export class Engine {
  readonly plans = new PlanCache();
  readonly commits$ = new Subject<Commit>();
  /** The latest that this service has seen. */
  revision: number;
  /** A closing service starts no job. */
  isClosing = false;
  readonly #store: WorkflowStore;
  readonly #outbox: Outbox;
  readonly #reads = new Contact('database');
  /** A database that is locked or read-only still answers reads. */
  readonly #writes = new Contact('database');
  readonly #stop = new AbortController();
  readonly #underWay = new Set<Promise<unknown>>();
  #lastTurn: Promise<unknown> = Promise.resolve();
  #lastUnit: UnitOfWork | undefined;
  #inbox: { readonly reports: Report[]; readonly taken: Promise<void> } | undefined;
  #lastTaken: Promise<unknown> = Promise.resolve();

  constructor(
    store: WorkflowStore,
    outbox: Outbox,
    readonly settings: ServiceSettings,
    meta: MetaRow,
  ) {
    this.#store = store;
    this.#outbox = outbox;
    this.revision = meta.revision;
  }

  get outage(): WorkflowOutage | undefined {
    return this.#writes.outage ?? this.#reads.outage;
  }

  read<Result>(work: (session: StoreSession) => Promise<Result>, isOwn = false): Promise<Result> {
    const attempt = (): Promise<Result> => {
      // Only reads are timed, since a write may rightly take long.
      this.#reads.asked();
      return noted(this.#store.read(work), this.#reads);
    };
    return this.#persist(attempt, isOwn ? FOR_GOOD : FOR_A_CALLER);
  }

  /** `answer` reads the state that the transaction leaves. */
  request<Value, Answer>(
    change: Mutation<Value>,
    answer: (session: StoreSession, value: Value) => Promise<Answer> | Answer,
  ): Promise<Answer> {
    return this.#persist(() => this.#inTurn(change, answer), FOR_A_CALLER);
  }

  /** A transaction of the service's own. */
  advance(change: Mutation<unknown> = () => Promise.resolve()): Promise<void> {
    return this.#persist(() => this.#inTurn(change, () => undefined), FOR_GOOD);
  }

  /** Resolves once they are committed. What comes during a transaction shares the next. */
  take(reports: readonly Report[]): Promise<void> {
    if (!this.#inbox) {
      const gathered: Report[] = [];
      const taken = this.#lastTaken.then(async () => {
        for (let turn = 0; turn < GATHERING_TURNS; turn++) await nextTurn();
        this.#inbox = undefined;
        return this.#takeOrRefuse(gathered);
      });
      this.#inbox = { reports: gathered, taken };
      this.#lastTaken = taken.catch(() => undefined);
    }
    for (const report of reports) this.#inbox.reports.push(report);
    return this.#inbox.taken;
  }

  /** Rolls back what is under way, and refuses all else. */
  async stop(): Promise<void> {
    this.#stop.abort(closedError());
    this.#store.abort(closedError());
    await Promise.allSettled(this.#underWay);
  }

  async #takeOrRefuse(reports: readonly Report[]): Promise<void> {
    try {
      await this.advance((unit) => takeReports(unit, reports));
    } catch (error) {
      if (this.#stop.signal.aborted) throw error;
      // If the database is at fault and not the report, this fails too, and ends the service.
      if (reports.length <= 1) return this.advance((unit) => refuseReport(unit, reports[0], error));
      const half = reports.length >> 1;
      await this.#takeOrRefuse(reports.slice(0, half));
      await this.#takeOrRefuse(reports.slice(half));
    }
  }

  async #persist<Result>(action: () => Promise<Result>, retry: RetryOptions): Promise<Result> {
    const { signal } = this.#stop;
    signal.throwIfAborted();
    const when = (error: unknown, attempt: number): boolean => {
      if (isOutage(error) && attempt === 5 && retry === FOR_GOOD) {
        this.settings.log.warn(`Workflows are waiting for their database: ${messageOf(error)}`);
      }
      return isOutage(error);
    };
    const result = retrying(action, { ...retry, when }, signal);
    this.#underWay.add(result);
    try {
      return await result;
    } catch (error) {
      throw signal.aborted ? closedError() : error;
    } finally {
      this.#underWay.delete(result);
    }
  }

  #inTurn<Value, Answer>(
    change: Mutation<Value>,
    answer: (session: StoreSession, value: Value) => Promise<Answer> | Answer,
  ): Promise<Answer> {
    const turn = this.#lastTurn.then(async () => {
      // SQLite never waits, so transactions in a row would keep timers and I/O from running.
      await nextTurn();
      this.#stop.signal.throwIfAborted();
      // A transaction that fails leaves these rows changed, so only a commit hands them on.
      const last = this.#lastUnit;
      this.#lastUnit = undefined;
      const done = await this.#store.write(async (session, meta) => {
        const unit = new UnitOfWork(session, meta, this.settings, this.plans, last);
        const value = await change(unit);
        return { unit, ...(await this.#conclude(unit)), result: await answer(session, value) };
      });
      const { unit, wakeAt } = done;
      const followsOthers = unit.meta.revision !== this.revision;
      this.revision = unit.revision;
      this.#lastUnit = unit;
      this.#reads.answered();
      done.deliver();
      this.commits$.next({ unit, followsOthers, wakeAt });
      return done.result;
    });
    this.#lastTurn = turn.catch(() => undefined);
    return noted(turn, this.#writes);
  }

  async #conclude(unit: UnitOfWork): Promise<{ deliver: () => void; wakeAt: number }> {
    await releaseJoins(unit);
    await endInstances(unit);
    await unit.saveWork();
    const { dueAt, stuckAt } = await deadlinesOf(unit);
    if (dueAt <= unit.now) await endDelays(unit);
    if (!this.isClosing) await assignJobs(unit);
    if (stuckAt <= unit.now) await raiseStuck(unit);
    const deliver = await this.#outbox.exchange(unit);
    await unit.finish();
    return { deliver, wakeAt: Math.min(dueAt, stuckAt, unit.soonestStuckAt) };
  }
}

/** An error that is no outage is an answer too. */
function noted<Result>(work: Promise<Result>, contact: Contact): Promise<Result> {
  work.then(contact.answered, (error: unknown) => {
    if (isOutage(error)) contact.failed(error);
    else contact.answered();
  });
  return work;
}
