// The only file that knows what RxJS keeps protected. Its spec fails if a release changes that.
import { noop, Subscriber, type Observer } from 'rxjs';

interface Internals {
  readonly destination: unknown;
  readonly _complete: unknown;
}

const internalsOf = (subscriber: object): Internals => subscriber as Internals;

const passesCompletionOn = internalsOf(Subscriber.prototype)._complete;

/** A subscriber that calls `observer` directly. `subscribe(observer)` adds two layers. */
export function plainSubscriber<T>(observer: Observer<T>): Subscriber<T> {
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- RxJS has no other way to make one.
  return new Subscriber<T>(observer);
}

/** A subscriber that is two calls quicker still, for a stream that has no end. */
export function endlessSubscriber<T>(
  next: (value: T) => void,
  error: (error: unknown) => void,
): Subscriber<T> {
  return Object.assign(plainSubscriber({ next, error, complete: noop }), { next });
}

/** A link in the chain that sees values go by, and does not count as intercepting completion. */
export function relaySubscriber<T>(
  destination: Subscriber<T>,
  onNext: (value: T) => void,
  beforeComplete?: () => void,
): Subscriber<T> {
  const relay = plainSubscriber<T>(destination);
  const complete = relay.complete.bind(relay);
  relay.complete = () => {
    if (!relay.closed) beforeComplete?.();
    complete();
  };
  return Object.assign(relay, { _next: onNext });
}

/** The subscribers from `start` downstream, and the observer that the last of them calls. */
export function chainFrom(start: Subscriber<never>): { chain: Subscriber<never>[]; end: unknown } {
  const chain: Subscriber<never>[] = [];
  let end: unknown = start;
  while (end instanceof Subscriber) {
    chain.push(end as Subscriber<never>);
    end = internalsOf(end).destination;
  }
  return { chain, end };
}

/** An operator that holds values has to intercept completion, to flush or await them. */
export function interceptsCompletion(subscriber: Subscriber<never>): boolean {
  return internalsOf(subscriber)._complete !== passesCompletionOn;
}
