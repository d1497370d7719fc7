import type { OperatorFunction } from 'rxjs';
import { keyFrom, placeOf, type Key } from '../lib/base/key.js';
import {
  callable,
  checkArgument,
  checkOptions,
  either,
  oneOf,
  required,
  whole,
  type Rules,
} from '../lib/base/options.js';
import { stageRules, type StageOptions } from '../lib/kernel/flow/stage.js';
import { LOOK_AHEAD } from '../lib/kernel/lanes/lines.js';
import {
  branchingOperator,
  MOST_BRANCHES,
  type Chooser,
} from '../lib/strategies/branching/branching-stage.js';

export interface DistributeOptions<T> extends StageOptions {
  /** How many copies of the worker pipeline there are. */
  readonly workers: number;
  /** Which worker gets a value. A function gives a key, which keeps to one. `'least-busy'` by default. */
  readonly by?: 'random' | 'round-robin' | 'least-busy' | ((value: T) => Key);
}

const rules: Rules<DistributeOptions<never>> = {
  ...stageRules,
  workers: required(whole(1, MOST_BRANCHES)),
  by: either(oneOf('random', 'round-robin', 'least-busy'), callable),
};

/**
 * Shares values among copies of one pipeline, and emits their results as they come. `makeWorker` is
 * called for each worker of each subscription, with the worker's index.
 *
 * It holds what the workers' stages hold, one result for each, and `prefetch` waiting values: 16, or
 * 1,000 with a key.
 */
export function distribute<T, R>(
  makeWorker: (index: number) => OperatorFunction<T, R>,
  options: DistributeOptions<T>,
): OperatorFunction<T, R> {
  checkArgument('distribute', 'makeWorker', makeWorker, callable);
  checkOptions('distribute', options, rules);
  const { name = 'distribute', prefetch, workers, by = 'least-busy' } = options;

  const worker = (_: unknown, index: number): OperatorFunction<T, R> => {
    const operator = makeWorker(index);
    checkArgument(name, 'what makeWorker gives', operator, { ...callable, takes: 'an operator' });
    return operator;
  };

  const chooser = (): Chooser<T> => {
    let turn = 0;
    if (by === 'least-busy') return by;
    if (by === 'round-robin') return () => turn++ % workers;
    if (by === 'random') return () => Math.floor(Math.random() * workers);
    return (value) => placeOf(keyFrom(name, by(value)), workers);
  };

  return branchingOperator({
    name,
    prefetch,
    lookAhead: typeof by === 'function' ? LOOK_AHEAD : undefined,
    areClones: true,
    keyOf: typeof by === 'function' ? by : undefined,
    operators: () => Array.from({ length: workers }, worker),
    chooser,
  });
}
