import { concatMap, isObservable, type Observable, type OperatorFunction } from 'rxjs';
import { checkArgument, checkOptions } from '../lib/base/options.js';
import { isPromiseLike } from '../lib/kernel/flow/reader.js';
import { Attempt } from '../lib/kernel/lanes/attempt.js';
import { flattenedBy } from '../lib/kernel/lanes/carriers.js';
import { Continuation, type Handler } from '../lib/kernel/lanes/handler.js';
import { laneOperator } from '../lib/kernel/lanes/lane-stage.js';
import type { Strategy } from '../lib/kernel/lanes/settings.js';
import { laneSettings } from '../lib/strategies/handlers/lane-settings.js';
import {
  handlerRule,
  handlerRules,
  type HandlerOptions,
} from '../lib/strategies/handlers/options.js';

type Step = Handler<unknown, unknown>;
type Options<T> = HandlerOptions<NoInfer<T>>;

const oneAtATime: Strategy<unknown, unknown> = {
  concurrency: 1,
  carrier: () => flattenedBy(concatMap),
};

/**
 * Takes one value through all the handlers before the next value starts.
 *
 * The options treat the handlers as one: a retry begins again at the first, and `timeoutMs` covers
 * them all. It holds `prefetch` waiting values (16), and one in its handlers.
 */
export function lockstep<T, A>(a: Handler<T, A>, options?: Options<T>): OperatorFunction<T, A>;
export function lockstep<T, A, B>(
  a: Handler<T, A>,
  b: Handler<A, B>,
  options?: Options<T>,
): OperatorFunction<T, B>;
export function lockstep<T, A, B, C>(
  a: Handler<T, A>,
  b: Handler<A, B>,
  c: Handler<B, C>,
  options?: Options<T>,
): OperatorFunction<T, C>;
export function lockstep<T, A, B, C, D>(
  a: Handler<T, A>,
  b: Handler<A, B>,
  c: Handler<B, C>,
  d: Handler<C, D>,
  options?: Options<T>,
): OperatorFunction<T, D>;
export function lockstep<T, A, B, C, D, E>(
  a: Handler<T, A>,
  b: Handler<A, B>,
  c: Handler<B, C>,
  d: Handler<C, D>,
  e: Handler<D, E>,
  options?: Options<T>,
): OperatorFunction<T, E>;
export function lockstep<T>(
  ...handlers: Handler<T, T>[] | [...Handler<T, T>[], Options<T>]
): OperatorFunction<T, T>;
export function lockstep(...args: unknown[]): OperatorFunction<unknown, unknown> {
  const hasOptions = args.length > 1 && typeof args.at(-1) !== 'function';
  const options = ((hasOptions ? args.pop() : undefined) ?? {}) as HandlerOptions<unknown>;
  for (const [index, step] of (args.length > 0 ? args : [undefined]).entries()) {
    checkArgument('lockstep', `handler ${index + 1}`, step, handlerRule);
  }
  checkOptions('lockstep', options, handlerRules);
  const handler = (args as Step[]).reduceRight((rest, step) => followedBy(step, rest));
  return laneOperator(laneSettings('lockstep', handler, options, oneAtATime));
}

function followedBy(step: Step, rest: Step): Step {
  return (value, context) => {
    const goOn = (result: unknown): unknown => {
      if (context instanceof Attempt) context.throwIfCancelled();
      return rest(result, context);
    };
    const result = step(value, context);
    if (isObservable(result)) return eachThrough(result, goOn);
    if (!isPromiseLike(result)) return goOn(result);
    return result.then((resolved) => {
      const next = goOn(resolved);
      return isObservable(next) ? new Continuation(next) : next;
    });
  };
}

// A stage of its own, left out of the stats, so that a handler's many results have backpressure.
function eachThrough(results: Observable<unknown>, rest: Step): Observable<unknown> {
  const settings = laneSettings('lockstep', rest, { prefetch: 1 }, oneAtATime);
  return results.pipe(laneOperator({ ...settings, name: undefined }));
}
