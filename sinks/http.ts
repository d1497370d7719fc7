import type { MonoTypeOperatorFunction } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { OptionError } from '../lib/base/errors.js';
import { outageRetry } from '../lib/base/retry.js';
import { connectorSink, recordsOf, sinkRules } from '../lib/io/connector/sink.js';
import { HttpError } from '../lib/io/http/http-error.js';
import { isTransient } from '../lib/io/http/outcome.js';
import type { HandlerContext } from '../lib/kernel/lanes/handler.js';
import { deliver } from '../lib/systems/http/deliver.js';
import { sendOptions, type PerItem, type ToHttpOptions } from '../lib/systems/http/options.js';
import { checkedHeaders, checkedUrl, requestFor } from '../lib/systems/http/request.js';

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
  const checked = settingsOf('toHttp', options, { ...sinkRules, ...sendOptions });
  const settings = { ...checked, name: checked.name ?? 'toHttp', url };
  if (typeof url !== 'function') checkedUrl('toHttp', url);
  if (typeof options.headers !== 'function') checkedHeaders('toHttp', options.headers);
  if (options.method === 'GET' && (options.body ?? null) !== null) {
    throw new OptionError("toHttp: body cannot be sent with the method 'GET'.");
  }

  const write = async (item: Item, { signal }: HandlerContext): Promise<void> => {
    if (recordsOf(item).length === 0) return;
    const response = await deliver(await requestFor(item, settings), settings, signal);
    await settings.onResponse?.(response, item);
  };
  const retry = outageRetry(options.retry, isTransient);
  return connectorSink('toHttp', { ...settings, retry }, () => ({ write, isOutage }));
}
