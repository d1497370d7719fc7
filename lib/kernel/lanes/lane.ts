import { Observable, type Subscriber } from 'rxjs';
import { Fifo } from '../../base/fifo.js';
import type { Inlet } from '../flow/inlet.js';
import type { Held, Item } from '../flow/item.js';
import type { OnError } from '../flow/on-error.js';
import type { Producer } from '../flow/producer.js';
import { Receipt } from '../runs/receipt.js';
import { Caller, type CallPolicy, type Outcomes } from './caller.js';
import { Unkeyed } from './lines.js';
import { sentBy } from '../flow/on-error.js';

export interface LanePolicy<T, R> extends CallPolicy<T, R> {
  readonly onError: OnError<never>;
}

/** The stage that a lane works for. */
export interface LaneHost<T, R> {
  readonly outlet: Producer<R>;
  /** Lets the lane's last result leave now, if there is room and nothing waits before it. */
  passOnAtOnce(lane: Lane<T, R>, result: R): boolean;
  /** The lane has something to deliver. */
  offer(lane: Lane<T, R>): void;
  attempted(ms: number, hasFailed: boolean): void;
}

/** A value from an Observable that the handler returned. */
interface Emission<R> {
  readonly item: Item<R>;
  readonly inlet: Inlet<R>;
}

const PENDING = Symbol('pending');
const NO_RESULT = Symbol('no result');

/** One slot of a stage. It holds an item from its first attempt until its results have left. */
export class Lane<T, R> implements Outcomes<R> {
  /** The lane stands in its stage's line for the outlet. */
  isInLine = false;
  item: Item<T> | undefined = undefined;
  readonly index: number;
  protected readonly policy: LanePolicy<T, R>;
  protected readonly host: LaneHost<T, R>;
  protected readonly caller: Caller<T, R>;
  readonly #emissions = new Fifo<Emission<R>>();
  #seen: { readonly item?: Item<T> | undefined; readonly at: number } = { at: 0 };
  #result: R | typeof PENDING | typeof NO_RESULT = PENDING;
  #subscriber: Subscriber<Held<R>> | undefined = undefined;

  /** The results of every item that the lane takes: an Observable for each would be far slower. */
  readonly results = new Observable<Held<R>>((subscriber) => {
    this.#subscriber = subscriber;
  });

  constructor(policy: LanePolicy<T, R>, host: LaneHost<T, R>, index: number) {
    this.index = index;
    this.policy = policy;
    this.host = host;
    this.caller = new Caller(policy, this, host.outlet, index);
  }

  get isOpen(): boolean {
    return this.#subscriber !== undefined;
  }

  get canDeliver(): boolean {
    return this.#result !== PENDING || this.#emissions.size > 0;
  }

  get isLimited(): boolean {
    return this.caller.isLimited;
  }

  /** Since when it has been seen with its present item. Exact to one tick of the sampler. */
  heldSince(now: number): number {
    if (this.item !== this.#seen.item) this.#seen = { item: this.item, at: now };
    return this.item ? this.#seen.at : Infinity;
  }

  attempted(ms: number, hasFailed: boolean): void {
    this.host.attempted(ms, hasFailed);
  }

  start(item: Item<T>): void {
    this.item = item;
    if (item.key !== undefined && item.key instanceof Unkeyed) this.gaveUp(item.key.error, 0);
    else this.caller.call(item.value);
  }

  /** Passes on one result. Gives back the lane's item if that was the end of it. */
  deliver(): Item<T> | undefined {
    const emission = this.#emissions.shift();
    if (emission) {
      this.#deliverEmission(emission);
      return undefined;
    }
    const { item } = this;
    const result = this.#result;
    this.#result = PENDING;
    if (result !== NO_RESULT) return this.passOn(result as R);
    this.item = undefined;
    item?.receipt?.release();
    this.host.outlet.shareEventLoop();
    return item;
  }

  /** Passes on the item's last result, and gives back the item. */
  passOn(result: R): Item<T> {
    const item = this.item as Item<T>;
    this.item = undefined;
    (this.#subscriber as Subscriber<Held<R>>).next({ value: result, receipt: item.receipt });
    return item;
  }

  cancel(): void {
    this.caller.cancel();
    for (const { item } of this.#emissions) item.receipt?.abandon();
  }

  returned(result: R): void {
    if (this.host.passOnAtOnce(this, result)) return;
    this.#result = result;
    this.host.offer(this);
  }

  emitted(item: Item<R>, inlet: Inlet<R>): void {
    this.#emissions.push({ item, inlet });
    this.host.offer(this);
  }

  completed(): void {
    this.finishEmpty();
  }

  gaveUp(error: unknown, attempts: number): void {
    const { outlet } = this.host;
    const { onError, name } = this.policy;
    outlet.member.noteFailure(error, this.item?.value, onError);
    if (onError === 'fail') {
      outlet.error(error);
    } else if (onError === 'skip') {
      this.finishEmpty();
    } else {
      const letter = { value: this.item?.value as never, error, stage: name, attempts };
      this.whenDone(Promise.resolve(sentBy(outlet, letter)).then(onError), () => {
        this.finishEmpty();
      });
    }
  }

  #deliverEmission({ item, inlet }: Emission<R>): void {
    const receipts = [this.item?.receipt?.claim(), item.receipt];
    const receipt = Receipt.gather(receipts.filter((part) => part !== undefined));
    this.#subscriber?.next({ value: item.value, receipt });
    inlet.free(item);
  }

  protected finishEmpty(): void {
    this.#result = NO_RESULT;
    this.host.offer(this);
  }

  protected whenDone<V>(work: Promise<V>, then: (value: V) => void): void {
    work.then(then, (error: unknown) => {
      this.host.outlet.error(error);
    });
  }
}
