import type { Observable, Subscriber } from 'rxjs';
import { OptionError } from '../../base/errors.js';
import { Fifo } from '../../base/fifo.js';
import type { Inlet } from '../../kernel/flow/inlet.js';
import type { Held, Item } from '../../kernel/flow/item.js';
import { sentBy } from '../../kernel/flow/on-error.js';
import { roomFor, type Room } from '../../kernel/flow/room.js';
import { Stage } from '../../kernel/flow/stage.js';
import type { Detail } from '../../kernel/meters/watched.js';
import { Stake, type Receipt } from '../../kernel/runs/receipt.js';
import type { Run } from '../../kernel/runs/run.js';
import { storeOfRun } from '../commits/attach.js';
import { Commits } from '../commits/commits.js';
import type { Ledger } from '../commits/ledger.js';
import type { Participant } from '../commits/participant.js';
import { DamagedStateError } from '../stores/format.js';
import { MemoryShelf } from '../stores/memory-shelf.js';
import type { Shelf } from '../stores/shelf.js';
import { settingsOfStore, type StoreSettings } from '../stores/store.js';
import type { KeyedOptions } from './options.js';

/** So that one load serves many records. */
const LOOK_AHEAD = 1000;

/** What a record needs before it can be applied. */
export interface Plan {
  readonly keys: readonly string[];
}

interface Task<T, P> {
  readonly item: Item<T>;
  readonly inlet: Inlet<T>;
  /** There is none if the record is bad. */
  readonly plan: P | undefined;
  readonly error?: unknown;
}

/** The shelves that the stages of each run have now. */
const taken = new WeakMap<Run, Set<string>>();

export function keyedRoom(prefetch: number | undefined): Room {
  const room = roomFor(prefetch, LOOK_AHEAD);
  return prefetch === undefined ? { ...room, openAtFirst: 32, mayRunLow: true } : room;
}

/** A stage that applies its records to a shelf of keys, one at a time and in their order. */
export abstract class KeyedStage<T, R, P extends Plan> extends Stage<T, R> implements Participant {
  protected readonly name: string;
  /** Its kind and name, under which a store knows it. */
  protected readonly part: string;
  protected commits: Commits | undefined;
  /** Set if its shelf is in a store. */
  protected ledger: Ledger | undefined;
  protected readonly store: StoreSettings | undefined;
  /** The receipt of the work in hand. */
  protected receipt: Receipt | undefined;
  readonly #options: KeyedOptions<T>;
  readonly #line = new Fifo<Task<T, P>>();
  readonly #results = new Fifo<Held<R>>();
  /** Records that `onError` or `onLate` has now. */
  readonly #awaited = new Set<Held>();
  #shelf: Shelf | undefined;
  #isLoading = false;
  #hasFailed = false;
  #leave: (() => void) | undefined;

  constructor(subscriber: Subscriber<R>, kind: string, options: KeyedOptions<T>) {
    const { name = kind, prefetch, state } = options;
    super(subscriber, { name, room: keyedRoom(prefetch) });
    this.name = name;
    this.part = `${kind}:${name}`;
    this.store = state && settingsOfStore(state);
    this.#options = options;
  }

  /** To throw is to reject the record. */
  protected abstract plan(value: T, inlet: Inlet<T>): P;

  /** Its keys are ready. To throw is to reject the record, so throw before any change. */
  protected abstract apply(value: T, plan: P): void;

  /** It is chosen late, since a stage further up may yet bring a store. */
  protected get shelf(): Shelf {
    return this.#shelf ?? this.#openShelf();
  }

  override connect(upstream: Observable<T>): void {
    const { run } = this.outlet.member;
    try {
      if (this.store?.backend) Commits.of(run, this.store);
      this.begin?.();
    } catch (error) {
      run.fail(error);
    }
    super.connect(upstream);
  }

  /** Called before the first record. To throw is to fail the run. */
  protected begin?(): void;

  objection(): string | undefined {
    const { run } = this.outlet.member;
    if (this.store ?? storeOfRun(run) ?? run.commits?.stats) return undefined;
    return (
      `${this.name} would keep in memory what its source has acknowledged, and a crash would lose it. ` +
      'Give start() or run() a state, such as sqlState(db, name), or memoryState() to accept that.'
    );
  }

  override detail(): Detail {
    return { ...super.detail(), keys: this.#shelf?.size };
  }

  /** For a second input. */
  acceptAt(inlet: Inlet<T>, item: Item<T>): void {
    this.#enqueueAt(inlet, item);
    this.wake();
  }

  protected join(): void {
    this.commits = Commits.of(this.outlet.member.run);
    const leave = this.commits.join(this);
    const earlier = this.#leave;
    this.#leave = () => {
      earlier?.();
      leave();
    };
  }

  protected enqueue(item: Item<T>): void {
    this.#enqueueAt(this.inlet, item);
  }

  protected work(): void {
    while (this.outlet.hasRoom) {
      const result = this.#results.shift();
      if (result) this.outlet.emit(result.value, result.receipt);
      else if (this.#awaited.size > 0 || !this.step()) return;
    }
  }

  /** Does one piece of work, and says whether there was any. */
  protected step(): boolean {
    const task = this.#line.first;
    if (!task || (task.plan && !this.#isReady(task.plan))) return false;
    const { item, inlet, plan } = task;
    this.receipt = item.receipt;
    if (item.receipt && this.ledger) item.receipt.wasApplied = true;
    if (plan)
      this.guarded(item.value, () => {
        this.apply(item.value, plan);
      });
    else this.reject(item.value, task.error);
    // A failure has stopped the stage, which gave up all that was in line.
    if (this.outlet.isStopped) return false;
    this.#line.shift();
    this.receipt = undefined;
    item.receipt?.release();
    inlet.free(item);
    this.outlet.shareEventLoop();
    return true;
  }

  protected guarded(value: T, work: () => void): void {
    try {
      work();
    } catch (error) {
      if (error instanceof DamagedStateError || this.#hasFailed) throw error;
      this.reject(value, error);
    }
  }

  protected emit(value: R): void {
    this.#results.push({ value, receipt: this.claim() });
  }

  /** The receipt for a result of the work in hand. */
  protected claim(): Receipt | undefined {
    return this.receipt?.claim();
  }

  protected reject(value: T, error: unknown): void {
    const { onError = 'fail' } = this.#options;
    this.outlet.member.noteFailure(error, value, onError);
    this.#hasFailed = onError === 'fail';
    if (onError === 'fail') throw error;
    if (onError === 'skip') return;
    this.waitFor(value, () =>
      onError(sentBy(this.outlet, { value, error, stage: this.name, attempts: 1 })),
    );
  }

  /** The work in hand is finished, and the next begins, only after `work`. If it fails, so does the stage. */
  protected waitFor(value: T, work: () => unknown): void {
    const held = { value, receipt: this.receipt?.claim() };
    this.#awaited.add(held);
    const goOn = (): void => {
      if (this.outlet.isStopped) return;
      this.#awaited.delete(held);
      held.receipt?.release();
      this.wake();
    };
    void Promise.resolve().then(work).then(goOn, this.error.bind(this));
  }

  protected get hasRecords(): boolean {
    return this.#line.size + this.#results.size + this.#awaited.size > 0;
  }

  protected isEmpty(): boolean {
    return !this.hasRecords;
  }

  protected *held(): Iterable<Held> {
    for (const { item } of this.#line) yield item;
    yield* this.#results;
    yield* this.#awaited;
  }

  protected override cancel(): void {
    this.#leave?.();
  }

  #enqueueAt(inlet: Inlet<T>, item: Item<T>): void {
    let plan: P | undefined;
    try {
      plan = this.plan(item.value, inlet);
      this.#line.push({ item, inlet, plan });
    } catch (error) {
      this.#line.push({ item, inlet, plan, error });
    }
    const { shelf } = this;
    this.ledger?.freshen();
    // Asking now lets one query load the keys of all that wait.
    if (plan && shelf.isStored) for (const key of plan.keys) shelf.isReady(key);
    const objection = item.receipt?.stake === Stake.ack && !shelf.isStored && this.objection();
    if (objection) this.outlet.member.run.fail(new OptionError(objection));
  }

  #isReady({ keys }: P): boolean {
    if (this.#isLoading) return false;
    let isReady = true;
    for (const key of keys) isReady = this.shelf.isReady(key) && isReady;
    if (isReady) return true;
    this.#isLoading = true;
    this.shelf.afterLoad(() => {
      this.#isLoading = false;
      this.wake();
    });
    return false;
  }

  #openShelf(): Shelf {
    const { run, drains } = this.outlet.member;
    const isInMemory = this.store !== undefined && !this.store.backend;
    const ledger = isInMemory ? undefined : (run.commits as Commits | undefined)?.ledger;
    if (!ledger) return (this.#shelf = new MemoryShelf());
    this.ledger = ledger;
    this.#shelf = ledger.shelf('entries', this.part, this.store);
    if (!this.commits) this.join();
    const problem = this.#take(run) ?? (drains ? undefined : INNER);
    if (problem) run.fail(new OptionError(`${this.name}: ${problem}`));
    return this.#shelf;
  }

  #take(run: Run): string | undefined {
    const names = taken.get(run) ?? new Set();
    const own = `${this.store?.name ?? this.ledger?.shelfName('entries', '').name}/${this.part}`;
    if (names.has(own)) return 'two stages would share one state. Give each a name of its own.';
    taken.set(run, names.add(own));
    const earlier = this.#leave;
    this.#leave = () => {
      names.delete(own);
      earlier?.();
    };
    return undefined;
  }
}

const INNER =
  'it works within one record of a run that has a store, where no commit can come. ' +
  'Move it into the main pipeline, or give it state: memoryState().';
