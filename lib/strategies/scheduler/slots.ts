import { soon, wallTime } from '../../base/clock.js';
import { Fifo } from '../../base/fifo.js';
import { isolated } from '../../kernel/runs/link.js';
import { PoolFullError, type Pipeline } from './pipeline.js';
import { Load, nextTurn, type Caps, type Pool } from './turns.js';

/** Who holds a scheduler's slots, and who waits for them. */
export class SharedSlots {
  readonly caps: Caps = { partitions: 1, maxConcurrent: null, maxConcurrentBatchPartitions: null };
  readonly pools = new Map<string, Pool>();
  readonly running = new Set<Pipeline>();
  readonly waiting = new Set<Pipeline>();
  readonly load = new Load(this.caps, this.pools);
  /** These have their slots, and have yet to be told. */
  readonly #granted = new Fifo<Pipeline>();
  #isAnnouncing = false;
  #tickets = 0;

  /** Says whether the pipeline has its slots now. If not, `onTurn` is called when it has. */
  ask(pipeline: Pipeline, parts: number, onTurn: () => void): boolean {
    pipeline.ticket = ++this.#tickets;
    pipeline.parts = parts;
    pipeline.since = wallTime();
    this.waiting.add(pipeline);
    this.handOut();
    if (pipeline.slots > 0) return true;
    this.#refuseIfPoolIsFull(pipeline);
    pipeline.onTurn = onTurn;
    return false;
  }

  /** Gives back the slots of a batch that has ended. Others start once `report` has said so. */
  finish(pipeline: Pipeline, report: () => void): void {
    this.#remove(pipeline);
    this.#grantAll();
    report();
    this.#announce();
  }

  /** Gives back the pipeline's slots, or its place in line. */
  leave(pipeline: Pipeline): void {
    if (this.#remove(pipeline)) this.handOut();
  }

  handOut(): void {
    const before = this.#granted.size;
    this.#grantAll();
    // Not at once: a teardown that is under way may be about to stop these pipelines too.
    if (this.#granted.size > before) soon(this.#announce);
  }

  waitingIn(pool: string): number {
    return [...this.waiting].filter((pipeline) => pipeline.pool === pool).length;
  }

  #remove(pipeline: Pipeline): boolean {
    pipeline.onTurn = undefined;
    if (!this.running.delete(pipeline)) return this.waiting.delete(pipeline);
    this.load.add(pipeline, -1);
    pipeline.slots = 0;
    pipeline.lastTurn = this.#tickets;
    return true;
  }

  #grantAll(): void {
    for (;;) {
      const pipeline = nextTurn(this.waiting, this.running, this.load);
      if (!pipeline) return;
      pipeline.heldPool = pipeline.pool;
      pipeline.slots = this.load.widthOf(pipeline);
      pipeline.since = wallTime();
      this.waiting.delete(pipeline);
      this.running.add(pipeline);
      this.load.add(pipeline);
      if (pipeline.onTurn) this.#granted.push(pipeline);
    }
  }

  /** A batch that ends at once leaves the next to the loop under way, so the stack stays flat. */
  readonly #announce = (): void => {
    if (this.#isAnnouncing) return;
    this.#isAnnouncing = true;
    for (let pipeline = this.#granted.shift(); pipeline; pipeline = this.#granted.shift()) {
      const { onTurn } = pipeline;
      pipeline.onTurn = undefined;
      if (onTurn) isolated(onTurn);
    }
    this.#isAnnouncing = false;
  };

  #refuseIfPoolIsFull(pipeline: Pipeline): void {
    const name = pipeline.pool;
    if (name === null) return;
    const pool = this.pools.get(name);
    const depth = pool?.maxQueueDepth ?? Infinity;
    if (!pool || this.waitingIn(name) <= depth) return;
    pool.refused++;
    this.leave(pipeline);
    throw new PoolFullError(pipeline.name, name, depth);
  }
}
