import type { OperatorFunction } from 'rxjs';
import { SluiceError } from '../lib/base/errors.js';
import { callable, checkArgument, checkOptions } from '../lib/base/options.js';
import { stageRules, type StageOptions } from '../lib/kernel/flow/stage.js';
import { LOOK_AHEAD } from '../lib/kernel/lanes/lines.js';
import { branchesRule, branchingOperator } from '../lib/strategies/branching/branching-stage.js';

/** A predicate, and the operator for the values that it matches. */
export type RouteCase<T, R> = readonly [(value: T) => unknown, OperatorFunction<T, R>];

/** Lets TypeScript find `T` outside a `pipe()`, which the mapped type alone does not. */
type Takers<T> = readonly RouteCase<T, unknown>[];

const casesRule = branchesRule(
  '[predicate, operator] pairs',
  (entry) => Array.isArray(entry) && entry.length === 2 && entry.every(callable.accepts),
);

/**
 * Sends each value through the first case that matches it, and emits the results as they come.
 * A value that matches no case is an error, so end with `[() => true, …]` to take the rest.
 *
 * It holds what the cases' stages hold, one result for each, and `prefetch` waiting values (1,000).
 * While there is room among those, a slow case delays no other.
 */
export function route<T, Results extends readonly unknown[]>(
  cases: { readonly [Index in keyof Results]: RouteCase<T, Results[Index]> } & Takers<T>,
  options: StageOptions = {},
): OperatorFunction<T, Results[number]> {
  checkArgument('route', 'cases', cases, casesRule);
  checkOptions('route', options, stageRules);
  const { name = 'route', prefetch } = options;
  const predicates = cases.map(([matches]) => matches);
  const operators = cases.map(([, operator]) => operator);

  const choose = (value: T): number => {
    const index = predicates.findIndex((matches) => matches(value));
    if (index >= 0) return index;
    throw new SluiceError(
      `${name}: a record matches no case. Add a last one, such as [() => true, discard()].`,
    );
  };

  return branchingOperator({
    name,
    prefetch,
    lookAhead: LOOK_AHEAD,
    operators: () => operators,
    chooser: () => choose,
  });
}
