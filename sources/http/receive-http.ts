import type { Observable } from 'rxjs';
import { connectorSource, type Feed, type SourceContext } from '../../lib/io/connector/source.js';
import { listen, type Listener } from '../../lib/io/http/listen.js';
import { handlerFor, type RequestHandler } from './handler.js';
import { Inbox, type Post } from './inbox.js';
import { settingsOf, type ReceiveHttpOptions, type Settings } from './options.js';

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
  const settings = settingsOf(options);
  const inboxes = new Set<Inbox<T>>();
  const source = connectorSource('receiveHttp', settings, (context) =>
    openFeed(settings, inboxes, context),
  );
  const handler = handlerFor(settings, () => [...inboxes].findLast(({ isOpen }) => isOpen));
  return Object.assign(source, { handler });
}

/** One subscription. Its inbox is among `inboxes` until it closes. */
function openFeed<T>(
  settings: Settings<T>,
  inboxes: Set<Inbox<T>>,
  { name, reject }: SourceContext,
): Feed<Post<T>> {
  const { port, path = '', onListening, onError } = settings;
  const inbox = new Inbox(settings);
  const handler = handlerFor(settings, () => inbox);
  inboxes.add(inbox);
  let listening: Promise<Listener> | undefined;
  const close = async (): Promise<void> => {
    inboxes.delete(inbox);
    inbox.close();
    const listener = await listening?.catch(() => undefined);
    await listener?.close();
  };
  return {
    async *read(signal) {
      // Sooner than the hook, so that the port is free for the next subscription of a `retry()`.
      signal.addEventListener('abort', () => void close());
      if (port !== null) {
        const { address } = await (listening = listen(name, { ...settings, port }, handler));
        if (inbox.isOpen) onListening?.({ ...address, url: address.url + path });
      }
      for await (const post of inbox.posts()) {
        for (const { value, error } of post.rejects) await reject(value, error, onError);
        yield post;
      }
    },
    ack: (post) => {
      inbox.settle(post, true);
    },
    nack: (post) => {
      inbox.settle(post, false);
    },
    onDrain: () => {
      inbox.stop();
    },
    close,
  };
}
