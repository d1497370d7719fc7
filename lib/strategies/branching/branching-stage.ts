import type { Observable, OperatorFunction, Subscriber } from 'rxjs';
import { SluiceError } from '../../base/errors.js';
import { Fifo } from '../../base/fifo.js';
import type { Key } from '../../base/key.js';
import type { Rule } from '../../base/options.js';
import { type Inlet } from '../../kernel/flow/inlet.js';
import { atAnyPace, roomFor } from '../../kernel/flow/room.js';
import type { Held, Item } from '../../kernel/flow/item.js';
import { Stage, stageOperator } from '../../kernel/flow/stage.js';
import { commonestKey } from '../../kernel/lanes/lines.js';
import type { Observation } from '../../kernel/meters/meter.js';
import type { StageStats } from '../../kernel/meters/stats.js';
import { Branch, type Parcel, type Trunk } from './branch.js';

export const MOST_BRANCHES = 1000;

export const branchesRule = (what: string, isOne: (entry: unknown) => boolean): Rule => ({
  takes: `an array of 1 to 1,000 ${what}`,
  accepts: (list) =>
    Array.isArray(list) && list.length > 0 && list.length <= MOST_BRANCHES && list.every(isOne),
});

/** Gives the index of the branch that takes a value. Or all take it, or the least busy with room. */
export type Chooser<T> = ((value: T) => number) | 'all' | 'least-busy';

interface BranchingSettings<T, R> {
  readonly name: string;
  readonly prefetch: number | undefined;
  /** How many records may wait by default. */
  readonly lookAhead?: number;
  /** The branches are copies of one pipeline, and share their lines in `stats()`. */
  readonly areClones?: boolean;
  /** The key that keeps a value to one of the copies, to name a hot one. */
  readonly keyOf?: ((value: T) => Key) | undefined;
  /** These two are called for each subscription. */
  readonly operators: () => readonly OperatorFunction<T, R>[];
  readonly chooser: () => Chooser<T>;
}

/**
 * Sends items into sub-pipelines, and merges their results. Each branch is paused on its own: behind
 * `groupBy`, one that is full would stop them all.
 */
class BranchingStage<T, R> extends Stage<T, R> implements Trunk<T, R> {
  readonly #settings: BranchingSettings<T, R>;
  readonly #choose: Chooser<T>;
  readonly #branches: Branch<T, R>[] = [];
  /** Items for whichever branch is least busy. */
  readonly #unassigned = new Fifo<Parcel<T>>();
  readonly #results = new Fifo<{ readonly item: Item<R>; readonly collector: Inlet<R> }>();
  /** Branches where something has changed, so that idle and full ones cost nothing. */
  readonly #changed = new Set<Branch<T, R>>();
  #sent = 0;

  constructor(subscriber: Subscriber<R>, settings: BranchingSettings<T, R>) {
    const { name, prefetch, lookAhead } = settings;
    super(subscriber, { name, room: atAnyPace(roomFor(prefetch, lookAhead)) });
    this.#settings = settings;
    this.#choose = settings.chooser();
  }

  override connect(upstream: Observable<T>): void {
    const { name, operators, areClones } = this.#settings;
    const pipelines = operators();
    this.counters.concurrency = pipelines.length;
    this.#branches.push(...pipelines.map((_, index) => new Branch(this, areClones ? 0 : index)));
    for (const [index, operator] of pipelines.entries()) {
      this.#branches[index]?.open(`${name}: branch ${index + 1}`, operator);
    }
    if (this.#branches.every(({ endsInSink }) => endsInSink)) this.outlet.markAsSink();
    super.connect(upstream);
  }

  collect(item: Item<R>, collector: Inlet<R>): void {
    this.#results.push({ item, collector });
    this.wake();
  }

  attend(branch: Branch<T, R>): void {
    this.#changed.add(branch);
    this.wake();
  }

  override observe(): Observation {
    const [slots, hasWaiting] = [this.#branches.length, this.counters.queued > 0];
    if (this.#settings.keyOf && hasWaiting && !this.outlet.isBlocked) {
      const idle = this.#branches.filter(({ load }) => load === 0).length;
      if (idle > 0) return { slots, busy: slots - idle, keyBound: idle };
    }
    return { slots, blocked: this.outlet.isBlocked || hasWaiting ? slots : 0 };
  }

  hotKey(): StageStats['hotKey'] {
    const { keyOf } = this.#settings;
    const values = this.#branches.flatMap(({ waiting }) =>
      [...waiting].map(({ item }) => item.value),
    );
    return keyOf && commonestKey(values, (value) => [keyOf(value)]);
  }

  nature(): 'copies' | undefined {
    return this.#settings.areClones ? 'copies' : undefined;
  }

  protected enqueue(item: Item<T>): void {
    const parcel = { item, takers: this.#choose === 'all' ? this.#branches.length : 1 };
    if (this.#choose === 'all') {
      for (const branch of this.#branches) this.#assign(parcel, branch);
      return;
    }
    let branch: Branch<T, R> | undefined;
    try {
      if (this.#choose !== 'least-busy') branch = this.#branches[this.#choose(item.value)];
    } finally {
      if (branch) this.#assign(parcel, branch);
      else this.#unassigned.push(parcel);
    }
  }

  protected work(): void {
    while (this.outlet.hasRoom) {
      const result = this.#results.shift();
      if (result === undefined) break;
      this.outlet.emit(result.item.value, result.item.receipt);
      result.collector.free(result.item);
    }
    for (const branch of this.#changed) {
      this.#changed.delete(branch);
      this.#sendWaiting(branch);
    }
    while (this.#unassigned.first) {
      const branch = this.#leastBusy();
      if (branch === undefined) break;
      this.#send(this.#unassigned, branch);
    }
    if (this.#haveAllEnded()) this.#endEarly();
    else if (this.hasInputEnded && !this.#unassigned.first) this.#endInputs();
  }

  protected isEmpty(): boolean {
    return !this.#results.first && this.#haveAllEnded();
  }

  protected *held(): Iterable<Held> {
    const assigned = new Set(this.#branches.flatMap(({ waiting }) => [...waiting]));
    for (const { item } of [...this.#unassigned, ...assigned, ...this.#results]) yield item;
  }

  protected override cancel(): void {
    for (const { collector } of this.#branches) collector.close();
  }

  #haveAllEnded(): boolean {
    return this.#branches.every(({ hasEnded }) => hasEnded);
  }

  #assign(parcel: Parcel<T>, branch: Branch<T, R>): void {
    branch.waiting.push(parcel);
    this.#changed.add(branch);
  }

  #sendWaiting(branch: Branch<T, R>): void {
    while (branch.waiting.first && (branch.hasRoom || branch.hasEnded)) {
      if (this.outlet.isStopped) return;
      if (branch.hasEnded && !this.#canSkip(branch)) return;
      this.#send(branch.waiting, branch);
    }
  }

  /** A copy can skip an ended branch while others go on. A record of its own would be lost. */
  #canSkip(branch: Branch<T, R>): boolean {
    if (this.#haveAllEnded()) return false;
    if (this.#choose === 'all') return true;
    throw new SluiceError(
      `${this.#settings.name}: branch ${this.#branches.indexOf(branch) + 1} has completed, but ` +
        'there are more records for it. Move take() and the like out of the branch.',
    );
  }

  #send(line: Fifo<Parcel<T>>, branch: Branch<T, R>): void {
    const parcel = line.shift();
    if (parcel === undefined) return;
    this.#sent++;
    branch.send(parcel.item);
    if (--parcel.takers > 0) return;
    parcel.item.receipt?.release();
    this.inlet.free(parcel.item);
  }

  // The search starts one further each time, so that idle branches take turns.
  #leastBusy(): Branch<T, R> | undefined {
    const branches = this.#branches;
    let [best, least]: [Branch<T, R> | undefined, number] = [undefined, Infinity];
    for (let step = 0; step < branches.length && least > 0; step++) {
      const branch = branches[(this.#sent + step) % branches.length];
      const load = branch?.hasRoom && !this.outlet.isStopped ? branch.load : Infinity;
      if (load < least) [best, least] = [branch, load];
    }
    return best;
  }

  #endInputs(): void {
    for (const branch of this.#branches) if (!branch.waiting.first) branch.endInput();
  }

  #endEarly(): void {
    this.hasInputEnded = true;
    this.inlet.close();
  }
}

export function branchingOperator<T, R>(settings: BranchingSettings<T, R>): OperatorFunction<T, R> {
  return stageOperator((subscriber) => new BranchingStage(subscriber, settings));
}
