import { Observable, type OperatorFunction, type Subscriber } from 'rxjs';
import { callable, checkArgument, checkOptions, text } from '../lib/base/options.js';
import { downstreamOf, droppingEntries, droppingExits } from '../lib/kernel/flow/downstream.js';
import { current } from '../lib/kernel/runs/link.js';
import { operate } from '../lib/kernel/flow/operate.js';
import { Member } from '../lib/kernel/runs/run.js';
import { relaySubscriber } from '../lib/kernel/flow/rxjs-internals.js';

export interface DroppingOptions {
  /** Its name in `stats()`. */
  readonly name?: string;
}

/**
 * States that a value is dropped if `operator` does not pass it on at once. Such a value is then
 * counted and acknowledged, where the run would otherwise fail because it might be held.
 *
 * Never wrap an operator that passes values on later: they would be acknowledged too early.
 */
export function dropping<T, R>(
  operator: OperatorFunction<T, R>,
  options: DroppingOptions = {},
): OperatorFunction<T, R> {
  checkArgument('dropping', 'operator', operator, callable);
  checkOptions('dropping', options, { name: text });
  const { name = 'dropping' } = options;
  return (upstream) =>
    new Observable<R>((downstream) => {
      const member = new Member(name, downstreamOf(downstream).anchor);
      const { counters } = member;
      downstream.add(() => {
        member.leave();
      });

      const enter = (input: Subscriber<T>): void => {
        const before = relaySubscriber(input, (value: T) => {
          const { emitted } = counters;
          counters.received++;
          current.sender?.noteDropping('entered');
          input.next(value);
          if (counters.emitted === emitted && !input.closed) counters.dropped++;
        });
        droppingEntries.set(before, { member, isInner: false });
        upstream.subscribe(before);
      };

      const after = relaySubscriber(
        downstream,
        (value: R) => {
          counters.emitted++;
          current.sender?.noteDropping('passed');
          downstream.next(value);
          current.sender?.noteDropping('returned');
        },
        () => current.sender?.noteDropping('completed'),
      );
      droppingExits.add(after);
      operate(`${name}: its argument`, operator, new Observable(enter)).subscribe(after);
    });
}
