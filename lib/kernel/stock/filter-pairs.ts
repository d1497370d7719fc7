// Two filters of one Observable that are subscribed to at once. That is all that can be seen of a
// `partition` of something other than a Flow, and it is just as wrong when it is written by hand.
import type { Observable } from 'rxjs';
import { predicateOf } from './callback.js';
import type { Filtering } from './passing.js';
import { applied, liftedOf, type AnyOperator } from './rxjs-internals.js';

interface Filter {
  readonly port: Filtering;
  readonly operator: AnyOperator;
}

/** By their source, while they are open. */
const earliest = new WeakMap<Observable<unknown>, Filter>();

const textOf = (operator: AnyOperator): string | undefined =>
  predicateOf((source) => applied(operator, source));

/** `port` is the input of `filtered`. Readers that share the work have the same filter, and may go on. */
export function pairFilter(port: Filtering, filtered: Observable<unknown>): void {
  const { source, operator } = liftedOf(filtered);
  if (!source || !operator) return;
  const other = earliest.get(source);
  if (!other) {
    earliest.set(source, { port, operator });
    port.subscriber.add(() => earliest.delete(source));
  } else if (other.operator !== operator) {
    const differs = (): boolean => textOf(operator) !== textOf(other.operator);
    port.hasCounterpart = differs;
    other.port.hasCounterpart ??= differs;
  }
}
