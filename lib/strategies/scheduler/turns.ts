import type { Pipeline } from './pipeline.js';

export interface Caps {
  partitions: number;
  maxConcurrent: number | null;
  maxConcurrentBatchPartitions: number | null;
}

export interface Pool {
  maxConcurrency: number | null;
  maxQueueDepth: number | null;
  refused: number;
}

/** The cap that keeps a batch waiting, or `'turn'` if it fits but must let another go first. */
export type Obstacle = 'pool' | 'maxConcurrent' | 'partitions' | 'turn';

/** The slots that may be in use. */
const usable = (caps: Caps): number =>
  Math.min(caps.partitions, caps.maxConcurrentBatchPartitions ?? Infinity);

/** What some batches take of the caps. */
export class Load {
  slots = 0;
  batches = 0;
  readonly #caps: Caps;
  readonly #pools: ReadonlyMap<string, Pool>;
  readonly #byPool = new Map<string | null, number>();

  constructor(caps: Caps, pools: ReadonlyMap<string, Pool>) {
    this.#caps = caps;
    this.#pools = pools;
  }

  get isFull(): boolean {
    const caps = this.#caps;
    return this.slots >= usable(caps) || this.batches >= (caps.maxConcurrent ?? Infinity);
  }

  /** Worked out anew each time, so a waiting batch follows a cap that is lowered. */
  widthOf(pipeline: Pipeline): number {
    return pipeline.slots || Math.min(pipeline.wanted, usable(this.#caps));
  }

  inPool(pool: string | null): number {
    return this.#byPool.get(pool) ?? 0;
  }

  add(pipeline: Pipeline, sign: 1 | -1 = 1): void {
    this.slots += sign * this.widthOf(pipeline);
    this.batches += sign;
    this.#byPool.set(pipeline.pool, this.inPool(pipeline.pool) + sign);
  }

  obstacleTo(pipeline: Pipeline): Obstacle | undefined {
    const { pool } = pipeline;
    const poolCap = pool === null ? null : this.#pools.get(pool)?.maxConcurrency;
    if (this.inPool(pool) >= (poolCap ?? Infinity)) return 'pool';
    if (this.batches >= (this.#caps.maxConcurrent ?? Infinity)) return 'maxConcurrent';
    return this.slots + this.widthOf(pipeline) > usable(this.#caps) ? 'partitions' : undefined;
  }

  /** The load of other batches under the same caps. */
  of(pipelines: Iterable<Pipeline>): Load {
    const load = new Load(this.#caps, this.#pools);
    for (const pipeline of pipelines) load.add(pipeline);
    return load;
  }
}

/**
 * The waiting batch to start now, if any. They go in the order in which they asked, which is round
 * robin, since a pipeline asks for one at a time. One whose pool is full keeps nobody waiting.
 */
export function nextTurn(
  waiting: Iterable<Pipeline>,
  running: Iterable<Pipeline>,
  load: Load,
): Pipeline | undefined {
  if (load.isFull) return undefined;
  let canOvertake: ((pipeline: Pipeline) => boolean) | undefined;
  for (const pipeline of waiting) {
    const obstacle = load.obstacleTo(pipeline);
    if (obstacle === 'partitions') canOvertake ??= overtakingRule(pipeline, [...running], load);
    else if (!obstacle && (canOvertake?.(pipeline) ?? true)) return pipeline;
  }
  return undefined;
}

/** Who may go past `first`, which does not fit. Both ways are ones that cannot starve it. */
function overtakingRule(
  first: Pipeline,
  running: readonly Pipeline[],
  load: Load,
): (pipeline: Pipeline) => boolean {
  const overtakers = running.filter(({ ticket }) => ticket > first.ticket);
  const isBehindOthers = overtakers.length < running.length;
  const besideFirst = load.of([first, ...overtakers]);
  return (pipeline) =>
    (isBehindOthers && pipeline.lastTurn < first.ticket) || !besideFirst.obstacleTo(pipeline);
}
