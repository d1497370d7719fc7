import { parallel } from '../../../operators/parallel.js';
import { checkArgument, checkOptions, milliseconds, type Rule } from '../../base/options.js';
import type { Handler } from '../../kernel/lanes/handler.js';
import { handlerRule } from '../../strategies/handlers/options.js';
import { sweep, sweepRules, type Capacity, type SweepOptions } from './sweep.js';

export const TRIAL_TIMEOUT_MS = 10_000;

export interface FindCapacityOptions extends SweepOptions {
  /** A call that takes longer has failed. 10,000 by default. */
  readonly timeoutMs?: number;
}

const sampleRule: Rule = {
  takes: 'an array with at least one value',
  accepts: (value) => Array.isArray(value) && value.length > 0,
};

/**
 * Measures a handler at rising concurrency, until its rate flattens or its errors rise.
 *
 * The handler is really called, with the values of `sample` over and over.
 */
export async function findCapacity<T>(
  handler: Handler<T, unknown>,
  sample: readonly T[],
  options: FindCapacityOptions = {},
): Promise<Capacity> {
  const name = 'findCapacity';
  checkArgument(name, 'handler', handler, handlerRule);
  checkArgument(name, 'sample', sample, sampleRule);
  checkOptions(name, options, { ...sweepRules, timeoutMs: milliseconds() });
  const { timeoutMs = TRIAL_TIMEOUT_MS } = options;
  return sweep(
    { name, sample, stage: (settings) => parallel(handler, { ...settings, timeoutMs }) },
    options,
  );
}
