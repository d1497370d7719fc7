import { wallTime } from '../../base/clock.js';
import type { Happening, RunEvent } from '../../base/events.js';
import { warningLog, type Log } from '../../base/log.js';
import { Outage } from '../../base/outage.js';
import { reasonOf } from '../../base/reason.js';
import { Meter } from '../meters/meter.js';
import { making, type NamedPlace, type Place } from '../meters/place.js';
import { Counters, type Tuning } from '../meters/stats.js';
import type { Watched } from '../meters/watched.js';
import type { RunCommits } from './commits.js';
import { presentContext } from './own-context.js';
import type { Tracing } from './tracing.js';
import { Turn } from './turn.js';
import { Watch } from './watch.js';

const UNWATCHED = new Meter(() => false);

/** Where a new member joins a run: the inlet that it feeds. */
export interface Anchor {
  readonly member: Member;
  /** The inlet takes what a handler returned. */
  readonly isInner: boolean;
  /** The inlet is the end of a run, and no stage. */
  readonly isEnd?: boolean | undefined;
  /** The inlet takes the results of this branch. */
  readonly branch?: BranchScope | undefined;
}

/** A sub-pipeline of a stage, and the members in it at any depth. */
export interface BranchScope {
  readonly label: number;
  readonly members: Set<Member>;
}

/** What a run asks of a source or stage. */
export interface MemberHooks {
  drain?(): void;
  abort?(): void;
  /** Start no more records that their source can deliver again. */
  giveBack?(): void;
  /** A source gets nothing more until it acknowledges. Let go of what waits for more records. */
  flush?(): void;
  /** It holds records until a time of its own, and then asks for a commit. None is due before. */
  setsPace?(): boolean;
  /** The run has got commits. */
  onCommits?(): void;
  hasBegunToAcknowledge?(): boolean;
  /** The member's `isPaused` has changed. */
  onPauseChanged?(): void;
  /** The run has failed, and a subscriber that it does not own may need to hear of it. */
  report?(error: unknown): void;
  unfinished?(): number;
}

/** A stock operator that has records. */
export interface StockKeeper {
  readonly name: string;
  readonly unfinished: number;
  /** It keeps receipts that only a later record can set free. */
  readonly waitsForMore?: boolean;
  flush?(): void;
}

/** How much one stock operator may hold before its source is paused. */
export interface StockLimits {
  /** Values that wait in `concatMap`, `mergeMap` or an input of `zip`. 16 by default. */
  readonly maxQueued: number;
  /** Values under way in `mergeMap`, `delay` or `observeOn`. 1,000 by default. */
  readonly maxActive: number;
  /** Records in a buffer or window that closes by time or by a signal. 10,000 by default. */
  readonly maxBuffered: number;
}

export const DEFAULT_LIMITS: StockLimits = { maxQueued: 16, maxActive: 1000, maxBuffered: 10_000 };

/** What works through a batch record by record, so that a smaller one takes less time. */
export interface Splitter {
  readonly isBehind: boolean;
  /** False for one that has turned out to take batches whole. */
  readonly isSplitting?: boolean;
}

interface Listener {
  readonly name: string;
  readonly onEvent: (event: RunEvent) => unknown;
  /** Without a log of the user's, what `onEvent` is told needs no line. */
  readonly hasLog: boolean;
}

const isAtWork = ({ counters }: Member): boolean => counters.active + counters.queued > 0;

/** What the sources and stages of one pipeline share. A bare `subscribe()` gets one too. */
export class Run {
  readonly turn = new Turn();
  readonly watch = new Watch();
  readonly members = new Set<Member>();
  /** The stock operators that have records of this run. */
  readonly keepers = new Set<StockKeeper>();
  /** The stages that take batches apart, and whether records wait in each. */
  readonly splitters = new Set<Splitter>();
  /** One of its sources never ends by itself. */
  isEndless = false;
  /** One of its sources acknowledges or keeps a checkpoint, so what is finished will not come again. */
  acknowledges = false;
  commits: RunCommits<Member> | undefined = undefined;
  limits = DEFAULT_LIMITS;
  log: Log = warningLog;
  listener: Listener | undefined = undefined;
  tracing: Tracing | undefined = undefined;
  readonly inOwnContext = presentContext();
  readonly outages = this.watch.outages;
  isPaused = false;
  isDraining = false;
  /** How long the drain waits for a read whose item would not come again. */
  lastReadMs = 0;
  isAborted = false;
  /** Set while a handle watches the run. */
  onFailure: ((error: unknown) => void) | undefined;
  /** Those of the runs that it has adopted, which their stages go on using. */
  #adoptedCommits: RunCommits<Member>[] = [];
  readonly #closing = new Set<Member>();
  readonly #whenClosed: (() => void)[] = [];
  #aborting: AbortController | undefined;

  /** Fires when it is aborted, for work that outlasts its member's hooks, such as closing a sink. */
  get signal(): AbortSignal {
    if (this.isAborted) return AbortSignal.abort();
    return (this.#aborting ??= new AbortController()).signal;
  }

  get isOver(): boolean {
    return this.members.size === 0;
  }

  /** A listener that fails must not fail the record that it hears of. */
  tell(happening: Happening): boolean {
    if (happening.type === 'outage') this.watch.noteError(happening.stage, happening.error);
    if (!this.listener) return false;
    const { name, onEvent, hasLog } = this.listener;
    new Promise((resolve) => {
      resolve(onEvent({ ...happening, run: name, at: wallTime() }));
    }).catch((error: unknown) => {
      this.log.error(`onEvent failed: ${reasonOf(error)}`);
    });
    return !hasLog;
  }

  setPaused(isPaused: boolean): void {
    if (isPaused === this.isPaused) return;
    this.isPaused = isPaused;
    for (const member of [...this.members]) member.hooks.onPauseChanged?.();
  }

  drain(): void {
    this.isDraining = true;
    for (const member of [...this.members]) if (member.drains) member.hooks.drain?.();
    this.setPaused(false);
  }

  /**
   * For a drain that takes long. An endless source's records can as well wait for the next run. Every stage
   * stops at once, so no record overtakes one that is handed back. A commit needs all that is under way.
   */
  giveBack(): void {
    if (!this.isEndless || !this.acknowledges || this.commits) return;
    this.log.warn('The drain takes long, so records that still wait are left with their source.');
    for (const member of this.members) if (member.drains) member.hooks.giveBack?.();
  }

  /** Says no while records are under way, since those join the batches first. */
  flush(): boolean {
    const members = [...this.members];
    if (members.some(isAtWork)) return false;
    for (const holder of [...members.map(({ hooks }) => hooks), ...this.keepers]) holder.flush?.();
    return !members.some(isAtWork);
  }

  abort(): void {
    this.isAborted = true;
    for (const commits of this.#allCommits) commits.abort();
    for (const member of [...this.members]) member.hooks.abort?.();
    this.#aborting?.abort();
  }

  /** Ends the run from the side, so that no `catchError` sees the error. */
  fail(error: unknown): void {
    const members = [...this.members];
    this.onFailure?.(error);
    for (const member of members) member.hooks.report?.(error);
    this.abort();
  }

  get unfinished(): number {
    let count = 0;
    for (const member of this.members) if (member.drains) count += member.hooks.unfinished?.() ?? 0;
    for (const { unfinished } of this.keepers) count += unfinished;
    return count;
  }

  /** Makes the end of the run wait until `member` has left. */
  awaitClosing(member: Member): void {
    this.#closing.add(member);
  }

  /** For when the pipeline has completed: waits for the last commit, and then for those that close. */
  whenFinished(callback: () => void): void {
    const close = (): void => {
      this.whenClosed(callback);
    };
    const all = this.#allCommits;
    const next = (): void => {
      const commits = all.pop();
      if (commits) commits.finish(next);
      else close();
    };
    next();
  }

  /** Says later whether all that has been done so far is stored. With no store, it says yes at once. */
  afterCommit(settle: (isCommitted: boolean) => void): void {
    if (this.commits === undefined && this.#adoptedCommits.length === 0) {
      settle(true);
      return;
    }
    const all = this.#allCommits;
    let [left, areAll] = [all.length, true];
    for (const commits of all) {
      commits.afterCommit((isCommitted) => {
        areAll &&= isCommitted;
        if (--left === 0) settle(areAll);
      });
    }
  }

  get #allCommits(): RunCommits<Member>[] {
    return this.commits ? [...this.#adoptedCommits, this.commits] : [...this.#adoptedCommits];
  }

  whenClosed(callback: () => void): void {
    if (this.#closing.size === 0) callback();
    else this.#whenClosed.push(callback);
  }

  remove(member: Member): void {
    this.members.delete(member);
    if (this.members.size === 0) {
      this.turn.dispose();
      for (const outage of this.outages) outage.forget();
    }
    if (this.#closing.delete(member) && this.#closing.size === 0) {
      for (const callback of this.#whenClosed.splice(0)) callback();
    }
  }

  /**
   * Takes over a run that nobody watches, once its values turn up at `anchor`: a source that was
   * resubscribed behind `share`, or whose first subscriber has left.
   */
  adopt(orphan: Run, anchor: Anchor): void {
    const members = new Set(orphan.members);
    for (const member of members) {
      const isClosing = orphan.#closing.has(member);
      member.leave();
      member.join(member.anchor && members.has(member.anchor.member) ? member.anchor : anchor);
      if (isClosing) this.awaitClosing(member);
    }
    const all = new Set([...this.#adoptedCommits, ...orphan.#allCommits]);
    this.#adoptedCommits = [...all].filter((one) => one !== this.commits && !one.isSpent);
    orphan.#adoptedCommits = [];
    this.isEndless ||= orphan.isEndless;
    this.acknowledges ||= orphan.acknowledges;
    if (this.isDraining) this.drain();
  }
}

/** One subscription of a source or stage, as its run sees it. */
export class Member {
  readonly counters = new Counters();
  run!: Run;
  anchor: Anchor | undefined;
  /** False inside what a handler returned, which a drain lets run to its end. */
  drains = true;
  meter = UNWATCHED;
  readonly outage = new Outage(
    () => this.label,
    () => this.run,
  );
  readonly watched: Watched;
  #place!: Place;
  #own: NamedPlace | undefined;
  #branches: readonly BranchScope[] = [];

  /** A member without a name does not show in `stats()`. One without an anchor begins a run. */
  constructor(
    readonly name: string | undefined,
    anchor: Anchor | undefined,
    readonly hooks: MemberHooks = {},
    watched: Omit<Watched, 'counters'> = { kind: 'stage', hooks: {} },
  ) {
    this.watched = { ...watched, counters: this.counters };
    this.join(anchor);
  }

  get isDraining(): boolean {
    return this.drains && this.run.isDraining;
  }

  get isPaused(): boolean {
    return this.drains && this.run.isPaused;
  }

  /** Its name in `stats()`. */
  get label(): string {
    if (this.#own?.label === '') this.run.watch.root.list();
    return this.#own?.label ?? this.anchor?.member.label ?? 'A stage';
  }

  /** What `tune` has set for the stages of this name and place. */
  get tuned(): Tuning {
    return this.#own?.row.tuned ?? {};
  }

  /** Counts a record that was given up on. Unless that fails the run, it is a dead letter. */
  noteFailure(error: unknown, value: unknown, onError: unknown): void {
    const stage = this.label;
    this.counters.failed++;
    if (this.#own) this.run.watch.noteError(stage, error, { value });
    if (onError === 'fail') this.blame(error);
    else this.run.tell({ type: 'dead-letter', stage, error, value });
  }

  /** Says that an error on its way to the end of the run began here, unless it is known already. */
  blame(error: unknown, isBefore = false): void {
    this.run.watch.blame(error, this.#own && this, isBefore);
  }

  join(anchor: Anchor | undefined): void {
    this.anchor = anchor;
    this.run = anchor ? anchor.member.run : new Run();
    this.drains = !anchor || (anchor.member.drains && !anchor.isInner);
    const { root, sampler } = this.run.watch;
    this.#place = anchor ? anchor.member.#place : root;
    if (anchor?.branch) this.#place = this.#place.branch(anchor.branch.label);
    this.#branches = anchor ? anchor.member.#branches : [];
    if (anchor?.branch) this.#branches = [...this.#branches, anchor.branch];
    for (const { members } of this.#branches) members.add(this);
    if (this.name !== undefined) {
      const operator = making.operator < this.run.watch.bornAt ? making.operator : undefined;
      this.#own = this.#place.feeder(this.name, anchor?.isInner ?? false, sampler.addRow, operator);
      this.#own.row.add(this.watched);
      this.#place = this.#own;
      this.meter = this.#own.row.meter;
    }
    this.run.members.add(this);
  }

  leave(): void {
    this.outage.forget();
    this.#own?.row.retire(this.watched);
    for (const { members } of this.#branches) members.delete(this);
    this.run.remove(this);
  }
}
