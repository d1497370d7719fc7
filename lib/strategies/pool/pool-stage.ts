import { mergeMap, type OperatorFunction, type Subscriber } from 'rxjs';
import { keyFrom, type Key } from '../../base/key.js';
import type { Item } from '../../kernel/flow/item.js';
import { Member } from '../../kernel/runs/run.js';
import { stageOperator } from '../../kernel/flow/stage.js';
import { mostOf } from '../../kernel/lanes/adaptive.js';
import { flattenedBy } from '../../kernel/lanes/carriers.js';
import { LaneStage } from '../../kernel/lanes/lane-stage.js';
import { Lane, type LanePolicy } from '../../kernel/lanes/lane.js';
import { LOOK_AHEAD } from '../../kernel/lanes/lines.js';
import type { LaneStageSettings } from '../../kernel/lanes/settings.js';
import type { Observation } from '../../kernel/meters/meter.js';
import { laneSettings } from '../handlers/lane-settings.js';
import type { HandlerOptions } from '../handlers/options.js';
import { Task } from './backlog.js';
import { PoolLine } from './pool-line.js';
import type { WorkerPool } from './pool.js';
import type { Retry } from './retries.js';
import type { SeatHost } from './seat.js';

type OpenPool = (host: SeatHost) => Promise<WorkerPool>;

export interface PoolStageOptions<T, R = unknown> extends HandlerOptions<T, T, R> {
  /** How many workers. The available threads less two by default, and at least 1. */
  readonly count?: number;
  /** Sends each key to one worker for good, and keeps its order. */
  readonly key?: (value: T) => Key;
  /** Results leave in the order of their values. */
  readonly ordered?: boolean;
}

/** A lane whose handler is a place in the backlog of a pool. */
class PoolLane<T, R> extends Lane<T, R> {
  readonly #stage: PoolStage<T, R>;
  #task: Task | undefined;

  constructor(policy: LanePolicy<T, R>, stage: PoolStage<T, R>, index: number) {
    const handler: typeof policy.handler = (_value, { attempt }) => this.#begin(attempt);
    // The pool keeps the time, since only it knows when a worker comes to a record.
    super({ ...policy, handler, timeoutMs: undefined }, stage, index);
    this.#stage = stage;
  }

  override start(item: Item<T>): void {
    this.#task = new Task(item.value, item.key as Key);
    this.#stage.line.backlogOf(item)?.add(this.#task);
    super.start(item);
  }

  override returned(result: R): void {
    this.#task = undefined;
    super.returned(result);
  }

  /** The record was skipped or dead-lettered, which lets its key go on. */
  protected override finishEmpty(): void {
    if (this.#task) this.#task.state = 'done';
    this.#task = undefined;
    this.#stage.pool?.dispatchSoon();
    super.finishEmpty();
  }

  #begin(attempt: number): Promise<R> {
    this.#stage.pool?.dispatchSoon();
    return this.#task?.begin(attempt) as Promise<R>;
  }
}

/** A stage with a lane for each record that is with a worker, or about to be. */
class PoolStage<T, R> extends LaneStage<T, R> implements SeatHost {
  pool: WorkerPool | undefined;
  readonly #opening: Promise<void>;
  readonly hasKeys: boolean;
  #isClosed = false;

  constructor(
    subscriber: Subscriber<R>,
    settings: LaneStageSettings<T, R>,
    readonly line: PoolLine<T>,
    open: OpenPool,
  ) {
    // The line decides how many lanes there are.
    super(subscriber, { ...settings, concurrency: Infinity, line: () => line });
    this.hasKeys = settings.keysOf !== undefined;
    this.counters.shown = () => {
      const { queued, active } = this.counters;
      const busy = this.pool?.seats.filter(({ isBusy }) => isBusy).length ?? 0;
      const concurrency = this.pool?.seats.length ?? mostOf(settings.concurrency);
      return { concurrency, active: busy, queued: queued + active - busy };
    };
    this.#opening = open(this)
      .then((pool) => {
        if (this.outlet.isStopped) return;
        this.pool = pool;
        line.backlogs = pool.backlogs;
        pool.start();
      })
      .catch(this.fail.bind(this));
  }

  override observe(): Observation {
    const { active: busy, concurrency: slots, queued } = this.counters.shown?.() ?? this.counters;
    const { limited: waitsForPermit } = super.observe();
    const idle = slots - busy;
    if (this.outlet.isBlocked) return { slots, busy, blocked: idle };
    if (waitsForPermit) return { slots, busy: slots, limited: idle };
    return { slots, busy, keyBound: queued > 0 && this.hasKeys ? idle : 0 };
  }

  override nature(): 'workers' {
    return 'workers';
  }

  changed(): void {
    this.pool?.dispatch();
    this.wake();
  }

  /** The next result ends the outage. */
  retried({ error, attempt, delayMs }: Retry): void {
    if (this.outlet.isStopped) return;
    this.counters.retried++;
    this.outlet.member.outage.goesOn(error, attempt, delayMs);
  }

  fail(error: unknown): void {
    if (!this.outlet.isStopped) this.error(error);
  }

  protected override makeLane(index: number): Lane<T, R> {
    return new PoolLane(this.policy, this, index);
  }

  protected override finish(): void {
    void this.#opening
      .then(() => this.pool?.close())
      .then(() => {
        this.#isClosed = true;
        if (!this.outlet.isStopped) super.finish();
      });
  }

  protected override cancel(): void {
    super.cancel();
    if (!this.pool || this.#isClosed) return;
    // The stage leaves the run now, so the wait for its workers to go is a member of its own.
    const closing = new Member(undefined, this.inlet);
    closing.run.awaitClosing(closing);
    void this.pool.kill().then(() => {
      closing.leave();
    });
  }
}

/** `workers` without its option checks. `open` is called for each subscription. */
export function poolOperator<T, R>(
  options: PoolStageOptions<T, R>,
  open: OpenPool,
): OperatorFunction<T, R> {
  const { count = 1, key, ordered = false } = options;
  const settings = laneSettings<T, R>('workers', () => undefined as never, options, {
    concurrency: count,
    isOrdered: ordered,
    lookAhead: key && LOOK_AHEAD,
    keysOf: key && ((value) => [key(value)]),
    carrier: () => flattenedBy(mergeMap),
  });
  const keyOf = key && ((value: T) => keyFrom(settings.policy.name, key(value)));
  // With keys it needs all its room, to see past a busy worker.
  const room = key ? { ...settings.room, refillAt: undefined } : settings.room;
  const line = { isOrdered: ordered, isLimited: options.rateLimit !== undefined };
  return stageOperator(
    (subscriber) =>
      new PoolStage(subscriber, { ...settings, room }, new PoolLine(keyOf, line), open),
  );
}
