import type { OperatorFunction, Subscriber } from 'rxjs';
import { callable, checkArgument, checkOptions, text } from '../lib/base/options.js';
import { downstreamOf } from '../lib/kernel/flow/downstream.js';
import { operate } from '../lib/kernel/flow/operate.js';
import { Member } from '../lib/kernel/runs/run.js';
import { asFlow, Flow, relay } from '../lib/kernel/stock/flow.js';
import { chainFrom } from '../lib/kernel/stock/port.js';

export interface DroppingOptions {
  /** Its name in `stats()`. */
  readonly name?: string;
}

/**
 * States that what `operator` does not pass on needs no writing. Such a value is then counted and
 * acknowledged, where the run would otherwise fail because it might be kept or lost.
 *
 * Never wrap an operator of your own that passes values on later: they would be acknowledged too early.
 */
export function dropping<T, R>(
  operator: OperatorFunction<T, R>,
  options: DroppingOptions = {},
): OperatorFunction<T, R> {
  checkArgument('dropping', 'operator', operator, callable);
  checkOptions('dropping', options, { name: text });
  const { name = 'dropping' } = options;
  return (upstream) =>
    new Flow<R>((downstream) => {
      const { anchor, port: outside } = downstreamOf(downstream);
      const member = new Member(name, anchor);
      const { counters } = member;
      downstream.add(() => {
        member.leave();
      });

      const exit = relay(downstream, (value: R) => {
        counters.emitted++;
        downstream.next(value);
      });
      exit.isDropping = true;

      const enter = (input: Subscriber<T>): void => {
        for (const port of chainFrom(downstreamOf(input).port)) {
          if (port === exit) break;
          port.isDropping = true;
        }
        const entrance = relay(input, (value: T) => {
          const { emitted } = counters;
          counters.received++;
          input.next(value);
          if (counters.emitted === emitted && !input.closed) counters.dropped++;
        });
        entrance.isDropping = outside.isDropping;
        entrance.anchor = { member, isInner: false, isEnd: anchor?.isEnd ?? !anchor };
        asFlow(upstream).subscribe(entrance.subscriber);
      };
      operate(`${name}: its argument`, operator, new Flow(enter)).subscribe(exit.subscriber);
    });
}
