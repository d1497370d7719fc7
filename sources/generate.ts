import type { Observable } from 'rxjs';
import {
  callable,
  checkArgument,
  checkOptions,
  either,
  oneOf,
  text,
  whole,
} from '../lib/base/options.js';
import { pull } from './pull.js';

export interface GenerateOptions {
  /** Its name in `stats()`. */
  readonly name?: string;
  /** How many records to make. Without it, the source goes on until it is drained. */
  readonly count?: number;
}

/** Makes records on demand from their index, for trials and benchmarks. */
export function generate<T>(
  make: (index: number) => T,
  options: GenerateOptions = {},
): Observable<T> {
  checkArgument('generate', 'make', make, callable);
  const countRule = either(whole(0, Number.MAX_SAFE_INTEGER), oneOf(Infinity));
  checkOptions('generate', options, { name: text, count: countRule });
  const { name = 'generate', count = Infinity } = options;
  return pull(
    function* () {
      for (let index = 0; index < count; index++) yield make(index);
    },
    { name },
  );
}
