import type { Observable } from 'rxjs';
import {
  callable,
  checkArgument,
  checkOptions,
  either,
  flag,
  oneOf,
  text,
  whole,
  type Rule,
  type Rules,
} from '../lib/base/options.js';
import { isIterable, type SourceInput } from '../lib/kernel/flow/reader.js';
import { Source, type SourceHooks } from '../lib/kernel/flow/source.js';
import { Flow } from '../lib/kernel/stock/flow.js';
import { idText, type IdOption } from '../lib/strategies/stores/format.js';

export interface PullOptions<T> extends SourceHooks<T> {
  /** Its name in `stats()` and in errors. */
  readonly name?: string;
  /** Returns an item's id, which a store uses to skip duplicates. With a store, `ack` needs it. `null` lets duplicates through. */
  readonly id?: IdOption<T>;
}

const inputRule: Rule = {
  takes: 'an iterable, an async iterable or a function that makes one',
  accepts: (input) => typeof input === 'function' || isIterable(input),
};

const rules: Rules<PullOptions<never>> = {
  name: text,
  id: either(callable, oneOf(null)),
  ack: callable,
  nack: callable,
  maxPendingAcks: whole(1),
  onDrain: callable,
  isEndless: flag,
  isStarved: callable,
  lag: callable,
  traceparent: callable,
  close: callable,
};

/**
 * Reads an iterable only as fast as the stages downstream take its items. With `ack`, each item is
 * acknowledged once its work is done.
 *
 * A function as `input` is called for each subscription. Its signal fires when the source stops.
 */
export function pull<T>(
  input: SourceInput<T>,
  options: PullOptions<NoInfer<T>> = {},
): Observable<T> {
  checkArgument('pull', 'input', input, inputRule);
  checkOptions('pull', options, rules);
  const { name = 'pull', id } = options;
  const tracking = id && {
    scope: name,
    isOwnScope: true,
    idsOf: (item: T) => [idText(name, id(item))],
  };
  const opening = { input, hooks: { ...options, tracking }, mayConsume: !options.ack };
  return new Flow<T>((subscriber) => {
    if (subscriber.closed) return;
    const source = new Source<T>(subscriber, name);
    subscriber.add(source.outlet.stop);
    source.open(() => opening);
  });
}
