import type { Feed, SourceContext } from '../../io/connector/source.js';
import { listen, type Listener } from '../../io/http/listen.js';
import type { ByIds } from '../../kernel/runs/commits.js';
import { handlerFor } from './handler.js';
import { Inbox, type InboxContext, type Part } from './inbox.js';
import type { ReceiverSettings } from './options.js';

const KEY_MS = 86_400_000;

/** By receiver. One that is subscribed to again shows by this that it is the same. */
const trackings = new WeakMap<object, ByIds<Part<unknown>>>();

/** A record's id is a version, its request's key, and its place in the request. */
function trackingOf(settings: { readonly path?: string }, name: string): ByIds<Part<unknown>> {
  const tracking = trackings.get(settings) ?? {
    scope: `http:v1:${name}:${settings.path ?? ''}`,
    isOwnScope: true,
    keepMs: KEY_MS,
    staysOpen: true,
    idsOf: ({ post: { key }, from, records }: Part<unknown>) =>
      records.map((_, at) => key && `2:${key}:${from + at}`),
  };
  trackings.set(settings, tracking);
  return tracking;
}

/** One subscription. Its inbox is among `inboxes` until it closes. */
export function openFeed<T>(
  settings: ReceiverSettings<T>,
  context: Pick<SourceContext, 'name' | 'reject' | 'wanted'> & InboxContext,
  inboxes = new Set<Inbox<T>>(),
): Feed<Part<T>> {
  const { port, path = '', onListening, onError } = settings;
  const { name, reject, wanted } = context;
  const inbox = new Inbox(settings, context);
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
      for await (const part of inbox.parts(wanted)) {
        for (const { value, error } of part.rejects) await reject(value, error, onError);
        yield part;
      }
    },
    tracking: trackingOf(settings, name),
    isAwaited: true,
    isEndless: true,
    isStarved: () => inbox.isStarved,
    ack: ({ post }) => {
      inbox.settle(post, true);
    },
    nack: ({ post }) => {
      inbox.settle(post, false);
    },
    onDrain: () => {
      inbox.stop();
    },
    close,
  };
}
