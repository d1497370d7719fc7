import type { OperatorFunction, Subscriber } from 'rxjs';
import { wallTime } from '../../base/clock.js';
import { Fifo } from '../../base/fifo.js';
import { Item, type Held } from '../flow/item.js';
import { Stake, type Receipt } from '../runs/receipt.js';
import { endlessSubscriber } from '../stock/rxjs-internals.js';
import { Stage, stageOperator, type OpenLine } from '../flow/stage.js';
import type { Observation } from '../meters/meter.js';
import type { StageStats } from '../meters/stats.js';
import type {
  Detail,
  Knobs,
  Nature,
  OrderRole,
  SlowItem,
  WaitingItems,
} from '../meters/watched.js';
import type { Carrier } from './carriers.js';
import { Lane, type LaneHost, type LanePolicy } from './lane.js';
import { commonestKey, type Line } from './lines.js';
import type { LaneStageSettings } from './settings.js';
import { Slots } from './slots.js';

/** A stage that runs a handler in up to `concurrency` lanes. */
export class LaneStage<T, R> extends Stage<T, R> implements LaneHost<T, R> {
  protected readonly policy: LanePolicy<T, R>;
  readonly #isOrdered: boolean;
  readonly #isPinned: boolean;
  readonly #isKeyed: boolean;
  readonly #isAdaptive: boolean;
  readonly #keysOf: LaneStageSettings<T, R>['keysOf'];
  readonly #slots: Slots;
  readonly #line: Line<T>;
  readonly #carrier: Carrier<T, R>;
  readonly #lanes: Lane<T, R>[] = [];
  readonly #pinned: (Lane<T, R> | undefined)[] = [];
  readonly #idle: Lane<T, R>[] = [];
  /** Lanes in the order in which they deliver: as they started if ordered, or as they finished. */
  readonly #delivering = new Fifo<Lane<T, R>>();
  #givesBack = false;

  constructor(subscriber: Subscriber<R>, settings: LaneStageSettings<T, R>) {
    super(subscriber, settings);
    this.policy = settings.policy;
    this.addSplitter(this.policy.gate?.splitter());
    this.#isOrdered = settings.isOrdered ?? false;
    this.#isPinned = settings.isPinned === true && settings.line !== undefined;
    this.#isKeyed = settings.line !== undefined;
    this.#isAdaptive = typeof settings.concurrency !== 'number';
    this.#keysOf = settings.keysOf;
    this.#slots = new Slots(this.outlet.member, settings, this.wake.bind(this));
    this.#line = settings.line?.() ?? new Fifo<Item<T>>();
    this.#carrier = settings.carrier();
    const { outlet } = this;
    const emit = ({ value, receipt }: Held<R>): void => {
      outlet.emit(value, receipt);
    };
    this.#carrier.results.subscribe(endlessSubscriber(emit, outlet.error.bind(outlet)));
  }

  // In the usual case nothing else waits, so this and `passOnAtOnce` pass the lines by.
  takeAtOnce(value: T, receipt: Receipt | undefined): boolean {
    if (this.counters.active >= this.#slots.open || this.#givesBack) return false;
    if ((this.#isKeyed && !this.#line.letThrough) || !this.beginWork()) return false;
    const item = new Item(value, receipt, 0);
    if (!this.#isKeyed || this.#line.letThrough?.(item)) {
      this.#start(item);
    } else {
      // It waits behind its key.
      this.inlet.makeRoomFor(item);
      this.wake();
    }
    this.endWork();
    return true;
  }

  override accept(item: Item<T>): void {
    this.enqueue(item);
    if (this.counters.active < this.#slots.open) this.wake();
  }

  passOnAtOnce(lane: Lane<T, R>, result: R): boolean {
    if (this.#delivering.size > 0 || !this.outlet.hasRoom || !this.beginWork()) return false;
    this.#freeLane(lane, lane.passOn(result));
    if (this.counters.queued > 0) this.#startWaiting();
    this.endWork();
    return true;
  }

  offer(lane: Lane<T, R>): void {
    this.#joinLine(lane);
    this.wake();
  }

  attempted(ms: number, hasFailed: boolean): void {
    this.#slots.attempted(ms, hasFailed);
  }

  giveBack(): void {
    this.#givesBack = true;
  }

  onPauseChanged(): void {
    this.#slots.refresh();
  }

  override observe(): Observation {
    const { active, concurrency, queued } = this.counters;
    const slots = Math.max(active, concurrency);
    const now = wallTime();
    let [working, limited] = [0, 0];
    for (const lane of this.#lanes) {
      if (lane.heldSince(now) === Infinity || lane.canDeliver) continue;
      working++;
      if (lane.isLimited) limited++;
    }
    if (this.outlet.isBlocked) return { slots, busy: working, limited, blocked: slots - working };
    // With room downstream, a result waits only for its turn, which is the stage's own doing.
    return { slots, busy: active, limited, keyBound: queued > 0 ? slots - active : 0 };
  }

  override detail(): Detail {
    const now = wallTime();
    const heldSince = this.#lanes.reduce(
      (first, lane) => Math.min(first, lane.heldSince(now)),
      Infinity,
    );
    return { fill: this.inlet.fill, heldSince };
  }

  slowest(): SlowItem | undefined {
    const now = wallTime();
    const working = this.#lanes.filter((lane) => lane.item && !lane.canDeliver);
    const [lane] = working.sort((a, b) => a.heldSince(now) - b.heldSince(now));
    if (!lane?.item) return undefined;
    const { value } = lane.item;
    const key = this.#keysOf && commonestKey([value], this.#keysOf)?.key;
    return { value, since: lane.heldSince(now), key };
  }

  hotKey(): StageStats['hotKey'] {
    const values = [...this.held()].map(({ value }) => value as T);
    return this.#keysOf && commonestKey(values, this.#keysOf);
  }

  nature(): Nature | undefined {
    if (this.#slots.knob()?.most) return 'pinned';
    const isTuned = this.outlet.member.tuned.concurrency !== undefined;
    return this.#isAdaptive && !isTuned ? 'adaptive' : undefined;
  }

  orderRole(): OrderRole | undefined {
    if (this.#isKeyed) return this.#keysOf ? 'promises' : this.#isOrdered ? undefined : 'drops';
    const isSink = this.outlet.member.watched.kind === 'sink';
    if (this.#isOrdered && !isSink) return 'promises';
    if (this.#slots.most > 1) return this.#isOrdered ? undefined : 'drops';
    if (this.counters.concurrency > 1) return 'drops';
    return this.#slots.knob() && (isSink ? 'needs' : 'keeps');
  }

  knobs(): Knobs {
    const concurrency = this.#slots.knob();
    return { ...(concurrency && { concurrency }), ...this.policy.gate?.knobs() };
  }

  waiting(): WaitingItems | undefined {
    const line = this.#line;
    if (!line.remove) return undefined;
    const waiting = this.waitingIn(line as OpenLine<T>);
    const promisesOrder = this.#isOrdered || this.#slots.most === 1;
    if (promisesOrder || !(line instanceof Fifo)) return waiting;
    const sort: WaitingItems['sort'] = (compare) => {
      (line as Fifo<Item<T>>).replace([...(line as Fifo<Item<T>>)].sort(compare));
    };
    return { ...waiting, sort };
  }

  /** A subclass whose lanes do more than call the handler makes them here. */
  protected makeLane(index: number): Lane<T, R> {
    return new Lane(this.policy, this, index);
  }

  /** A waiting item has been given a lane. */
  protected started(item: Item<T>): void {
    this.inlet.free(item);
  }

  protected enqueue(item: Item<T>): void {
    this.#line.push(item);
  }

  /** These start next, in this order. */
  protected putBack(items: readonly Item<T>[]): void {
    const line = this.#line;
    if (line instanceof Fifo) (line as Fifo<Item<T>>).replace([...items, ...(line as Line<T>)]);
    else for (const item of items.toReversed()) line.putBack?.(item);
  }

  protected work(): void {
    while (this.outlet.hasRoom) {
      const lane = this.#delivering.first;
      if (!lane?.canDeliver) break;
      const finished = lane.deliver();
      if (finished === undefined && this.#isOrdered) continue;
      this.#delivering.shift();
      lane.isInLine = false;
      if (finished) this.#freeLane(lane, finished);
      else this.#rejoinWithMore(lane);
    }
    this.#startWaiting();
  }

  protected isEmpty(): boolean {
    return this.counters.queued === 0 && this.counters.active === 0;
  }

  protected *held(): Iterable<Held> {
    yield* this.#line;
    for (const lane of this.#lanes) if (lane.item) yield lane.item;
  }

  protected override cancel(): void {
    for (const lane of this.#lanes) lane.cancel();
    this.policy.gate?.giveBack();
  }

  #startWaiting(): void {
    const { inlet, outlet, counters } = this;
    while (counters.active < this.#slots.open && !outlet.isStopped) {
      const item = this.#line.shift();
      if (item === undefined) {
        if (this.#isKeyed && (inlet.isFull || inlet.hasPausedSenders)) this.#lookFurther();
        return;
      }
      if (this.#givesBack && item.receipt?.stake === Stake.ack) {
        this.#line.finish?.(item);
        item.receipt.abandon();
        inlet.free(item);
        continue;
      }
      this.#start(item);
      this.started(item);
    }
  }

  /** Slots are free, and all that waits is behind busy keys. */
  #lookFurther(): void {
    const { inlet, outlet } = this;
    if (!inlet.isFull) inlet.refill();
    else if (!outlet.isBlocked && !this.#lanes.some((lane) => lane.isLimited)) inlet.widen();
  }

  #start(item: Item<T>): void {
    const lane =
      this.#isPinned && typeof item.key === 'number'
        ? (this.#pinned[item.key] ??= this.#addLane(item.key))
        : (this.#idle.pop() ?? this.#addLane(this.#freeIndex()));
    this.counters.active++;
    if (this.#isOrdered) this.#joinLine(lane);
    this.#carrier.send(item, lane);
  }

  #freeLane(lane: Lane<T, R>, finished: Item<T>): void {
    this.counters.active--;
    if (this.#isKeyed) this.#line.finish?.(finished);
    if (!this.#isPinned || this.#pinned[lane.index] !== lane) this.#idle.push(lane);
  }

  #rejoinWithMore(lane: Lane<T, R>): void {
    if (lane.canDeliver) this.#joinLine(lane);
  }

  #joinLine(lane: Lane<T, R>): void {
    if (lane.isInLine) return;
    lane.isInLine = true;
    this.#delivering.push(lane);
  }

  /** Where lanes are pinned, an item without a key fails in a lane that no key can hash to. */
  #freeIndex(): number {
    return this.#lanes.length + (this.#isPinned ? this.#slots.most : 0);
  }

  #addLane(index: number): Lane<T, R> {
    const lane = this.makeLane(index);
    this.#lanes.push(lane);
    return lane;
  }
}

export function laneOperator<T, R>(settings: LaneStageSettings<T, R>): OperatorFunction<T, R> {
  return stageOperator((subscriber) => new LaneStage(subscriber, settings));
}
