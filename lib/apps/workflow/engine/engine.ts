import { setImmediate as nextTurn } from 'node:timers/promises';
import { Subject } from 'rxjs';
import { messageOf, SluiceError } from '../../../base/errors.js';
import { outageRetry, retrying, type RetryOptions } from '../../../base/retry.js';
import { warn } from '../../../base/warn.js';
import type { Report } from '../model/messages.js';
import type { Session } from '../store/session.js';
import { isOutage, type Store } from '../store/store.js';
import type { MetaRow } from '../store/tables.js';
import { assignJobs } from './assign.js';
import { deadlinesOf, endDelays, raiseStuck } from './deadlines.js';
import { endInstances } from './instances.js';
import { releaseJoins } from './joins.js';
import type { Outbox } from './outbox.js';
import { Plans } from './plans.js';
import { refuseReport, takeReports } from './reports.js';
import { Round } from './round.js';
import type { Settings } from './settings.js';

type Change<Result> = (round: Round) => Promise<Result>;

/** A caller gets an error after about half a minute. The service's own work waits for good. */
export const FOR_A_CALLER = outageRetry(undefined, isOutage);
const FOR_GOOD = { ...FOR_A_CALLER, attempts: Infinity, maxDelayMs: 2000 };

/**
 * Turns of the event loop in which the quick jobs of one round can report for the next. Without
 * them, such jobs fall into two groups that take a commit each.
 */
const GATHERING_TURNS = 4;

export const closedError = (): SluiceError => new SluiceError('The workflow service is closed.');

/** What a commit has brought about. */
interface Commit {
  readonly round: Round;
  /** Another service has written since this one last did. */
  readonly followsOthers: boolean;
  /** When time alone will next call for a round. */
  readonly wakeAt: number;
}

/** Runs rounds, one at a time: a change, and then all that follows from it. */
export class Engine {
  readonly plans = new Plans();
  readonly commits$ = new Subject<Commit>();
  /** The latest that this service has seen. */
  revision: number;
  /** A closing service starts no job. */
  isClosing = false;
  readonly #store: Store;
  readonly #outbox: Outbox;
  readonly #stop = new AbortController();
  readonly #underWay = new Set<Promise<unknown>>();
  #lastTurn: Promise<unknown> = Promise.resolve();
  #lastRound: Round | undefined;
  #inbox: { readonly reports: Report[]; readonly taken: Promise<void> } | undefined;
  #lastTaken: Promise<unknown> = Promise.resolve();

  constructor(
    store: Store,
    outbox: Outbox,
    readonly settings: Settings,
    meta: MetaRow,
  ) {
    this.#store = store;
    this.#outbox = outbox;
    this.revision = meta.revision;
  }

  read<Result>(work: (session: Session) => Promise<Result>, isOwn = false): Promise<Result> {
    return this.#persist(() => this.#store.read(work), isOwn ? FOR_GOOD : FOR_A_CALLER);
  }

  /** `answer` reads the state that the round leaves. */
  request<Value, Answer>(
    change: Change<Value>,
    answer: (session: Session, value: Value) => Promise<Answer> | Answer,
  ): Promise<Answer> {
    return this.#persist(() => this.#inTurn(change, answer), FOR_A_CALLER);
  }

  /** A round of the service's own. */
  advance(change: Change<unknown> = () => Promise.resolve()): Promise<void> {
    return this.#persist(() => this.#inTurn(change, () => undefined), FOR_GOOD);
  }

  /** Resolves once they are committed. What comes during a round shares the next. */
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
      await this.advance((round) => takeReports(round, reports));
    } catch (error) {
      if (this.#stop.signal.aborted) throw error;
      // If the database is at fault and not the report, this fails too, and ends the service.
      if (reports.length <= 1)
        return this.advance((round) => refuseReport(round, reports[0], error));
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
        warn(`Workflows are waiting for their database: ${messageOf(error)}`);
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
    change: Change<Value>,
    answer: (session: Session, value: Value) => Promise<Answer> | Answer,
  ): Promise<Answer> {
    const turn = this.#lastTurn.then(async () => {
      // SQLite never waits, so rounds in a row would keep timers and I/O from running.
      await nextTurn();
      this.#stop.signal.throwIfAborted();
      // A round that fails leaves these rows changed, so only a commit hands them on.
      const last = this.#lastRound;
      this.#lastRound = undefined;
      const done = await this.#store.write(async (session, meta) => {
        const round = new Round(session, meta, this.settings, this.plans, last);
        const value = await change(round);
        return { round, ...(await this.#conclude(round)), result: await answer(session, value) };
      });
      const { round, wakeAt } = done;
      const followsOthers = round.meta.revision !== this.revision;
      this.revision = round.revision;
      this.#lastRound = round;
      done.deliver();
      this.commits$.next({ round, followsOthers, wakeAt });
      return done.result;
    });
    this.#lastTurn = turn.catch(() => undefined);
    return turn;
  }

  async #conclude(round: Round): Promise<{ deliver: () => void; wakeAt: number }> {
    await releaseJoins(round);
    await endInstances(round);
    await round.saveWork();
    const { dueAt, stuckAt } = await deadlinesOf(round);
    if (dueAt <= round.now) await endDelays(round);
    if (!this.isClosing) await assignJobs(round);
    if (stuckAt <= round.now) await raiseStuck(round);
    const deliver = await this.#outbox.exchange(round);
    await round.finish();
    return { deliver, wakeAt: Math.min(dueAt, stuckAt, round.soonestStuckAt) };
  }
}
