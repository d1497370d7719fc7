// This also runs in the monitor's page, so it uses nothing of Node.
import { OUTAGE_RETRY, retryDelay, type RetryOptions } from './retry.js';
import { sleep } from './clock.js';

/** How a connector rides out an outage unless told otherwise. Only what `mayPass` is retried. */
export function outageRetry(
  given: RetryOptions | undefined,
  mayPass: (error: unknown) => boolean,
): RetryOptions {
  const { attempts = OUTAGE_RETRY.attempts, delayMs = OUTAGE_RETRY.delayMs } = given ?? {};
  const { maxDelayMs = Math.max(delayMs, OUTAGE_RETRY.maxDelayMs), when = mayPass } = given ?? {};
  return { attempts, delayMs, maxDelayMs, when };
}

/** Retries a call that no stage makes, such as a source's read or acknowledgement, until `signal` fires. */
export async function retrying<R>(
  action: (attempt: number) => PromiseLike<R>,
  retry: RetryOptions,
  signal?: AbortSignal,
): Promise<R> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await action(attempt);
    } catch (error) {
      const delay = signal?.aborted ? undefined : retryDelay(retry, error, attempt);
      if (delay === undefined) throw error;
      await sleep(delay, signal);
    }
  }
}
