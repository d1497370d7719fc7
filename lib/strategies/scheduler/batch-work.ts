import { Observable } from 'rxjs';
import type { Key } from '../../base/key.js';
import { checkArgument, type Rule } from '../../base/options.js';
import type { Producer } from '../../kernel/flow/producer.js';
import type { Admission } from '../../kernel/lanes/caller.js';
import type { HandlerContext } from '../../kernel/lanes/handler.js';
import { BatchAttempt } from './batch-attempt.js';
import { cutEvenly, splitBy, type Part, type PartHandler } from './parts.js';
import type { Pipeline } from './pipeline.js';
import type { SharedSlots } from './slots.js';
import { readsPartitions, sourcePartitions } from './source-parts.js';

const batchRule: Rule = { takes: 'batches (put batch() before it)', accepts: Array.isArray };

export interface WorkSettings<T, R> {
  readonly slots: SharedSlots;
  readonly pipeline: Pipeline;
  readonly handler: PartHandler<T, R>;
  readonly partitionBy: ((record: T) => Key) | undefined;
  readonly isFailureFatal: boolean;
}

/** The batch in hand: its parts, which outlast an attempt, and its slots, which do not. */
export class BatchWork<T, R> implements Admission {
  readonly #settings: WorkSettings<T, R>;
  readonly #outlet: Producer<R[]>;
  #batch: readonly T[] = [];
  /** An even cut is made only as the batch starts, under the caps of that moment. */
  #parts: Part<T, R>[] | undefined = undefined;
  #hasStoodAside = false;
  #hasWarned = false;

  constructor(settings: WorkSettings<T, R>, outlet: Producer<R[]>) {
    this.#settings = settings;
    this.#outlet = outlet;
  }

  /** Throws if this is no batch, or cannot be split. */
  begin(batch: readonly T[]): void {
    const { pipeline, partitionBy } = this.#settings;
    checkArgument(pipeline.name, 'the stage', batch, batchRule);
    this.#batch = batch;
    this.#parts = partitionBy
      ? splitBy(pipeline.name, batch, (record) => partitionBy(record))
      : this.#partsBySource(batch);
  }

  enter(retry: () => void): boolean {
    const { slots, pipeline } = this.#settings;
    const parts = this.#parts?.filter(isLeft) ?? this.#batch;
    return pipeline.slots > 0 || slots.ask(pipeline, parts.length, retry);
  }

  // Only once an attempt: a batch might never find its slots and its permit free at one moment.
  standAside(): void {
    if (!this.#hasStoodAside) this.#leave();
    this.#hasStoodAside = true;
  }

  /** Runs the parts that are left. It emits nothing, since the results stay in the parts. */
  attempt(context: HandlerContext): Observable<never> {
    const { slots, pipeline, handler, isFailureFatal } = this.#settings;
    const parts = (this.#parts ??= cutEvenly(this.#batch, pipeline.slots));
    this.#hasStoodAside = false;
    return new Observable((subscriber) => {
      const attempt = new BatchAttempt(parts.filter(isLeft), {
        name: pipeline.name,
        slots: pipeline.slots,
        handler,
        isFailureFatal,
        outlet: this.#outlet,
        attempt: context.attempt,
        onEnd: (failure) => {
          slots.finish(pipeline, () => {
            if (failure) subscriber.error(failure.error);
            else subscriber.complete();
          });
        },
      });
      subscriber.add(() => {
        if (attempt.cancel(() => context.signal.reason as Error)) this.#leave();
      });
      attempt.advance();
    });
  }

  /** Lets go of the batch, and hands over its parts. */
  end(): Part<T, R>[] {
    const parts = this.#parts ?? [];
    this.#batch = [];
    this.#parts = undefined;
    this.#hasStoodAside = false;
    this.#leave();
    return parts;
  }

  #partsBySource(batch: readonly T[]): Part<T, R>[] | undefined {
    const { name } = this.#settings.pipeline;
    const { run } = this.#outlet.member;
    const given = sourcePartitions(batch);
    if (given) return splitBy(name, batch, (_, at) => given[at]);
    if (!readsPartitions(run)) return undefined;
    // An even cut would run the records of one partition side by side.
    if (!this.#hasWarned) {
      run.log.warn(
        `${name}: a batch has been remade since its source, so its partitions are unknown. To keep ` +
          'their order, each such batch runs as one part. Give partitionBy to run them side by side.',
      );
    }
    this.#hasWarned = true;
    return cutEvenly(batch, 1);
  }

  #leave(): void {
    this.#settings.slots.leave(this.#settings.pipeline);
  }
}

const isLeft = (part: { readonly isDone: boolean }): boolean => !part.isDone;
