import { isObservable, type Observable } from 'rxjs';
import {
  checkArgument,
  checkOptions,
  oneOf,
  required,
  whole,
  type Rule,
} from '../lib/base/options.js';
import { stageOperator } from '../lib/kernel/flow/stage.js';
import {
  JoinStage,
  type Joined,
  type JoinKeep,
  type JoinOptions,
} from '../lib/strategies/time/join-stage.js';
import { LONGEST_SPAN_MS, timeRules } from '../lib/strategies/time/options.js';

/** What `join` emits for each value of `keep`. */
export type JoinResult<L, R, Keep extends JoinKeep> =
  | Joined<L, R>
  | (Keep extends 'matched' ? never : Joined<L, undefined>)
  | (Keep extends 'all' ? Joined<undefined, R> : never);

const sideRule: Rule = { takes: 'an Observable', accepts: isObservable };
const pairRule: Rule = {
  takes: 'two functions, one for each side',
  accepts: (value) =>
    Array.isArray(value) && value.length === 2 && value.every((one) => typeof one === 'function'),
};
const rules = {
  ...timeRules,
  key: required(pairRule),
  time: required(pairRule),
  withinMs: required(whole(0, LONGEST_SPAN_MS)),
  keep: oneOf('matched', 'left', 'all'),
};

/**
 * Pairs the records of two inputs that have the same key and happened within `withinMs` of each other.
 * A pair leaves when its second record comes. With a store, a crash changes no result.
 */
export function join<L, R, Keep extends JoinKeep = 'matched'>(
  left: Observable<L>,
  right: Observable<R>,
  options: JoinOptions<NoInfer<L>, NoInfer<R>, Keep>,
): Observable<JoinResult<L, R, Keep>> {
  checkArgument('join', 'left', left, sideRule);
  checkArgument('join', 'right', right, sideRule);
  checkOptions('join', options, rules);
  const joining = stageOperator<unknown, Joined<unknown, unknown>>(
    (subscriber) => new JoinStage(subscriber, right, options as JoinOptions<unknown, unknown>),
  );
  return joining(left) as Observable<JoinResult<L, R, Keep>>;
}
