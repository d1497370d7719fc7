import type { Subscriber } from 'rxjs';
import { Inlet } from './inlet.js';
import { current } from '../runs/link.js';
import type { Anchor } from '../runs/run.js';
import { chainFrom, interceptsCompletion } from './rxjs-internals.js';

/** What lies between a producer and the next stage, as far as can be seen when it subscribes. */
export interface Downstream<T> {
  /** The nearest inlet. There is none behind `share`, `new Observable` or a bare `subscribe`. */
  readonly inlet: Inlet<T> | undefined;
  /** Where to join the run. */
  readonly anchor: Anchor | undefined;
  /** As far as can be seen, neither a stage nor a run handle follows. */
  readonly isLast: boolean;
  /** No operator stands before the inlet. */
  readonly isDirect: boolean;
  /** The chain is broken, or an operator outside `dropping` could keep a value for later. */
  readonly mayHold: boolean;
  /** Like `mayHold`, but counting the operators inside `dropping` too. */
  readonly maySplit: boolean;
  /** The last subscriber in sight. */
  readonly last: Subscriber<never>;
}

/** The subscribers just before and just after the operator in a `dropping`. */
export const droppingEntries = new WeakMap<Subscriber<never>, Anchor>();
export const droppingExits = new WeakSet<Subscriber<never>>();

export function downstreamOf<T>(subscriber: Subscriber<T>): Downstream<T> {
  const { chain, end } = chainFrom(subscriber);
  const inlet = end instanceof Inlet ? (end as Inlet<T>) : undefined;
  let mayHold = inlet === undefined;
  let dropping: Anchor | undefined;
  let depth = 0;
  for (const step of chain) {
    dropping ??= droppingEntries.get(step);
    if (droppingEntries.has(step)) depth++;
    if (droppingExits.has(step) && depth > 0) depth--;
    mayHold ||= depth === 0 && interceptsCompletion(step);
  }
  return {
    inlet,
    anchor: dropping ?? inlet ?? current.anchor,
    isLast: !inlet && !current.anchor,
    isDirect: inlet !== undefined && chain.length === 1,
    mayHold,
    maySplit: mayHold || chain.some(interceptsCompletion),
    last: chain.at(-1) ?? subscriber,
  };
}
