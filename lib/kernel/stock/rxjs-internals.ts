// The only file that reads what RxJS keeps protected. Its spec fails if a release changes that.
/* eslint-disable @typescript-eslint/no-deprecated -- RxJS 7 has no other way to do any of this. */
import {
  noop,
  Observable,
  range,
  Subject,
  Subscriber,
  Subscription,
  type Observer,
  type Operator,
} from 'rxjs';

export type AnySubscriber = Subscriber<unknown>;
export type AnyOperator = Operator<unknown, unknown>;

interface Internals {
  destination: unknown;
  readonly isStopped: boolean;
  readonly _complete: unknown;
  _next(value: unknown): void;
  readonly _finalizers: readonly unknown[] | null | undefined;
}

const internalsOf = (subscriber: object): Internals => subscriber as Internals;

const passesCompletionOn = internalsOf(Subscriber.prototype)._complete;

/** A subscriber that calls `observer` directly. `subscribe(observer)` adds two layers. */
export function plainSubscriber<T>(observer: Observer<T>): Subscriber<T> {
  return new Subscriber<T>(observer);
}

/** A subscriber that is two calls quicker still, for a stream that has no end. */
export function endlessSubscriber<T>(
  next: (value: T) => void,
  error: (error: unknown) => void,
): Subscriber<T> {
  return Object.assign(plainSubscriber({ next, error, complete: noop }), { next });
}

/** A link of the chain that gives values to `onNext`. `destination` has yet to `add` it. */
export function relaySubscriber<T>(
  destination: Subscriber<T>,
  onNext: (value: T) => void,
): Subscriber<T> {
  return Object.assign(new Subscriber<T>(), { destination, _next: onNext });
}

/** As RxJS itself tells, so it is true for the subscribers of another copy too. */
export function isSubscriber(value: unknown): value is AnySubscriber {
  if (value instanceof Subscriber) return true;
  return typeof value === 'object' && value !== null && 'add' in value && 'next' in value;
}

/** The subscriber that `subscribe` makes of its arguments. */
export function subscriberFor(args: readonly unknown[]): AnySubscriber {
  return isSubscriber(args[0]) ? args[0] : Subscriber.create(...(args as []));
}

/** The next subscriber downstream. The chain ends at an observer or a Subject. */
export function destinationOf(subscriber: AnySubscriber): AnySubscriber | undefined {
  const { destination } = internalsOf(subscriber);
  return isSubscriber(destination) ? destination : undefined;
}

export const isStopped = (subscriber: AnySubscriber): boolean => internalsOf(subscriber).isStopped;

/** Hands a value straight to the operator's own code. */
export function passDirectly(subscriber: AnySubscriber, value: unknown): void {
  internalsOf(subscriber)._next(value);
}

/** `reduce` does and `scan` does not, though one line of RxJS makes both. */
export function interceptsCompletion(subscriber: AnySubscriber): boolean {
  return internalsOf(subscriber)._complete !== passesCompletionOn;
}

const teardownsOf = (subscriber: AnySubscriber): readonly unknown[] =>
  internalsOf(subscriber)._finalizers ?? [];

/** The open subscribers whose destination is `output`: the inputs of the operator before it. */
export function inputsOf(output: AnySubscriber): AnySubscriber[] {
  return teardownsOf(output)
    .filter(isSubscriber)
    .filter((input) => destinationOf(input) === output);
}

/** `bufferTime` leaves one timer on its output for its buffer, and one more if it opens them apart. */
export function timersOn(output: AnySubscriber): number {
  return teardownsOf(output).filter((one) => one instanceof Subscription && !isSubscriber(one))
    .length;
}

/** `groupBy` leaves on its input the subscriber that will end a group, if it has a `duration`. */
export function endsItsGroups(input: AnySubscriber): boolean {
  return teardownsOf(input).some(
    (one) => isSubscriber(one) && internalsOf(one).destination instanceof Subject,
  );
}

export function observersOf(observer: unknown): AnySubscriber[] {
  return observer instanceof Subject && observer.observed
    ? observer.observers.filter(isSubscriber)
    : [];
}

/** An Observable that `pipe` made is an operator on a source. */
export interface Lifted {
  source?: Observable<unknown> | undefined;
  operator?: AnyOperator | undefined;
}

export const liftedOf = (observable: Observable<unknown>): Lifted => observable;

export const applied = (operator: AnyOperator, source: Observable<unknown>): Observable<unknown> =>
  source.lift(operator);

/** What an operator emits for an input of `count`. It must call no code of the user's. */
export function rehearse(operator: AnyOperator, count: number): unknown[] {
  const emitted: unknown[] = [];
  applied(operator, range(count)).subscribe((value) => emitted.push(value));
  return emitted;
}
