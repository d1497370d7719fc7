// All that relies on what `pg` does not publish. Its public way to a client is the pool, which
// Kysely keeps private. spec/lib/systems/sql/wires.server.spec.ts fails if this stops working.
import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { wireFinder } from '../../sql/kysely-internals.js';

type Client = EventEmitter & { readonly stream?: Socket };

export interface Field {
  readonly name: string;
  readonly dataTypeID: number;
  readonly dataTypeModifier: number;
  readonly format: string;
}

/** Sees a result before pg parses it. A cell that is set to null is not parsed. */
export interface Listener {
  readonly onFields: (message: { fields: readonly Field[] }) => void;
  readonly onRow: (message: { fields: (string | null)[] }) => void;
}

export const wireOf = wireFinder('PostgresConnection', async (submit) => {
  const client = await new Promise<Client | undefined>((resolve) => {
    submit({
      submit: () => new Error('Nothing to send.'),
      // With `query_timeout`, pg wraps this, and older versions take it that there is one.
      callback: () => undefined,
      // In pipeline mode, pg refuses the object and calls only this.
      handleError(this: { callback: () => void }, _error: unknown, shown: Client | undefined) {
        this.callback();
        resolve(shown);
      },
    }).catch(() => {
      resolve(undefined);
    });
  });
  if (!client?.stream) return undefined;
  const { stream } = client;
  return {
    // pg answers these events with an 'error' on its client, where only an idle one has a listener.
    guard(onLost: (error: unknown) => void) {
      const emit = client.emit.bind(client);
      client.emit = (event: string, ...values: unknown[]) => {
        try {
          return emit(event, ...values);
        } catch (error) {
          if (event !== 'error' && event !== 'errorMessage' && event !== 'end') throw error;
          onLost(error);
          return true;
        }
      };
      return () => Reflect.deleteProperty(client, 'emit');
    },
    async listening<T>({ onFields, onRow }: Listener, work: () => Promise<T>): Promise<T> {
      client.prependListener('rowDescription', onFields).prependListener('dataRow', onRow);
      try {
        return await work();
      } finally {
        client.off('rowDescription', onFields).off('dataRow', onRow);
      }
    },
    async discard() {
      if (!stream.closed) await new Promise((resolve) => stream.destroy().once('close', resolve));
    },
  };
});
