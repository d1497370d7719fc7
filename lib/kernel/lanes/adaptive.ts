import { OptionError } from '../../base/errors.js';
import { checkOptions, MOST_CONCURRENCY, required, whole } from '../../base/options.js';

export interface AdaptiveOptions {
  /** The least, and where it starts. 1 by default. */
  readonly min?: number;
  /** The most. The stage's bound on memory is that of this concurrency. */
  readonly max: number;
}

/** A concurrency that finds itself. */
export class Adaptive {
  constructor(
    readonly min: number,
    readonly max: number,
  ) {}
}

/** A fixed number, or what `adaptive` gives. */
export type Concurrency = number | Adaptive;

export const mostOf = (concurrency: Concurrency): number =>
  typeof concurrency === 'number' ? concurrency : concurrency.max;

/** For the `concurrency` of `parallel`, `shard` or a sink: it follows latency and errors. */
export function adaptive(options: AdaptiveOptions): Adaptive {
  const count = whole(1, MOST_CONCURRENCY);
  checkOptions('adaptive', options, { min: count, max: required(count) });
  const { min = 1, max } = options;
  if (min > max) throw new OptionError(`adaptive: min takes ${max} at most, but got ${min}.`);
  return new Adaptive(min, max);
}
