import { AbortError } from '../../base/errors.js';
import { isolated } from '../../kernel/runs/link.js';
import type { Producer } from '../../kernel/flow/producer.js';
import { PartCall, type PartFailure } from './part-call.js';
import type { Part, PartHandler } from './parts.js';

interface AttemptSettings<T, R> {
  readonly name: string;
  readonly handler: PartHandler<T, R>;
  readonly outlet: Producer<R[]>;
  readonly attempt: number;
  readonly slots: number;
  /** A failure will end the pipeline, so there is no use in letting the other parts finish. */
  readonly isFailureFatal: boolean;
  /** Called once no part runs any more, with the first failure. */
  readonly onEnd: (failure: PartFailure | undefined) => void;
}

/** Takes a batch's parts through its slots. After a failure it starts no further part. */
export class BatchAttempt<T, R> {
  readonly #settings: AttemptSettings<T, R>;
  readonly #parts: Iterator<Part<T, R>, undefined>;
  readonly #freeLanes: number[];
  readonly #calls = new Set<PartCall<T, R>>();
  #failure: PartFailure | undefined = undefined;
  #isStarting = false;
  #isOver = false;

  constructor(parts: readonly Part<T, R>[], settings: AttemptSettings<T, R>) {
    this.#settings = settings;
    this.#parts = parts.values();
    this.#freeLanes = Array.from({ length: settings.slots }, (_, lane) => lane).reverse();
  }

  /** A part that ends at once comes back here, and leaves the next one to the loop under way. */
  advance(): void {
    if (this.#isStarting) return;
    this.#isStarting = true;
    isolated(() => {
      while (!this.#isOver && !this.#failure && this.#startNext());
    });
    this.#isStarting = false;
    if (this.#isOver || this.#calls.size > 0) return;
    this.#isOver = true;
    this.#settings.onEnd(this.#failure);
  }

  /** Says whether there was anything left to cancel. */
  cancel(reason: () => Error): boolean {
    if (this.#isOver) return false;
    this.#isOver = true;
    for (const call of this.#calls) call.cancel(reason());
    return true;
  }

  #startNext(): boolean {
    const lane = this.#freeLanes.pop();
    const part = lane === undefined ? undefined : this.#parts.next().value;
    if (lane === undefined || !part) return false;
    const { attempt, handler, outlet } = this.#settings;
    const call: PartCall<T, R> = new PartCall(part, attempt, lane, (failure) => {
      this.#calls.delete(call);
      this.#freeLanes.push(lane);
      if (failure && !this.#failure) this.#fail(failure);
      this.advance();
    });
    this.#calls.add(call);
    call.start(handler, outlet);
    return true;
  }

  #fail(failure: PartFailure): void {
    const { name, isFailureFatal } = this.#settings;
    this.#failure = failure;
    if (!isFailureFatal) return;
    const reason = new AbortError(`${name}: another part of the batch failed.`);
    for (const call of this.#calls) call.interrupt(reason);
  }
}
