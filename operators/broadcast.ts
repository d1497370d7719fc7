import type { OperatorFunction } from 'rxjs';
import { callable, checkArgument, checkOptions } from '../lib/base/options.js';
import { stageRules, type StageOptions } from '../lib/kernel/flow/stage.js';
import { branchesRule, branchingOperator } from '../lib/strategies/branching/branching-stage.js';

/** Lets TypeScript find `T` outside a `pipe()`, which the mapped type alone does not. */
type Takers<T> = readonly OperatorFunction<T, never>[];

/**
 * Sends each value through every branch, and emits all their results as they come. A value is
 * finished when every branch is done with it. The branches get the same object, and not a copy.
 *
 * It holds what the branches' stages hold, one result for each, and `prefetch` waiting values (16).
 * So the slowest branch sets the pace.
 */
export function broadcast<T, Results extends readonly unknown[]>(
  branches: { readonly [Index in keyof Results]: OperatorFunction<T, Results[Index]> } | Takers<T>,
  options: StageOptions = {},
): OperatorFunction<T, Results[number]> {
  checkArgument('broadcast', 'branches', branches, branchesRule('operators', callable.accepts));
  checkOptions('broadcast', options, stageRules);
  const { name = 'broadcast', prefetch } = options;
  const operators = [...branches];
  return branchingOperator({ name, prefetch, operators: () => operators, chooser: () => 'all' });
}
