import { readEventHub } from 'rx-sluice/event-hubs';
import { expect, onTestFinished } from 'vitest';
import { clientOf, MemoryStore } from '../../support/event-hubs/client.js';
import { startHub } from '../../support/event-hubs/hub.js';

/** A stand-in and a store. Each `read` is a consumer with a client of its own, and gives bodies. */
export async function setUp(partitions) {
  const [hub, store] = [await startHub(partitions), new MemoryStore()];
  onTestFinished(hub.stop);
  /** The SDK's calls of `processEvents` that have not returned. */
  const calls = new Set();
  function read(options?, clientOptions?) {
    const client = clientOf(hub, store, clientOptions);
    onTestFinished(() => client.close());
    noteCalls(client, calls);
    return readEventHub(client, { flushMs: 10, decode: ({ body }) => body, ...options });
  }
  return { hub, store, read, calls };
}

function noteCalls(client, calls) {
  const subscribe = client.subscribe.bind(client);
  client.subscribe = (handlers, options) => {
    function processEvents(events, context) {
      calls.add(events);
      return handlers.processEvents(events, context).finally(() => calls.delete(events));
    }
    return subscribe({ ...handlers, processEvents }, options);
  };
}

export const eventually = (look) => expect.poll(look, { interval: 10 });

export const range = (from, count) => Array.from({ length: count }, (_, at) => from + at);
