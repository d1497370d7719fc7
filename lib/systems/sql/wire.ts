// Kysely keeps its clients private, so it can neither discard a connection nor guard one that is
// checked out. Both drivers accept a query object in place of SQL, and show that object the wire.
// All that relies on this is here, and spec/sources/sql/failures.server.spec.ts fails if it changes.
import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import type { CompiledQuery, DatabaseConnection } from 'kysely';

/** The network side of a connection. */
export interface Wire {
  /** Reports a loss that would otherwise end the process, until the function it gives is called. */
  readonly guard?: (onLost: (error: unknown) => void) => () => void;
  /** Closes the socket, so that the pool drops the connection. */
  readonly discard: () => Promise<void> | void;
}

type Client = EventEmitter & { readonly stream?: Socket };

const wires = new WeakMap<DatabaseConnection, Wire | undefined>();

/** Gives nothing for a driver other than Kysely's own on `pg` or `mysql2`. */
export async function wireOf(connection: DatabaseConnection): Promise<Wire | undefined> {
  if (!wires.has(connection)) {
    const { name } = connection.constructor;
    if (name === 'PostgresConnection') wires.set(connection, await pgWire(connection));
    if (name === 'MysqlConnection') wires.set(connection, await mysqlWire(connection));
  }
  return wires.get(connection);
}

/** Goes round the user's query log, which Kysely puts on the instance and which expects text. */
function submit(connection: DatabaseConnection, query: object): Promise<unknown> {
  const unlogged = Object.getPrototypeOf(connection) as DatabaseConnection;
  const compiled = { sql: query, parameters: [] } as unknown as CompiledQuery;
  return unlogged.executeQuery.call(connection, compiled);
}

async function pgWire(connection: DatabaseConnection): Promise<Wire | undefined> {
  const client = await new Promise<Client | undefined>((resolve) => {
    submit(connection, {
      submit: () => new Error('Nothing to send.'),
      // In pipeline mode, pg refuses the object and calls only this.
      handleError(this: { callback?: () => void }, _error: unknown, shown: Client | undefined) {
        this.callback?.();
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
    guard(onLost) {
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
    async discard() {
      if (!stream.closed) await new Promise((resolve) => stream.destroy().once('close', resolve));
    },
  };
}

async function mysqlWire(connection: DatabaseConnection): Promise<Wire | undefined> {
  const mysql = await import('mysql2').catch(() => undefined);
  if (!mysql) return undefined;
  const { createQuery } = mysql.default as unknown as {
    createQuery: (sql: string, values: [], done: () => void, config: object) => object;
  };
  const client = await new Promise<(Client & { destroy(): void }) | undefined>((resolve) => {
    const done = (): void => {
      resolve(Reflect.get(query, '_connection') as never);
    };
    const query = createQuery('do 0', [], done, {});
    submit(connection, query).then(done, done);
  });
  if (!client?.stream) return undefined;
  return {
    discard() {
      client.destroy();
      client.stream?.destroy();
    },
  };
}
