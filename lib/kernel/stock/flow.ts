// Finds the subscribers that lie between sources and stages, and gives each its port.
import { Observable, Subscriber, Subscription, type TeardownLogic } from 'rxjs';
import { current } from '../runs/link.js';
import { BufferCount } from './buffers.js';
import { pairFilter } from './filter-pairs.js';
import { Flattening, Inner } from './flattening.js';
import { Fork, Share, Windowing } from './forks.js';
import { hook, portOf } from './hooks.js';
import {
  FAR,
  FOREIGN,
  HIDDEN,
  NEAR,
  operatorAt,
  operatorsAt,
  UNKNOWN,
  type Kind,
} from './identify.js';
import { Filtering } from './passing.js';
import { Port } from './port.js';
import { Selecting } from './remembering.js';
import {
  destinationOf,
  isSubscriber,
  liftedOf,
  observersOf,
  relaySubscriber,
  subscriberFor,
  type AnyOperator,
  type AnySubscriber,
} from './rxjs-internals.js';
import { callers, isForPromise, isInPartition } from './stack.js';

/** A stack for each operator of each inner Observable is slow, so only the first are watched. */
const WATCHED_INNERS = 100;
/** Only watching shows what follows a user's own operator, so each of those starts the count anew. */
let unknowns = 0;

/** The Flow whose `subscribe` is on the stack, and the port that it was given. */
let opening: { readonly flow: Flow<unknown>; readonly port: Port } | undefined;

/**
 * The Observable of every source and stage, and so of all that is piped from one. It sees each of
 * its subscribers, even one that is not chained to a stage, as those before a `share` are not.
 */
export class Flow<T> extends Observable<T> {
  /** If this is a `share`, its subscription to its source. */
  share?: Share;
  /** `partition` has made two filters of it, each of which subscribes by itself. */
  isPartitioned?: boolean;
  /** Not private, since `asFlow` makes Flows without the constructor. */
  isPiped?: boolean;

  override lift<R>(operator?: AnyOperator): Observable<R> {
    // `partition` pipes its source twice, and no other Flow needs the cost of a stack.
    if (this.isPiped) this.isPartitioned ||= isInPartition();
    this.isPiped = true;
    return Object.assign(new Flow<R>(), { source: this, operator });
  }

  override subscribe(...args: unknown[]): Subscription {
    const subscriber = subscriberFor(args);
    const known = portOf(subscriber);
    const places = known ? [] : callers(FAR);
    const [outer, { fork, anchor }] = [opening, current];
    // As in `defer(() => lastValueFrom(…))`: the outer run's drain would make the answer wrong.
    if (anchor?.isInner === false && (known?.isLoose ?? isForPromise(places)))
      current.anchor = undefined;
    const port = watch(known ?? discover(subscriber, places));
    if (outer) introduce(outer.flow, outer.port, this, port);
    // `connect` has subscribed its branches by now.
    if (port instanceof Fork) {
      port.subject = args[0];
      for (const branch of observersOf(args[0])) port.link(portOf(branch) ?? discover(branch));
    }
    const subscribe = (): unknown => super.subscribe(subscriber);
    opening = { flow: this, port };
    current.fork = undefined;
    try {
      if (this.share) this.share.admit(port, subscribe);
      else subscribe();
    } finally {
      opening = outer;
      current.fork = fork;
      current.anchor = anchor;
    }
    return subscriber;
  }
}

/** Where `flow` is an operator on `source`, tells its input what only the Observable knows. */
function introduce(flow: Flow<unknown>, output: Port, source: Flow<unknown>, input: Port): void {
  const { source: before, operator } = liftedOf(flow);
  if (input instanceof BufferCount && before === source && input.output === output) {
    input.operator = operator;
  }
  if (input instanceof Filtering && before === source && source.isPartitioned) input.isHalf = true;
  // `refCount` has the Observable of `publish` between. The output of `connect` is no branch.
  const isOwn = before === source || (before && liftedOf(before).source === source);
  if (input instanceof Share && isOwn && input.name !== 'connect') {
    flow.share = input;
    input.link(output);
  }
}

/** Turns operators into Flows that were piped from no Flow, as those after `merge(a, b)` were. */
export function asFlow<T>(observable: Observable<T>): Observable<T> {
  let link: Observable<unknown> | undefined = observable;
  for (; link && liftedOf(link).operator; link = liftedOf(link).source) {
    if (Object.getPrototypeOf(link) === Observable.prototype) {
      Reflect.setPrototypeOf(link, Flow.prototype);
    }
  }
  return observable;
}

/** Sees the subscribers that are made for `port` from now on: each adds itself to its destination. */
export function watch<P extends Port>(port: P): P {
  port.subscriber.add = add;
  return port;
}

/** A port of our own in the chain, whose subscriber gives each value to `onNext`. */
export function relay<T>(destination: Subscriber<T>, onNext: (value: T) => void): Port {
  const subscriber = relaySubscriber(destination, onNext);
  const port = watch(hook(new Port(subscriber, portOf(destination), 'dropping')));
  destination.add(subscriber);
  return port;
}

function add(this: AnySubscriber, teardown: TeardownLogic): void {
  const isNew = isSubscriber(teardown) && destinationOf(teardown) === this && !portOf(teardown);
  const output = isNew && !this.closed ? portOf(this) : undefined;
  if (isNew && output) {
    const adopted = output.feeder?.adopt?.(teardown);
    if (adopted) {
      hook(adopted);
      if (adopted instanceof Inner) watchIfStock(adopted);
    } else {
      const places = callers(NEAR);
      const port = open(teardown, output, kindOf(teardown, places, operatorAt(places)));
      if (port instanceof Selecting && output === opening?.port) pairFilter(port, opening.flow);
    }
  }
  Subscription.prototype.add.call(this, teardown);
}

/** The inner Observable of a stock value, as of `merge` or `concat`, may subscribe to a source late. */
function watchIfStock(inner: Inner): void {
  const { parcel, operator } = inner;
  if (parcel.sender !== undefined) return;
  if (operator.watched.unknowns !== unknowns) operator.watched = { inners: 0, unknowns };
  if (++operator.watched.inners <= WATCHED_INNERS) watch(inner);
}

/** RxJS picks an inner Observable's `subscribe` before it makes the subscriber, so this cannot wait for that. */
function watchValue(this: Flattening, value: unknown): void {
  const isWatched = this.watched.inners < WATCHED_INNERS || this.watched.unknowns !== unknowns;
  if (isWatched && value instanceof Observable) asFlow(value);
}

/** Gives ports to subscribers that were made unseen. Their `subscribe` calls may be on the stack. */
function discover(subscriber: AnySubscriber, places?: string[]): Port {
  const kinds = places ? operatorsAt(places) : [];
  const portFor = (input: AnySubscriber, at: number): Port => {
    const destination = destinationOf(input);
    const output = destination && watch(portOf(destination) ?? portFor(destination, at + 1));
    const kind = kindOf(input, output && places, kinds[at]);
    return open(input, output, at > 0 && output && !kind.rule.canJoinLate(output) ? UNKNOWN : kind);
  };
  return portFor(subscriber, 0);
}

function kindOf(subscriber: AnySubscriber, places: string[] | undefined, found?: Kind): Kind {
  if (!((subscriber as unknown) instanceof Subscriber)) return FOREIGN;
  return places?.length === 0 ? HIDDEN : (found ?? UNKNOWN);
}

function open(subscriber: AnySubscriber, output: Port | undefined, kind: Kind): Port {
  const { rule, name } = kind.rule.fits(output) ? kind : UNKNOWN;
  const port = new rule(subscriber, output as Port, name);
  if (rule === UNKNOWN.rule) unknowns++;
  if (port instanceof Windowing) port.wrap = wrapWindow;
  if (port instanceof Flattening) port.onStockValue = watchValue;
  return watch(hook(port));
}

function wrapWindow(window: Observable<unknown>): Observable<unknown> {
  return Object.assign(new Flow(), { source: window }, 'key' in window && { key: window.key });
}
