import type { Observable, Subscriber } from 'rxjs';
import { soon } from '../../base/clock.js';
import type { Item } from '../../kernel/flow/item.js';
import { LaneStage } from '../../kernel/lanes/lane-stage.js';
import type { Lane } from '../../kernel/lanes/lane.js';
import type { LaneStageSettings } from '../../kernel/lanes/settings.js';
import type { Detail } from '../../kernel/meters/watched.js';
import type { Receipt } from '../../kernel/runs/receipt.js';
import { Commits } from '../commits/commits.js';
import type { Participant } from '../commits/participant.js';
import { encodeKey } from '../stores/format.js';
import { MemoryShelf } from '../stores/memory-shelf.js';
import type { StoreSettings } from '../stores/store.js';
import { StatefulLane, type StateSettings } from './stateful-lane.js';
import { Timers } from './timers.js';

type Handlers<T, R, S> = Pick<StateSettings<T, R, S>, 'handler' | 'onWake' | 'keyOf'>;

/** A keyed stage whose lanes share the keys of a store, and their timers. */
export class StatefulStage<T, R, S> extends LaneStage<T, R> implements Participant {
  readonly #handlers: Handlers<T, R, S>;
  readonly #store: StoreSettings;
  #state!: StateSettings<T, R, S>;
  #commits: Commits | undefined;
  #leave: (() => void) | undefined;

  constructor(
    subscriber: Subscriber<R>,
    settings: LaneStageSettings<T, R>,
    handlers: Handlers<T, R, S>,
    store: StoreSettings,
  ) {
    super(subscriber, settings);
    this.#handlers = handlers;
    this.#store = store;
  }

  override connect(upstream: Observable<T>): void {
    const [store, { run }] = [this.#store, this.outlet.member];
    try {
      this.#commits = store.backend && Commits.of(run, store);
    } catch (error) {
      run.fail(error);
      return;
    }
    const ledger = this.#commits?.ledger;
    const shelf = ledger?.shelf('keys', '', store) ?? new MemoryShelf(store.maxKeys);
    const timers =
      this.#handlers.onWake &&
      new Timers(ledger?.shelf('entries', 'timers', store) ?? new MemoryShelf(), this.#commits, {
        hasRoom: () => !this.inlet.isFull,
        take: (wake, receipt) => {
          this.enqueue(this.inlet.admit(wake as T, receipt));
        },
        wake: this.wake.bind(this),
      });
    this.#state = { ...this.#handlers, ttlMs: store.ttlMs, shelf, timers };
    this.#leave = this.#commits?.join(this);
    if (timers) soon(this.wake.bind(this));
    super.connect(upstream);
  }

  override detail(): Detail {
    return {
      ...super.detail(),
      keys: (this.#state as StateSettings<T, R, S> | undefined)?.shelf.size,
    };
  }

  prepare(): undefined {
    this.#state.timers?.prepare();
  }

  committed(): undefined {
    if (!this.outlet.isStopped) this.#state.timers?.committed();
  }

  rollBack(): undefined {
    if (!this.outlet.isStopped) this.#state.timers?.rollBack();
  }

  protected override enqueue(item: Item<T>): void {
    super.enqueue(item);
    const { shelf, timers, keyOf } = this.#state;
    if (!shelf.isStored) return;
    this.#commits?.ledger?.freshen();
    try {
      // Asking now lets one query load the keys of all that wait.
      const key = encodeKey('', keyOf(item.value));
      shelf.isReady(key);
      timers?.shelf.isReady(key);
    } catch {
      // Its own turn will report a value that has no key.
    }
  }

  protected override work(): void {
    const { timers } = this.#state;
    super.work();
    if (!timers) return;
    if (this.hasInputEnded && super.isEmpty()) timers.end();
    timers.work();
    super.work();
  }

  protected override isEmpty(): boolean {
    return super.isEmpty() && (this.#state.timers?.isDone ?? true);
  }

  // The shortcuts would neither look at the timers nor load a key ahead.
  override takeAtOnce(value: T, receipt: Receipt | undefined): boolean {
    const { timers, shelf } = this.#state;
    return !timers && !shelf.isStored && super.takeAtOnce(value, receipt);
  }

  override passOnAtOnce(lane: Lane<T, R>, result: R): boolean {
    return !this.#state.timers && super.passOnAtOnce(lane, result);
  }

  protected override cancel(): void {
    super.cancel();
    (this.#state as StateSettings<T, R, S> | undefined)?.timers?.cancel();
    this.#leave?.();
  }

  protected override makeLane(index: number): Lane<T, R> {
    return new StatefulLane(this.policy, this, index, this.#state);
  }
}
