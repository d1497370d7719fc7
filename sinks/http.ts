import type { MonoTypeOperatorFunction } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { OptionError } from '../lib/base/errors.js';
import { sinkRules } from '../lib/io/connector/sink.js';
import { sendOptions, type PerItem, type ToHttpOptions } from '../lib/systems/http/options.js';
import { checkedHeaders, checkedUrl } from '../lib/systems/http/request.js';
import { httpSink } from '../lib/systems/http/sender.js';

/**
 * Sends one request for each item, and passes the item on once the server has answered 2xx. A batch
 * goes as a JSON array or JSON Lines, and a single value as itself.
 *
 * An outage is retried, no sooner than Retry-After asks, and fails the run only if its
 * source has an end. With `onError`, a
 * batch that the server rejects is halved and sent again until each bad record stands alone. A
 * record that keeps getting a 500 while later ones are written is a bad one too.
 */
export function toHttp<Item>(
  url: PerItem<Item, string | URL>,
  options: ToHttpOptions<NoInfer<Item>> = {},
): MonoTypeOperatorFunction<Item> {
  const checked = settingsOf('toHttp', options, { ...sinkRules, ...sendOptions });
  if (typeof url !== 'function') checkedUrl('toHttp', url);
  if (typeof options.headers !== 'function') checkedHeaders('toHttp', options.headers);
  if (options.method === 'GET' && (options.body ?? null) !== null) {
    throw new OptionError("toHttp: body cannot be sent with the method 'GET'.");
  }
  return httpSink({ ...checked, name: checked.name ?? 'toHttp', url });
}
