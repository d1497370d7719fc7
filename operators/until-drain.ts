import type { MonoTypeOperatorFunction } from 'rxjs';
import { downstreamOf } from '../lib/kernel/flow/downstream.js';
import { Member } from '../lib/kernel/runs/run.js';
import { asFlow, Flow } from '../lib/kernel/stock/flow.js';

/**
 * Completes when the run is drained. Put it straight after a stock source that never ends, such as
 * `interval` or a `Subject`, and after `repeat()`. This package's sources stop by themselves.
 */
export function untilDrain<T>(): MonoTypeOperatorFunction<T> {
  return (upstream) =>
    new Flow<T>((subscriber) => {
      const drain = (): void => {
        subscriber.complete();
      };
      const member = new Member(undefined, downstreamOf(subscriber).anchor, { drain });
      subscriber.add(() => {
        member.leave();
      });
      if (member.isDraining) drain();
      else asFlow(upstream).subscribe(subscriber);
    });
}
