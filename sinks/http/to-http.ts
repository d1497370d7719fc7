import type { MonoTypeOperatorFunction } from 'rxjs';
import { messageOf, OptionError } from '../../lib/base/errors.js';
import { checkOptions, describe } from '../../lib/base/options.js';
import { outageRetry } from '../../lib/base/retry.js';
import { connectorSink, recordsOf } from '../../lib/io/connector/sink.js';
import { HttpError, type HttpOutcome } from '../../lib/io/http/http-error.js';
import { defaultOutcome, isTransient } from '../../lib/io/http/outcome.js';
import type { HandlerContext } from '../../lib/kernel/lanes/handler.js';
import { deliver } from './deliver.js';
import { rules, type PerItem, type ToHttpOptions } from './options.js';
import { checkedHeaders, checkedUrl, requestFor } from './request.js';

const OUTCOMES: readonly unknown[] = ['written', 'rejected', 'retry', 'fail'];

const isOutage = (error: unknown): boolean =>
  isTransient(error) || (error instanceof HttpError && error.outcome === 'fail');

/**
 * Sends one request for each item, and passes the item on once the server has answered 2xx. A batch
 * goes as a JSON array or JSON Lines, and a single value as itself.
 *
 * An outage is retried, no sooner than Retry-After asks, and then fails the run. With `onError`, a
 * batch that the server rejects is halved and sent again until each bad record stands alone.
 */
export function toHttp<Item>(
  url: PerItem<Item, string | URL>,
  options: ToHttpOptions<NoInfer<Item>> = {},
): MonoTypeOperatorFunction<Item> {
  checkOptions<ToHttpOptions<never>>('toHttp', options, rules);
  const { name = 'toHttp', timeoutMs = 30_000, maxRetryAfterMs, onResponse } = options;
  const isUrlFixed = typeof url !== 'function';
  if (isUrlFixed) checkedUrl('toHttp', url);
  if (typeof options.headers !== 'function') checkedHeaders('toHttp', options.headers);
  if (options.method === 'GET' && (options.body ?? null) !== null) {
    throw new OptionError("toHttp: body cannot be sent with the method 'GET'.");
  }

  const outcomeOf = (status: number): HttpOutcome => {
    let mistake: string;
    try {
      const outcome = options.outcomeOf?.(status) ?? defaultOutcome(status, isUrlFixed);
      if (OUTCOMES.includes(outcome)) return outcome;
      mistake = `must give one of ${OUTCOMES.join(', ')}, but gave ${describe(outcome)}`;
    } catch (error) {
      mistake = `failed for the status ${status}: ${messageOf(error)}`;
    }
    throw new HttpError(`${name}: outcomeOf ${mistake}.`, { outcome: 'fail', status });
  };
  const policy = { name, outcomeOf, maxRetryAfterMs, readsBody: onResponse !== undefined };
  const write = async (item: Item, { signal }: HandlerContext): Promise<void> => {
    if (recordsOf(item).length === 0) return;
    const response = await deliver(await requestFor(name, item, url, options), policy, signal);
    await onResponse?.(response, item);
  };
  const retry = outageRetry(options.retry, isTransient);
  return connectorSink('toHttp', { ...options, timeoutMs, retry }, () => ({ write, isOutage }));
}
