// If this fails after an upgrade of RxJS, backpressure and receipts are unsafe on that release.
import * as rx from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { predicateOf } from '../../../../lib/kernel/stock/callback.js';
import { FAR, NEAR, operatorsAt } from '../../../../lib/kernel/stock/identify.js';
import { stockOperators } from '../../../../lib/kernel/stock/operators.js';
import {
  destinationOf,
  endsItsGroups,
  inputsOf,
  interceptsCompletion,
  isStopped,
  liftedOf,
  observersOf,
  plainSubscriber,
  rehearse,
  relaySubscriber,
  timersOn,
} from '../../../../lib/kernel/stock/rxjs-internals.js';
import { callers } from '../../../../lib/kernel/stock/stack.js';

const observer = () => ({ next: vi.fn(), error: vi.fn(), complete: vi.fn() });

/** The subscribers on both sides of `operator`, while it is subscribed to. */
function around(operator, look) {
  let input;
  const output = plainSubscriber(observer());
  new rx.Observable((subscriber) => void (input = subscriber)).pipe(operator).subscribe(output);
  const seen = look({ input, output });
  output.unsubscribe();
  return seen;
}

describe('RxJS', () => {
  it('links subscribers both ways, and breaks that chain at share', () => {
    const links = ({ input, output }) => [destinationOf(input) === output, inputsOf(output).length];
    expect(around(rx.map(Number), links)).toEqual([true, 1]);
    expect(around(rx.zipWith(rx.NEVER), links)).toEqual([true, 2]);
    expect(around(rx.share(), links)).toEqual([false, 0]);
  });

  it('marks a subscriber as stopped', () => {
    const subscriber = plainSubscriber(observer());
    expect(isStopped(subscriber)).toBe(false);
    subscriber.complete();
    expect(isStopped(subscriber)).toBe(true);
  });

  it('tells reduce from scan', () => {
    const intercepts = ({ input }) => interceptsCompletion(input);
    expect([rx.scan(Math.max), rx.reduce(Math.max)].map((one) => around(one, intercepts))).toEqual([
      false,
      true,
    ]);
  });

  it('shows whether bufferTime opens its buffers by a timer', () => {
    const timers = ({ output }) => timersOn(output);
    expect(around(rx.bufferTime(1000, null, 5), timers)).toBe(1);
    expect(around(rx.bufferTime(1000, 500), timers)).toBe(2);
  });

  it('shows whether groupBy ends its groups', () => {
    const ends = ({ input }) => (input.next(1), endsItsGroups(input));
    expect(around(rx.groupBy(String), ends)).toBe(false);
    expect(around(rx.groupBy(String, { duration: () => rx.NEVER }), ends)).toBe(true);
  });

  it("shows a Subject's subscribers", () => {
    const subject = new rx.Subject();
    const subscription = subject.subscribe();
    expect(observersOf(subject)).toEqual([subscription]);
  });

  it("lets an Observable's operator run on another source", () => {
    const { source, operator } = liftedOf(rx.NEVER.pipe(rx.bufferCount(3, 1)));
    expect([source, rehearse(operator, 3).length]).toEqual([rx.NEVER, 3]);
  });

  it('lets a relay see values and pass the end on', () => {
    const [end, onNext] = [observer(), vi.fn()];
    rx.of(1).subscribe(relaySubscriber(plainSubscriber(end), onNext));
    expect([onNext.mock.calls, end.complete.mock.calls]).toEqual([[[1]], [[]]]);
  });
});

describe('each stock operator has a place of its own', () => {
  it.each(stockOperators())('%s', (name, rule, sample) => {
    const made = new Map();
    const found = [];
    const output = plainSubscriber(observer());
    output.add = (child) => void made.set(child, made.get(child) ?? callers(NEAR));
    const source = new rx.Observable();
    source.subscribe = (input) => {
      found.push(callers(FAR), ...(made.has(input) ? [made.get(input)] : []));
      return new rx.Subscription();
    };
    sample(source).subscribe(output);
    expect(found.length).toBeGreaterThan(0);
    for (const places of found) {
      const [kind] = operatorsAt(places);
      expect([kind.name, kind.rule.name]).toEqual([name, rule.name]);
    }
  });
});

it.each(['map', 'filter', 'find'])('%s shows its function, which is then not called', (name) => {
  const callback = () => expect.unreachable();
  expect(predicateOf(rx[name](callback))).toBe(String(callback));
});
