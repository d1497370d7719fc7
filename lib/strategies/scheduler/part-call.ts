import { isObservable, type Observable } from 'rxjs';
import type { Key } from '../../base/key.js';
import { Inlet } from '../../kernel/flow/inlet.js';
import { roomFor } from '../../kernel/flow/room.js';
import type { Producer } from '../../kernel/flow/producer.js';
import { isPromiseLike } from '../../kernel/flow/reader.js';
import { Attempt } from '../../kernel/lanes/attempt.js';
import type { Part, PartContext, PartHandler } from './parts.js';

export interface PartFailure {
  readonly error: unknown;
}

class PartAttempt extends Attempt implements PartContext {
  constructor(
    attempt: number,
    lane: number,
    readonly partition: Key,
  ) {
    super(attempt, lane);
  }
}

/** One call of the handler, whose results it gathers in the part. */
export class PartCall<T, R> {
  readonly #part: Part<T, R>;
  readonly #context: PartAttempt;
  #onEnd: ((failure?: PartFailure) => void) | undefined;
  #inlet: Inlet<R> | undefined = undefined;

  constructor(
    part: Part<T, R>,
    attempt: number,
    lane: number,
    onEnd: (failure?: PartFailure) => void,
  ) {
    this.#part = part;
    this.#context = new PartAttempt(attempt, lane, part.partition);
    this.#onEnd = onEnd;
  }

  start(handler: PartHandler<T, R>, outlet: Producer<R[]>): void {
    try {
      const result = handler(this.#part.records, this.#context);
      if (isPromiseLike(result)) Promise.resolve(result).then(this.#returned, this.#failed);
      else if (isObservable(result)) this.#follow(result, outlet);
      else this.#returned(result);
    } catch (error) {
      this.#failed(error);
    }
  }

  /** Fires the signal. That ends an Observable, but a promise is still waited for. */
  interrupt(reason: Error): void {
    this.#context.cancel(reason);
    this.#inlet?.error(reason);
  }

  /** Fires the signal, and ignores whatever comes of the call. */
  cancel(reason: Error): void {
    this.#onEnd = undefined;
    this.interrupt(reason);
    this.#part.discardResults();
  }

  #follow(results: Observable<R>, outlet: Producer<R[]>): void {
    if (!this.#onEnd) return;
    const part = this.#part;
    const inlet: Inlet<R> = new Inlet(
      {
        accept: (item) => {
          part.results.push(item.value);
          if (item.receipt) part.receipts.push(item.receipt);
          inlet.free(item);
        },
        error: this.#failed,
        complete: () => {
          this.#end();
        },
      },
      { member: outlet.member, outlet, room: roomFor(1), role: 'inner' },
    );
    this.#inlet = inlet;
    inlet.open(results);
  }

  readonly #returned = (result: unknown): void => {
    if (this.#onEnd) this.#part.results.push(result as R);
    this.#end();
  };

  readonly #failed = (error: unknown): void => {
    this.#end({ error });
  };

  #end(failure?: PartFailure): void {
    const onEnd = this.#onEnd;
    if (!onEnd) return;
    this.#onEnd = undefined;
    if (failure) this.#part.discardResults();
    else this.#part.isDone = true;
    onEnd(failure);
  }
}
