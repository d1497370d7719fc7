import type { Subscriber } from 'rxjs';
import { current } from '../runs/link.js';
import type { Anchor } from '../runs/run.js';
import { portOf } from '../stock/hooks.js';
import { chainFrom, type Port } from '../stock/port.js';
import { Inlet } from './inlet.js';

/** What lies between a producer and the next stage, as far as can be seen when it subscribes. */
export interface Downstream<T> {
  readonly port: Port;
  /** The nearest inlet. There is none behind `share`, `new Observable` or a bare `subscribe`. */
  readonly inlet: Inlet<T> | undefined;
  /** Where to join the run. */
  readonly anchor: Anchor | undefined;
  /** The last port in sight. */
  readonly last: Port;
}

/** For a subscriber of a `Flow`, which has given it a port. */
export function downstreamOf<T>(subscriber: Subscriber<T>): Downstream<T> {
  const port = portOf(subscriber) as Port;
  let [last, anchor] = [port, port.anchor];
  for (last of chainFrom(port)) anchor ??= last.anchor;
  const inlet = last.anchor instanceof Inlet ? (last.anchor as Inlet<T>) : undefined;
  return { port, inlet, anchor: anchor ?? current.anchor, last };
}
