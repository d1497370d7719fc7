import { SluiceError } from '../../base/errors.js';
import type { PipelineSettings } from './settings.js';

/** A batch could not start, and as many as `maxQueueDepth` were waiting in its pool already. */
export class PoolFullError extends SluiceError {
  override name = 'PoolFullError';

  readonly pool: string;

  constructor(pipeline: string, pool: string, depth: number) {
    super(
      `${pipeline}: a batch was refused, since pool '${pool}' is at its maxQueueDepth of ${depth}.`,
    );
    this.pool = pool;
  }
}

/** One subscription of `scheduled`, as its scheduler sees it. It has one batch at a time. */
export class Pipeline {
  /** Tickets are numbered as batches ask for slots. */
  ticket = 0;
  /** The last ticket that had been given out when its last turn ended. */
  lastTurn = 0;
  /** How many parts its batch has, or could be cut into. */
  parts = 0;
  /** How many slots it holds. */
  slots = 0;
  /** The pool that it holds them in, whatever `alter` has done since. */
  heldPool: string | null = null;
  /** When it began to wait or to run. */
  since = 0;
  /** Set until it has been told that it has its slots. */
  onTurn: (() => void) | undefined = undefined;
  readonly #given: PipelineSettings;
  readonly #altered: PipelineSettings;

  /** `altered` is shared by all pipelines of the name, and changes in place. */
  constructor(
    readonly name: string,
    given: PipelineSettings,
    altered: PipelineSettings,
  ) {
    this.#given = given;
    this.#altered = altered;
  }

  get pool(): string | null {
    return this.slots > 0 ? this.heldPool : this.#setting('pool');
  }

  /** How many slots its batch would take if there were no end of them. */
  get wanted(): number {
    return Math.min(this.parts, this.#setting('maxPartitionsPerBatch') ?? Infinity);
  }

  #setting<Name extends keyof PipelineSettings>(
    name: Name,
  ): NonNullable<PipelineSettings[Name]> | null {
    return (name in this.#altered ? this.#altered : this.#given)[name] ?? null;
  }
}
