import type { Observable } from 'rxjs';
import { connectorSource } from '../lib/io/connector/source.js';
import { openFeed } from '../lib/systems/http/feed.js';
import { handlerFor, type RequestHandler } from '../lib/systems/http/handler.js';
import type { Inbox } from '../lib/systems/http/inbox.js';
import { receiverSettings, type ReceiveHttpOptions } from '../lib/systems/http/options.js';

/** A source that can also be mounted on a server of your own. */
export type HttpReceiver<T> = Observable<T[]> & {
  /** A `node:http` listener, or Express middleware. It answers 503 while no run is subscribed. */
  readonly handler: RequestHandler;
};

/**
 * Emits, in batches, the records that are sent to it as a JSON object, an array or JSON Lines.
 *
 * A sender gets 200 once its records are finished, and a partial batch does not wait while a sender
 * does. It holds `maxPendingBytes`, and `maxPendingRecords` plus one request; more gets 429.
 */
export function receiveHttp<T = Record<string, unknown>>(
  options: ReceiveHttpOptions<T>,
): HttpReceiver<NoInfer<T>> {
  const settings = receiverSettings(options);
  const inboxes = new Set<Inbox<T>>();
  const source = connectorSource('receiveHttp', settings, (context) =>
    openFeed(settings, context, inboxes),
  );
  const handler = handlerFor(settings, () => [...inboxes].findLast(({ isOpen }) => isOpen));
  return Object.assign(source, { handler });
}
