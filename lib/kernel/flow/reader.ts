import { noop } from 'rxjs';
import { after } from '../../base/clock.js';
import { OptionError } from '../../base/errors.js';
import { describe } from '../../base/options.js';

/** An iterator cannot be closed during a read, and one that ignores its signal may read for ever. */
const READ_GRACE_MS = 250;

/** What `for await` can read. */
export type AnyIterable<T> = Iterable<T> | AsyncIterable<T>;

/** What a source reads. A function is called for each subscription. */
export type SourceInput<T> = AnyIterable<T> | ((signal: AbortSignal) => AnyIterable<T>);

const spent = new WeakSet<object>();

const has = (value: unknown, method: PropertyKey): boolean =>
  typeof (value as Record<PropertyKey, unknown> | null | undefined)?.[method] === 'function';

export const isIterable = (value: unknown): value is AnyIterable<unknown> =>
  has(value, Symbol.asyncIterator) || has(value, Symbol.iterator);

export const isPromiseLike = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as Partial<PromiseLike<unknown>> | null | undefined)?.then === 'function';

/** One pass over a source's input. */
export class Reader<T> {
  readonly #controller = new AbortController();
  #iterable: AnyIterable<T> | undefined;
  #iterator: Iterator<T> | AsyncIterator<T> | undefined;
  /** What the iterator's `return` gave, if that is a promise. */
  #returned: Promise<unknown> | undefined;

  /** Throws an `OptionError` if the input is no iterable, or one that is used up. */
  open(name: string, input: SourceInput<T>): void {
    const iterable = typeof input === 'function' ? input(this.#controller.signal) : input;
    if (!isIterable(iterable)) {
      const got = describe(iterable);
      throw new OptionError(`${name}: the function must return an iterable, but gave ${got}.`);
    }
    // Iterators, Node streams and web streams would go on from the middle, or be empty.
    if (has(iterable, 'next') || has(iterable, 'pipe') || has(iterable, 'getReader')) {
      if (spent.has(iterable)) {
        throw new OptionError(
          `${name}: this iterator or stream can be read only once, and was subscribed to again. ` +
            'Pass a function that makes a new one.',
        );
      }
      spent.add(iterable);
    }
    this.#iterable = iterable;
    this.#iterator = has(iterable, Symbol.asyncIterator)
      ? (iterable as AsyncIterable<T>)[Symbol.asyncIterator]()
      : (iterable as Iterable<T>)[Symbol.iterator]();
  }

  read(): IteratorResult<T> | Promise<IteratorResult<T>> {
    return this.#iterator?.next() ?? { done: true, value: undefined };
  }

  /** Asks the input to end. A read that is under way may still give an item. */
  cancel(): void {
    if (this.#controller.signal.aborted) return;
    this.#controller.abort();
    // A Node stream's iterator frees the stream only between reads, and only after the first.
    if (has(this.#iterable, 'pipe') && has(this.#iterable, 'destroy')) {
      (this.#iterable as unknown as { destroy(): void }).destroy();
    }
    const returned = this.#iterator?.return?.();
    if (!isPromiseLike(returned)) return;
    this.#returned = Promise.resolve(returned);
    // A failure is for `close` to report.
    this.#returned.catch(noop);
  }

  close(isReading: boolean): Promise<void> | undefined {
    this.cancel();
    const returned = this.#returned;
    if (!returned) return undefined;
    return new Promise((resolve, reject) => {
      const grace = isReading ? after(READ_GRACE_MS, resolve) : undefined;
      returned
        .catch((error: unknown) => {
          if (!(error instanceof Error && error.name === 'AbortError')) throw error;
        })
        .finally(() => grace?.unsubscribe())
        .then(() => {
          resolve();
        }, reject);
    });
  }
}
