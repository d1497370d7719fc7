// If this fails after an upgrade of RxJS, backpressure and receipts are unsafe on that release.
import * as rx from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import {
  chainFrom,
  interceptsCompletion,
  plainSubscriber,
  relaySubscriber,
} from '../../../../lib/kernel/flow/rxjs-internals.js';

const observer = () => ({ next: vi.fn(), error: vi.fn(), complete: vi.fn() });

/** What a source sees of the way through `operator` to `end`. */
function wayThrough(operator, end = observer()) {
  let way;
  const source = new rx.Observable((subscriber) => void (way = chainFrom(subscriber)));
  source.pipe(operator).subscribe(plainSubscriber(end)).unsubscribe();
  return way;
}

describe('RxJS', () => {
  it('links subscribers by destination, down to the observer', () => {
    const end = observer();
    const way = wayThrough(rx.pipe(rx.map(Number), rx.filter(Boolean)), end);
    expect([way.chain.length, way.end === end]).toEqual([3, true]);
  });

  it('breaks that chain at share', () => {
    const end = observer();
    expect(wayThrough(rx.share(), end).end).not.toBe(end);
  });

  it.each([
    ['map', false, rx.map(Number)],
    ['filter', false, rx.filter(Boolean)],
    ['distinct', false, rx.distinct()],
    ['bufferCount', true, rx.bufferCount(2)],
    ['delay', true, rx.delay(1)],
    ['concatMap', true, rx.concatMap(rx.of)],
  ])('shows whether %s intercepts completion: %s', (_, intercepts, operator) => {
    expect(wayThrough(operator).chain.some(interceptsCompletion)).toBe(intercepts);
  });

  it('lets a relay see values and stay in the chain', () => {
    const [end, onNext] = [observer(), vi.fn()];
    const relay = relaySubscriber(plainSubscriber(end), onNext);
    rx.of(1).subscribe(relay);
    expect([onNext.mock.calls, end.complete.mock.calls]).toEqual([[[1]], [[]]]);
    expect(interceptsCompletion(relay)).toBe(false);
  });
});
