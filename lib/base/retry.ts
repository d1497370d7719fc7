import { sleep } from './clock.js';
import { PartialWriteError } from './errors.js';
import { callable, group, milliseconds, whole, type Rule, type Rules } from './options.js';
import type { Outage } from './outage.js';
import { delayAskedBy } from './retry-after.js';

export interface RetryOptions {
  /** How many attempts in all, counting the first. 3 by default. */
  readonly attempts?: number;
  /** The wait after the first failure. It doubles after each further one. 100 by default. */
  readonly delayMs?: number;
  /** The longest wait. 30,000 by default. */
  readonly maxDelayMs?: number;
  /** Says whether an error is worth another attempt. All are, by default. */
  readonly when?: (error: unknown, attempt: number) => boolean;
}

export const retryRules: Rules<RetryOptions> = {
  attempts: whole(1),
  delayMs: milliseconds(0),
  maxDelayMs: milliseconds(0),
  when: callable,
};

export const retryRule: Rule<RetryOptions> = group(retryRules);

/** Marks the retries of an outage. It is true unless the user has limited the attempts. */
const WAITS_OUT = Symbol('waits out');

type OutageRetry = RetryOptions & { readonly [WAITS_OUT]?: boolean };

/** Whether these retries go on for as long as an outage lasts. */
export const isWithoutEnd = (options: OutageRetry | undefined, outage?: Outage): boolean =>
  options?.[WAITS_OUT] === true && outage?.isEndless === true;

/** How long to wait after `attempt` has failed, or `undefined` to give up. */
export function retryDelay(
  options: RetryOptions,
  error: unknown,
  attempt: number,
  outage?: Outage,
): number | undefined {
  const { delayMs = 100, when } = options;
  const attempts = isWithoutEnd(options, outage) ? Infinity : (options.attempts ?? 3);
  const { maxDelayMs = Math.max(delayMs, 30_000) } = options;
  if (attempt >= attempts || error instanceof PartialWriteError) return undefined;
  if (when && !when(error, attempt)) return undefined;
  const ceiling = Math.min(maxDelayMs, delayMs * 2 ** Math.min(attempt - 1, 32));
  // Jitter keeps records that failed together from all coming back together.
  const delay = Math.ceil(Math.max(ceiling * (0.5 + Math.random() / 2), delayAskedBy(error)));
  outage?.goesOn(error, attempt, delay);
  return delay;
}

/**
 * How a connector rides out an outage unless told otherwise. Only transient errors are retried:
 * without end behind an endless source, and else for about half a minute.
 */
export function outageRetry(
  given: RetryOptions | undefined,
  isTransient: (error: unknown) => boolean,
): RetryOptions {
  const { attempts = 14, delayMs = 100, when = isTransient } = given ?? {};
  const { maxDelayMs = Math.max(delayMs, 5000) } = given ?? {};
  const waitsOut = { [WAITS_OUT]: given?.attempts === undefined };
  return { attempts, delayMs, maxDelayMs, when, ...waitsOut };
}

/**
 * Retries a call that no stage makes, such as a source's read or acknowledgement, until `signal` fires.
 * With the `outage` of a source's or sink's context, it logs an outage, and can wait it out.
 */
export async function retrying<R>(
  action: (attempt: number) => PromiseLike<R>,
  retry: RetryOptions,
  signal?: AbortSignal,
  outage?: Outage,
): Promise<R> {
  for (let attempt = 1; ; attempt++) {
    try {
      const result = await action(attempt);
      outage?.end();
      return result;
    } catch (error) {
      const delay = signal?.aborted ? undefined : retryDelay(retry, error, attempt, outage);
      if (delay === undefined) {
        outage?.givesUp(error);
        throw error;
      }
      await sleep(delay, signal);
    }
  }
}
