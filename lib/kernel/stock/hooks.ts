// A port takes over the methods of its own subscriber. No prototype is changed.
import { Subscriber } from 'rxjs';
import type { Port } from './port.js';
import { isStopped, type AnySubscriber } from './rxjs-internals.js';

const PORT = Symbol('port');
type Hooked = AnySubscriber & { [PORT]: Port };

const { prototype: stock } = Subscriber;

function next(this: Hooked, value: unknown): void {
  if (isStopped(this)) stock.next.call(this, value);
  else this[PORT].receive(value);
}

function error(this: Hooked, reason: unknown): void {
  if (isStopped(this)) stock.error.call(this, reason);
  else this[PORT].error(reason);
}

function complete(this: Hooked): void {
  if (isStopped(this)) stock.complete.call(this);
  else this[PORT].complete();
}

export function hook<P extends Port>(port: P): P {
  const subscriber = port.subscriber as Hooked;
  subscriber[PORT] = port;
  subscriber.next = next;
  subscriber.error = error;
  subscriber.complete = complete;
  return port;
}

export const portOf = (subscriber: object): Port | undefined =>
  (subscriber as Partial<Hooked>)[PORT];
