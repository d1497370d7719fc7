import type { Feed, SourceContext } from '../../io/connector/source.js';
import { listen, type Listener } from '../../io/http/listen.js';
import { handlerFor } from './handler.js';
import { Inbox, type Part } from './inbox.js';
import type { ReceiverSettings } from './options.js';

/** One subscription. Its inbox is among `inboxes` until it closes. */
export function openFeed<T>(
  settings: ReceiverSettings<T>,
  { name, reject, wanted }: Pick<SourceContext, 'name' | 'reject' | 'wanted'>,
  inboxes = new Set<Inbox<T>>(),
): Feed<Part<T>> {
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
      for await (const part of inbox.parts(wanted)) {
        for (const { value, error } of part.rejects) await reject(value, error, onError);
        yield part;
      }
    },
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
