import type { Subscriber } from 'rxjs';
import { every, soon, type Timer } from '../../base/clock.js';
import type { Inlet } from '../../kernel/flow/inlet.js';
import type { Detail } from '../../kernel/meters/watched.js';
import { Receipt } from '../../kernel/runs/receipt.js';
import type { Member } from '../../kernel/runs/run.js';
import type { SourceAccount } from '../commits/account.js';
import type { Entry } from '../stores/shelf.js';
import { StoredShelf } from '../stores/stored-shelf.js';
import { ALL, Closer } from './closer.js';
import { timeReader } from './event-time.js';
import { InputClock, isOngoing, timedMembers, type TimedFeeder } from './input-clock.js';
import { KeyedStage, type Plan } from './keyed-stage.js';
import { LateRecords } from './late-records.js';
import type { TimeOptions } from './options.js';
import { SharedTime } from './shared-time.js';
import { StoredTime, type TimeMark } from './time-mark.js';
import { missingGrace, watermarkOf } from './watermark.js';

const NO_PARTITIONS: readonly object[] = [];

/**
 * A stage loads its watermark, and then works. At the end it needs one commit to learn what is still due,
 * and having closed that it stays for another, since a rollback would bring it back.
 */
type Phase = 'new' | 'loading' | 'working' | 'ending' | 'closing' | 'closed' | 'done';

export interface TimedPlan extends Plan {
  readonly time: number;
  readonly clock: InputClock;
}

/**
 * A keyed stage with a watermark. That moves only at a cut, when no record is on its way here. What it
 * has passed is closed once the store has it, so a crash cannot take the watermark back.
 */
export abstract class TimeStage<T, R, P extends TimedPlan>
  extends KeyedStage<T, R, P>
  implements TimedFeeder
{
  readonly keepsTime = true;
  watermark = -Infinity;
  protected readonly clocks = new Map<Inlet<T>, InputClock>();
  protected readonly timeOf: (time: unknown) => number;
  readonly #options: TimeOptions<T>;
  readonly #shape: string;
  readonly #partitions: readonly [{ readonly id: string; readonly stage: TimedFeeder }];
  readonly #late: LateRecords;
  #closer: Closer | undefined;
  #stored: StoredTime | undefined;
  /** Set if other processes may run it too, each for its own partitions. */
  #shared: SharedTime | undefined;
  #phase: Phase = 'new';
  #closesAll = false;
  /** The phase and the watermark of the commit that is under way. */
  #prepared = { phase: 'new' as Phase, watermark: -Infinity };
  #hasApplied = false;
  #loads = 0;
  #ticks: Timer | undefined;

  /** `shape` names the options that stored keys depend on. */
  constructor(subscriber: Subscriber<R>, kind: string, options: TimeOptions<T>, shape: string) {
    super(subscriber, kind, options);
    this.#options = options;
    this.#shape = shape;
    this.#partitions = [{ id: this.part, stage: this }];
    this.timeOf = timeReader(this.name);
    this.#late = new LateRecords(this.name, this.member);
    this.addInput(this.inlet);
    timedMembers.add(this.member);
  }

  /** Applies a record, and gives false if it came too late for any of that. */
  protected abstract applyInTime(value: T, plan: P): boolean;

  /** Emits and removes all of the entry that is due by `upTo`. */
  protected abstract close(entry: Entry, upTo: number): void;

  abstract get earliest(): number;

  get member(): Member {
    return this.outlet.member;
  }

  get isOver(): boolean {
    return this.#phase === 'done' && this.#closesAll;
  }

  get isOngoing(): boolean {
    return [...this.clocks.values()].some((clock) => clock.isOngoing);
  }

  get hasWork(): boolean {
    if (this.#phase !== 'working') return false;
    const isBehind = this.#nextWatermark(false) > this.watermark;
    return isBehind || this.#shared?.hasWork === true;
  }

  /** All that was due by this has been emitted. */
  protected get closedUpTo(): number {
    return this.#closer?.closedUpTo ?? -Infinity;
  }

  protected get isShared(): boolean {
    return this.#shared !== undefined;
  }

  override detail(): Detail {
    const watermark = this.watermark > -Infinity ? this.watermark : undefined;
    return { ...super.detail(), watermark, late: this.#late.count };
  }

  meet(account: SourceAccount): void {
    for (const clock of this.clocks.values()) clock.meet(account);
    if (isOngoing(account)) this.#checkGrace();
  }

  override complete(): void {
    this.completeInput(this.inlet);
  }

  prepare(): undefined {
    const [phase, before] = [this.#phase, this.watermark];
    if (phase === 'new' || phase === 'loading' || this.outlet.isStopped) return;
    if (phase === 'working' || phase === 'ending')
      this.watermark = Math.max(before, this.#nextWatermark(true));
    if (this.#hasApplied || this.watermark > before || this.#shared?.hasNews) this.#save();
    this.#prepared = { phase, watermark: this.watermark };
    this.reviewSides?.();
  }

  committed(): undefined {
    const [closer, { phase, watermark }] = [this.#closer, this.#prepared];
    if (!closer || this.outlet.isStopped || this.#phase === 'loading' || this.#phase === 'done')
      return;
    if (phase !== 'loading' && !this.#shared) this.#stored?.committed();
    if (this.#shared) this.#shared.mayCloseMore = false;
    if (phase === 'ending') this.#phase = 'closing';
    if (phase === 'closed') this.#phase = 'done';
    const upTo = this.#phase === 'closing' && this.#closesAll ? ALL : this.#closable(watermark);
    const isNews = phase === 'ending' || closer.isBehind(upTo);
    if (isNews && upTo > -Infinity && phase !== 'closed') closer.ask(upTo);
    this.wake();
  }

  rollBack(): Promise<void> | undefined {
    this.#hasApplied = false;
    return this.#stored && !this.outlet.isStopped ? this.#load(this.#stored) : undefined;
  }

  refresh(): Promise<void> | undefined {
    return this.rollBack();
  }

  /** Called at each cut, when an input ends, and now and then. */
  protected reviewSides?(): void;

  /** Numbers of its own that are committed with its watermark. */
  protected get notes(): TimeMark['notes'] {
    return [];
  }

  protected set notes(_notes: TimeMark['notes']) {
    // Only sessions have any.
  }

  protected addInput(inlet: Inlet<T>): void {
    const { idleMs = 60_000 } = this.#options;
    this.clocks.set(inlet, new InputClock(inlet, idleMs ?? Infinity, this.clocks.size));
  }

  protected completeInput(inlet: Inlet<T>): void {
    (this.clocks.get(inlet) as InputClock).hasEnded = true;
    this.reviewSides?.();
    this.commits?.wake();
    if ([...this.clocks.values()].every(({ hasEnded }) => hasEnded)) super.complete();
  }

  protected override begin(): void {
    this.join();
    for (const other of this.commits?.participants.live ?? []) {
      if (other instanceof TimeStage)
        for (const clock of other.clocks.values()) clock.meetStage(this.#partitions[0]);
    }
    soon(this.wake.bind(this));
  }

  protected apply(value: T, plan: P): void {
    const partitions = this.receipt?.partitions ?? NO_PARTITIONS;
    this.#shared?.noteHome(partitions);
    const isInTime = this.applyInTime(value, plan);
    plan.clock.note(partitions, plan.time);
    this.#hasApplied = true;
    if (!isInTime) this.#takeLate(value, plan.time);
  }

  /** Its results are a partition of their own to the next stage with a watermark. */
  protected override claim(): Receipt | undefined {
    const own = this.receipt?.claim();
    if (!own || own.partitions === this.#partitions) return own;
    return new Receipt(own.settle.bind(own), own.stake, this.#partitions);
  }

  protected override work(): void {
    if (this.#phase === 'new') this.#open();
    if (this.#phase !== 'loading') super.work();
  }

  protected override step(): boolean {
    return (this.#closer as Closer).step() || super.step() || this.#end();
  }

  protected override isEmpty(): boolean {
    return this.#phase === 'done' && super.isEmpty();
  }

  protected override cancel(): void {
    this.#ticks?.unsubscribe();
    this.#closer?.cancel();
    // Now, since `retry()` makes a new stage that reads the mark before the next commit.
    if (this.#hasApplied) this.#save();
    // An entry that was being closed has a receipt of the stage's own.
    if (this.receipt?.partitions === this.#partitions) this.receipt.abandon();
    super.cancel();
  }

  #closable(watermark: number): number {
    return Math.min(watermark, this.#shared?.limit ?? Infinity);
  }

  #open(): void {
    this.#phase = 'working';
    this.#closer = new Closer(this.shelf, {
      member: this.member,
      commits: this.commits,
      wake: this.wake.bind(this),
      isOthers: (key) => this.#shared?.isOthers(key) === true,
      close: this.#closeKey.bind(this),
    });
    const { graceMs, idleMs = 60_000 } = this.#options;
    if (this.outlet.isStopped) return;
    if (graceMs !== undefined) {
      const wakeIfDue = (): void => {
        if (!this.outlet.isStopped && this.hasWork) this.commits?.wake();
      };
      const look = (): void => {
        wakeIfDue();
        this.#shared?.poll(this.#closer?.isFull === true).then(wakeIfDue, this.#failRun);
        this.reviewSides?.();
      };
      this.#ticks = every(Math.min(1000, Math.ceil((idleMs ?? Infinity) / 2)), look, {
        isBackground: true,
      });
    }
    if (!this.ledger) return;
    const { name } = this.ledger.shelfName('entries', this.part, this.store);
    this.#stored = new StoredTime(this.ledger, `${name}/${this.part}`, this.name, this.#shape);
    // Under `retry()`, the commit of an earlier subscription may be on its way.
    void this.#load(this.#stored, this.commits?.latest);
  }

  async #load(stored: StoredTime, after?: Promise<void>): Promise<void> {
    const turn = ++this.#loads;
    this.#phase = 'loading';
    this.#closer?.reset();
    try {
      await after;
      const [clocks, alone] = [[...this.clocks.values()], await stored.load()];
      const { ledger, shelf } = this;
      if (!ledger || !(shelf instanceof StoredShelf)) return;
      const shared = new SharedTime(ledger, stored, clocks, shelf);
      const ofPartitions = await shared.load();
      if (this.outlet.isStopped || turn !== this.#loads) return;
      this.#shared = clocks.every(({ isShared }) => isShared) ? shared : undefined;
      const { highs, notes } = this.#shared ? ofPartitions : alone;
      const watermark = Math.max(alone.watermark ?? -Infinity, ofPartitions.watermark ?? -Infinity);
      clocks.forEach((clock, at) => {
        clock.restore(highs[at] ?? []);
        clock.peers = this.#shared?.peers ?? new Map();
      });
      this.watermark = watermark;
      this.notes = notes;
      this.#phase = 'working';
      this.#prepared = { phase: 'loading', watermark };
      // So a process that had it until now learns that it has it no more.
      this.#save();
      this.commits?.wake();
      // A shared stage closes nothing before its partitions' marks are stored.
      if (watermark > -Infinity && !this.#shared) this.#closer?.ask(watermark);
      this.wake();
    } catch (error) {
      this.#failRun(error);
    }
  }

  readonly #failRun = (error: unknown): void => {
    if (!this.outlet.isStopped) this.member.run.fail(error);
  };

  #save(): void {
    this.#hasApplied = false;
    const watermark = this.watermark > -Infinity ? this.watermark : undefined;
    (this.#shared ?? this.#stored)?.save({
      watermark,
      notes: this.notes,
      highs: [...this.clocks.values()].map(({ highs }) => highs),
    });
  }

  #nextWatermark(isAtCut: boolean): number {
    return watermarkOf([...this.clocks.values()], this.#options.graceMs, isAtCut);
  }

  #checkGrace(): void {
    if (this.#options.graceMs !== undefined) return;
    const error = missingGrace(this.name, [...this.clocks.values()]);
    if (error) this.member.run.fail(error);
  }

  #closeKey(key: string, upTo: number): void {
    this.#shared?.noteHome(undefined);
    const receipt = this.commits?.receipt(this.#partitions, this.ledger !== undefined);
    this.receipt = receipt;
    const entry = this.shelf.open(key);
    if (entry.due !== undefined && entry.due <= upTo) this.close(entry, upTo);
    this.#hasApplied = true;
    this.receipt = undefined;
    receipt?.release();
    this.outlet.shareEventLoop();
  }

  #end(): boolean {
    const closer = this.#closer as Closer;
    if (!this.hasInputEnded || this.hasRecords) return false;
    if (this.#phase === 'working') {
      this.#checkGrace();
      // What is in memory would be lost.
      this.#closesAll = !this.ledger || !(this.member.isDraining || this.isOngoing);
      this.#phase = this.ledger ? 'ending' : 'closing';
      if (this.ledger) this.commits?.cutNow();
      else closer.ask(ALL);
      return !this.ledger;
    }
    if (this.#phase !== 'closing' || !closer.isThrough) return false;
    this.#hasApplied &&= !this.#closesAll;
    // The next run of a complete input has a time of its own.
    if (this.#closesAll) this.#stored?.save(undefined);
    this.#phase = this.ledger ? 'closed' : 'done';
    if (this.ledger) this.commits?.cutNow();
    return false;
  }

  #takeLate(value: T, time: number): void {
    const { onLate } = this.#options;
    this.#late.count++;
    if (onLate) {
      this.waitFor(value, () => onLate(value));
    } else {
      const shelf = this.ledger?.shelf('entries', `late:${this.part}`, this.store);
      this.#late.keep(value, time, this.watermark, shelf);
    }
  }
}
